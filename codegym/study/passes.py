"""pass@k of each model on a tape, which is the figure that others publish."""

import os
from collections.abc import Iterable, Iterator
from statistics import fmean
from typing import Any, NamedTuple

from codegym.env.env import CodeGymV1Env
from codegym.problems import Problem
from codegym.problems.samples import pass_at_k
from codegym.search.taped import TapedSource
from codegym.study.envs import make_env
from codegym.tape.filling import NEARLY_ALL
from codegym.terminal import progress

USUAL_K = (1, 5, 10, 100)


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
        # Only a failure can lack its repair, so those that are left out are no fair sample.
        return list(pass_rates_on(env, judge, also=env.setup.sources.left_out))


def pass_rates_on(
    env: CodeGymV1Env, judge: bool = False, also: Iterable[Problem] = ()
) -> Iterator[PassRates]:
    """A model that was asked for the hard problems alone has no figure. An import may lack a few."""
    sources = map(env.setup.sources.unpaid, [*env.problems.values(), *also])
    asked = [each for each in sources if any(map(each.fresh, env.models))]
    for card in env.setup.models:
        own = [each for each in asked if each.fresh(card.label)]
        if own and len(own) >= len(asked) * (1 if card.prompted else NEARLY_ALL):
            yield from _rates(card.label, own, judge)


def _rates(model: str, sources: list[TapedSource], judge: bool) -> Iterator[PassRates]:
    """A search draws again where it failed, so only the draws that every problem has, judged, are counted."""
    draws, results = set.intersection(*(each.fresh(model) for each in sources)), []
    with progress("pass@k", len(sources)) as advance:
        for each in sources:
            results.append(passes := {draw: each.passes(model, draw, judge) for draw in draws})
            draws = {draw for draw in draws if passes[draw] is not None}
            advance()
    if size := len(draws):
        counts = [sum(bool(passes[draw]) for draw in draws) for passes in results]
        ks = sorted(k for k in {*USUAL_K, size} if k <= size)
        at = {k: fmean(pass_at_k(size, count, k) for count in counts) for k in ks}
        yield PassRates(model, len(sources), size, at)
