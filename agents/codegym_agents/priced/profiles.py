"""What a policy knows of a model beyond the episode."""

from collections.abc import Iterable, Mapping
from statistics import fmean
from typing import NamedTuple

from codegym.env.env import CodeGymV1Env
from codegym.models.prices import Price, dearness
from codegym.problems import Problem
from codegym.search.source import Child
from codegym.study.concurrency import concurrency_for
from codegym.terminal import progress
from codegym.threads import threads

SAMPLES = 5


class Profile(NamedTuple):
    """Means over a model's fresh programs."""

    prompt_tokens: float
    completion_tokens: float
    passes: float
    """How often one passes every visible test."""
    holds_up: float
    """How often such a one passes the scored tests too."""
    solves: float


def measure(env: CodeGymV1Env, samples: int = SAMPLES, concurrency: int | None = None) -> dict[str, Profile]:
    """By model, from up to so many fresh programs for each of the env's problems."""
    sources, moves = env.setup.sources, env.setup.rules.moves.table
    fresh = [number for number, move in enumerate(moves) if move.operator.name == "expand"]

    def draw(problem: Problem) -> list[Child]:
        source = sources.of(problem)
        counts = {move: each.size for move, each in source.root.openings.items() if move in fresh}
        draws = ((move, index) for move, count in counts.items() for index in range(min(count, samples)))
        return [source.child(source.root, move, 0, index) for move, index in draws]

    by_model: dict[str, list[Child]] = {}
    with (
        threads(concurrency_for(sources.live_models, concurrency)) as pool,
        progress("Measuring", len(env.problem_ids)) as advance,
    ):
        for children in pool.map(draw, env.setup.problems.values()):
            for child in children:
                by_model.setdefault(child.model, []).append(child)
            advance()
    return {model: _profile(children) for model, children in by_model.items()}


def pooled(each: Iterable[Mapping[str, Profile]]) -> dict[str, Profile]:
    """The mean of the profiles that several sets of problems give a model."""
    by_model: dict[str, list[Profile]] = {}
    for profiles in each:
        for model, profile in profiles.items():
            by_model.setdefault(model, []).append(profile)
    return {model: Profile(*map(fmean, zip(*found, strict=True))) for model, found in by_model.items()}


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


def _profile(children: list[Child]) -> Profile:
    def rate(events: list[bool]) -> float:
        return (sum(events) + 0.5) / (len(events) + 1)  # a few samples never make a certainty

    return Profile(
        prompt_tokens=fmean(child.attempt.prompt_tokens for child in children),
        completion_tokens=fmean(child.attempt.completion_tokens for child in children),
        passes=rate([child.attempt.score == 1 for child in children if child.attempt.result != "untested"]),
        holds_up=rate([child.score == 1 for child in children if child.attempt.score == 1]),
        solves=rate([child.score == 1 for child in children]),
    )
