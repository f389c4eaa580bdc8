"""Says how to complete a tape, and what that could cost."""

import json
import math
import os
import re
import shlex
from collections.abc import Mapping
from itertools import product
from typing import Any

from codegym.env import CodeGymV1Env
from codegym.models.meter import most_tokens
from codegym.problems import Problem
from codegym.search import Prompter
from codegym.search.cost import Cost
from codegym.search.shape import Shape
from codegym.tape import ModelCard

USUAL_SHAPE, USUAL_BUDGET = Shape.parse("expand=8"), 8
WORDING_TOKENS = 4000
"""More than an operator's own words and a failing test add to a prompt."""


def how_to_complete(env: CodeGymV1Env, arguments: Mapping[str, Any]) -> str:
    """`arguments` are those that the env was made with, and its `limit` and `seed`."""
    settings, tape = env.settings, env.setup.sources.tape
    shape = settings.parsed_shape or USUAL_SHAPE
    lacking = [problem for problem in env.problems.values() if not env.is_complete(problem.id)]
    cards = [card for card in env.setup.models if card.prompted]
    most = sum((_most(env, problem, shape) for problem in lacking), Cost())
    dollars = math.ceil(most.dollars * 100) / 100

    repeated = "problems", "split", "limit", "seed", "prices", "base_url", "visible", *settings.prompting
    flags = {
        "tape": tape.path or "new.tape",
        **{name: arguments.get(name) for name in repeated if name != "seed" or arguments.get("limit")},
        "models": ",".join(re.sub(r" \(\w+\)$", "", card.name) for card in env.setup.models),
        "prefill": all(card.prefills and card.name.startswith("openai:") for card in cards) or None,
        "fields": json.dumps(cards[0].fields) if cards[0].fields else None,
        "shape": str(shape),
        "budget": settings.budget if settings.shape else USUAL_BUDGET,
        "max_cost": dollars or None,
    }
    words = ["codegym", "record"]
    for name, value in flags.items():
        if isinstance(value, bool):
            words.append(f"--{'no-' * (not value)}{name.replace('_', '-')}")
        elif isinstance(value, str | float | int | os.PathLike):
            words += f"--{name.replace('_', '-')}", str(value)
    price = f"${dollars:,.2f}" if dollars else f"{most.tokens:,} tokens, whose price is not known"
    server = any(card.name.startswith("openai:") for card in cards) and not arguments.get("base_url")
    return (
        f"{len(lacking)} of {len(env.problems)} problems are not complete on {tape}. This completes them"
        f"{', with the --base-url of your server' * server}:\n\n  {shlex.join(words)}\n\n"
        f"It asks for at most {most.samples:,} replies. At the token cap, they would cost {price}."
    )


def _most(env: CodeGymV1Env, problem: Problem, shape: Shape) -> Cost:
    """For its whole tree, as if no program passed and no two were alike."""
    settings, statement = env.settings, most_tokens([Prompter(problem, env.settings, False).statement])
    caps = {card.label: settings.capped(card.max_tokens).max_tokens or 0 for card in env.setup.models}
    moves = [move for move in env.setup.rules.moves.table if move.model.prompted]
    total, layer = Cost(), list[tuple[ModelCard | None, int]]([(None, 1)])
    for depth in range(len(shape.layers)):
        parents, layer = layer, []
        for (maker, nodes), (operator, card) in product(parents, moves):
            if children := nodes * shape.tries(depth, operator.name, card, maker):
                samples, cap = children * operator.cost(settings), caps[card.label]
                quoted = caps[maker.label] if maker else cap * (samples > children)
                tokens = samples * (statement + WORDING_TOKENS + quoted), samples * cap
                total += Cost(samples, *tokens, card.price.dollars(*tokens) if card.price else 0.0)
                layer.append((card, children))
    return total
