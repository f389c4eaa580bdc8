"""Intervals over problems, which are what a study samples."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

RESAMPLES = 10_000
SHARE = (0.0, 1.0)
DIFFERENCE_OF_SHARES = (-1.0, 1.0)


class Interval(NamedTuple):
    mean: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        return f"{self.mean:{spec}} [{self.low:{spec}}, {self.high:{spec}}]"


def mean_interval(values: Sequence[float], bounds: tuple[float, float] | None = SHARE) -> Interval:
    """The mean of one value per problem, with a 95% Bayesian bootstrap interval.

    Half an imaginary problem sits at each of the `bounds`, so that 0 solved of 20 is not reported as
    certainty. For values of 0 and 1 this is the Jeffreys interval.
    """
    points, counts = np.unique(values, return_counts=True)
    weights = counts.astype(float)
    if bounds:
        points, weights = np.append(points, bounds), np.append(weights, [0.5, 0.5])
    means = np.random.default_rng(0).dirichlet(weights, RESAMPLES) @ points
    low, high = np.quantile(means, [0.025, 0.975]).tolist()
    mean = float(np.mean(values))
    return Interval(mean, min(low, mean), max(high, mean))


def paired_difference(
    values: Sequence[float],
    baseline: Sequence[float],
    bounds: tuple[float, float] | None = DIFFERENCE_OF_SHARES,
) -> Interval:
    """How much higher `values` are than `baseline`, both given for the same problems in the same order."""
    return mean_interval([ours - theirs for ours, theirs in zip(values, baseline, strict=True)], bounds)


def relative_change(values: Sequence[float], baseline: Sequence[float]) -> Interval:
    """The mean of `values` over that of `baseline`, less 1. Both are resampled together."""
    weights = np.random.default_rng(0).dirichlet(np.ones(len(values)), RESAMPLES)
    low, high = np.quantile(weights @ values / (weights @ baseline) - 1, [0.025, 0.975]).tolist()
    return Interval(sum(values) / sum(baseline) - 1, low, high)
