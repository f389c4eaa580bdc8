"""What a policy knows of a model beyond the episode."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from statistics import fmean
from typing import Any, NamedTuple

import msgspec
import numpy as np

from codegym.env.env import CodeGymV1Env
from codegym.models.prices import Price, dearness
from codegym.problems import Problem
from codegym.search.source import Child
from codegym.study.concurrency import concurrency_for
from codegym.tape.imports import TYPICAL_TOKENS
from codegym.terminal import progress
from codegym.threads import threads
from codegym_agents.priced.curves import Curve, fitted

PAID_SAMPLES, FREE_SAMPLES = 5, 10


class Measured(NamedTuple):
    prompt_tokens: float
    completion_tokens: float
    curve: Curve
    partial: float = 0.0
    """The mean score, with a solution counted as 0."""


class Profile(NamedTuple):
    """Means over a model's fresh programs."""

    prompt_tokens: float
    completion_tokens: float
    passes: float
    """How often one passes every visible test."""
    holds_up: float
    """How often such a one passes the scored tests too."""
    solves: float
    moves: Mapping[str, Measured] = {}
    """By operator."""

    @classmethod
    def of(cls, stored: Sequence[Any]) -> "Profile":
        profile = msgspec.convert(stored, cls)
        shares = *profile[2:5], *(each.partial for each in profile.moves.values())
        moves = (size for each in profile.moves.values() for size in (*each[:2], *each.curve[1:3]))
        sizes = *profile[:2], *shares, *moves
        if not (min(sizes) >= 0 and max(shares) < 1 and math.isfinite(sum(sizes))):
            raise ValueError("a model's profile is out of range")
        return profile


TYPICAL = Profile(TYPICAL_TOKENS, TYPICAL_TOKENS, passes=0, holds_up=0, solves=0)


def measure(
    env: CodeGymV1Env, samples: int | None = None, concurrency: int | None = None
) -> dict[str, Profile]:
    """By model, from up to so many fresh programs for each of the env's problems.

    By default that is 5. On a complete tape it is 10, and every other move is measured too.
    """
    sources, moves = env.setup.sources, env.setup.rules.moves
    is_free = not sources.is_live and all(map(env.is_complete, env.problem_ids))
    most = samples or (FREE_SAMPLES if is_free else PAID_SAMPLES)

    def draw(problem: Problem) -> list[Child]:
        source = sources.of(problem)
        found = [source.root]
        for parent in found:
            for move, opening in parent.openings.items():
                name = moves.table[move].operator.name
                if (parent.depth or name != "append") if is_free else (name, parent.depth) == ("expand", 0):
                    found += (
                        source.child(parent, move, 0, index) for index in range(min(opening.size, most))
                    )
        return found[1:]

    by_move: dict[tuple[str, str], list[list[Child]]] = defaultdict(lambda: [[] for _ in env.problem_ids])
    with (
        threads(concurrency_for(sources.live_models, concurrency)) as pool,
        progress("Measuring", len(env.problem_ids)) as advance,
    ):
        for place, children in enumerate(pool.map(draw, env.problems.values())):
            for child in children:
                by_move[child.model, child.operator][place].append(child)
            advance()

    # With no test to show, an outcome is known here and not in an episode. It still tells the problem's ease.
    def passes(child: Child) -> bool:
        return (child.score if child.attempt.result == "untested" else child.attempt.score) == 1

    counts = np.array(
        [[(sum(map(passes, each)), len(each)) for each in own] for own in by_move.values()], float
    ).T
    features = np.array([env.setup.features.problem.of(problem) for problem in env.problems.values()])
    curves = fitted(counts[0], counts[1], features, env.problem_features)
    measured: dict[str, dict[str, Measured]] = defaultdict(dict)
    for ((model, operator), own), curve in zip(by_move.items(), curves, strict=True):
        made = list(chain(*own))
        measured[model][operator] = Measured(*_tokens(made), curve, fmean(each.score % 1 for each in made))
    return {
        model: _profile(list(chain(*by_move[model, "expand" if "expand" in own else min(own)])), own)
        for model, own in measured.items()
    }


def pooled(each: Iterable[Mapping[str, Profile]]) -> dict[str, Profile]:
    """The mean of the profiles that several sets of problems give a model."""
    profiles: dict[str, Profile] = _mean(list(each))
    return profiles


def _mean(values: list[Any]) -> Any:
    """Through tuples and mappings. A key counts where it is there."""
    if isinstance(first := values[0], Mapping):
        keys = dict.fromkeys(chain(*values))
        return {key: _mean([each[key] for each in values if key in each]) for key in keys}
    if isinstance(first, tuple):
        return getattr(first, "_make", tuple)(_mean(list(each)) for each in zip(*values, strict=True))
    return fmean(values)


def with_guesses(profiles: Mapping[str, Profile], prices: Mapping[str, Price | None]) -> dict[str, Profile]:
    """For the models on offer. A new one is taken to be as good as the best known one that costs no more.

    Left to its price, it would be judged by the training models, whose dearest may have been poor.
    """
    rates = {model: dearness(price) for model, price in prices.items()}
    known = {model: profiles[model] for model in prices if model in profiles}
    guesses = {}
    for model in prices.keys() - known.keys():
        if no_dearer := [profile for other, profile in known.items() if rates[other] <= rates[model]]:
            guesses[model] = max(no_dearer, key=lambda profile: profile.solves)._replace(
                prompt_tokens=fmean(profile.prompt_tokens for profile in known.values()),
                completion_tokens=fmean(profile.completion_tokens for profile in known.values()),
            )
    return known | guesses


def _tokens(children: list[Child]) -> tuple[float, float]:
    """Of a prompt and of a reply. A log of outcomes may give none."""
    prompt, reply = np.mean([child.attempt.cost[1:3] for child in children], 0).tolist()
    return (prompt, reply) if prompt + reply else (TYPICAL.prompt_tokens, TYPICAL.completion_tokens)


def _profile(children: list[Child], moves: Mapping[str, Measured]) -> Profile:
    def rate(events: list[bool]) -> float:
        return (sum(events) + 0.5) / (len(events) + 1)  # a few samples never make a certainty

    return Profile(
        *_tokens(children),
        passes=rate([child.attempt.score == 1 for child in children if child.attempt.result != "untested"]),
        holds_up=rate([child.score == 1 for child in children if child.attempt.score == 1]),
        solves=rate([child.score == 1 for child in children]),
        moves=moves,
    )
