"""pass@k of each model on a tape, which is the figure that others publish."""

import os
from collections.abc import Iterable, Iterator
from statistics import fmean
from typing import Any, NamedTuple, TypeVar

from codegym.env.env import CodeGymV1Env
from codegym.problems.samples import pass_at_k
from codegym.study.envs import make_env
from codegym.terminal import progress

USUAL_K = (1, 5, 10, 100)

Item = TypeVar("Item")


class PassRates(NamedTuple):
    model: str
    problems: int
    samples: int
    """Of each problem."""
    at: dict[int, float]
    """By k, the chance that one of k fresh programs passes every test, visible or not."""


def pass_rates(tape: str | os.PathLike[str], *, judge: bool = False, **arguments: Any) -> list[PassRates]:
    """With `judge`, it runs the programs that have no verdicts yet. `arguments` are those of the env."""
    with make_env(tape=tape, **arguments) as env:
        return list(pass_rates_on(env, judge))


def pass_rates_on(env: CodeGymV1Env, judge: bool = False) -> Iterator[PassRates]:
    """A search draws again where it failed, so only the draws that every problem has are counted.

    A model that was asked for the hard problems alone thus has no figure.
    """
    sources = [env.setup.sources.unpaid(problem) for problem in env.problems.values()]
    sources = [each for each in sources if any(map(each.fresh, env.models))]
    shared = {model: _in_all(each.fresh(model) for each in sources) for model in env.models}
    drawn: list[dict[tuple[str, tuple[int, int]], bool]] = []
    with progress("pass@k", len(sources)) as advance:
        for each in sources:
            results = {(model, at): each.passes(model, at, judge) for model in shared for at in shared[model]}
            if known := {draw: passes for draw, passes in results.items() if passes is not None}:
                drawn.append(known)
            advance()
    judged = _in_all(map(set, drawn))
    for model in env.models:
        if size := len(draws := [draw for draw in judged if draw[0] == model]):
            counts = [sum(passes[draw] for draw in draws) for passes in drawn]
            at = {
                k: fmean(pass_at_k(size, count, k) for count in counts)
                for k in sorted({*USUAL_K, size})
                if k <= size
            }
            yield PassRates(model, len(drawn), size, at)


def _in_all(sets: Iterable[set[Item]]) -> set[Item]:
    return set.intersection(*(list(sets) or [set()]))
