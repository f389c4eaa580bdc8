"""pass@k of each model on a tape, which is the figure that others publish."""

import os
from collections.abc import Iterator
from statistics import fmean
from typing import Any, NamedTuple

from codegym.env.env import CodeGymV1Env
from codegym.problems.samples import pass_at_k
from codegym.study.envs import make_env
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
        return list(pass_rates_on(env, judge))


def pass_rates_on(env: CodeGymV1Env, judge: bool = False) -> Iterator[PassRates]:
    """A search draws again where it failed, so only the draws that every problem has are counted.

    A model that was asked for the hard problems alone thus has no figure.
    """
    sources, drawn = env.setup.sources, []
    with progress("pass@k", len(env.problems)) as advance:
        for problem in env.problems.values():
            if any((passes := sources.unpaid(problem).fresh_passes(judge)).values()):
                drawn.append(passes)
            advance()
    for model in env.models if drawn else ():
        pools = [each.get(model, {}) for each in drawn]
        if size := len(shared := set(pools[0]).intersection(*pools)):
            counts = [sum(pool[place] for place in shared) for pool in pools]
            at = {
                k: fmean(pass_at_k(size, count, k) for count in counts)
                for k in sorted({*USUAL_K, size})
                if k <= size
            }
            yield PassRates(model, len(pools), size, at)
