"""Says where a run's replies came from, and under what conditions."""

import json
import logging
from collections import defaultdict
from collections.abc import Iterator

from codegym.env import CodeGymV1Env
from codegym.study.comparison import Comparison
from codegym.tape import ModelCard
from codegym.text import shortened

log = logging.getLogger(__name__)


def provenance(env: CodeGymV1Env) -> str:
    sources, names = env.setup.sources, ", ".join(card.name for card in env.setup.models)
    if not (paid := sources.paid).samples:
        return f"A replay of {names}: no model was called."
    dollars = f" for ${paid.dollars:.3g}" * bool(paid.dollars)
    return f"{names} gave {paid.samples} new replies{dollars}, which are kept in {sources.tape}."


def conditions(env: CodeGymV1Env, comparison: Comparison) -> Iterator[str]:
    settings, is_prompted = env.setup.settings, env.setup.sources.is_prompted
    rows = [row for agent in comparison.agents for row in comparison.rows(agent)]
    refused = {name for row in rows for name in row.refused}
    sampling = {"temperature": settings.temperature, "top_p": settings.top_p}
    if len(env.models) == 1:
        sampling |= env.setup.models[0].fields
    sent = [
        f"{name} {value}" for name, value in sampling.items() if value is not None and name not in refused
    ]
    if sent and any(row.reasoned for row in rows):
        sent[-1] += " (as requested; may not apply to a model that reasons)"
    parts = [
        f"{len(comparison.problems)} problems, budget {settings.budget} {settings.budget_unit}",
        *[*sent, f"K = {settings.append_lines}"] * is_prompted,
        *[f"shape {shortened(settings.shape or '', 60)}"] * bool(settings.shape),
    ]
    yield f"{', '.join(parts)}."
    yield from (
        f"{card.label} is sent {json.dumps(card.fields)}." for card in env.setup.models if card.fields
    )
    used = {step.model for row in rows for step in row.steps}
    yield from _prices([card for card in env.setup.models if card.label in used])


def _prices(cards: list[ModelCard]) -> Iterator[str]:
    by_source = defaultdict(list)
    for card in cards:
        if price := card.price:
            by_source[card.price_source or "the tape"].append(f"{card.label} ${price[0]:g}/${price[1]:g}")
    for source, prices in by_source.items():
        yield f"List prices from {source}, a million tokens in/out: {', '.join(prices)}."


def tell_what_is_paid_again(env: CodeGymV1Env) -> None:
    sources = env.setup.sources
    if sources.is_live and (count := sum(map(sources.unusable_replies, env.problems.values()))):
        log.warning(
            "At least %d stored replies for these problems answer other prompts or settings than today's, so "
            "this run cannot use them. They stay on %s, and replay with no live model.",
            *(count, sources.tape),
        )
