"""Intervals over problems, which are what a study samples."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

RESAMPLES = 10_000
# Beyond either, resampling is slow, and `quick_interval` gives the same.
MOST_PROBLEMS, MOST_DISTINCT_VALUES = 1000, 250
TAILS = (0.025, 0.975)
SHARE = (0.0, 1.0)
DIFFERENCE_OF_SHARES = (-1.0, 1.0)


class Interval(NamedTuple):
    mean: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        spec = re.sub(r"z?\.", "z.", spec)  # never -0.00
        return f"{self.mean:{spec}} [{self.low:{spec}}, {self.high:{spec}}]"


def mean_interval(values: Sequence[float], bounds: tuple[float, float] | None = SHARE) -> Interval:
    """The mean of one value per problem, with a 95% Bayesian bootstrap interval.

    Half an imaginary problem sits at each of the `bounds`, so that 0 solved of 20 is not reported as
    certainty. For values of 0 and 1 this is the Jeffreys interval.
    """
    points, counts = np.unique(values, return_counts=True)
    if bounds and (len(values) > MOST_PROBLEMS or len(points) > MOST_DISTINCT_VALUES):
        return quick_interval(np.asarray(values), bounds)
    weights = counts.astype(float)
    if bounds:
        points, weights = np.append(points, bounds), np.append(weights, [0.5, 0.5])
    means = np.random.default_rng(0).dirichlet(weights, RESAMPLES) @ points
    low, high = np.quantile(means, TAILS).tolist()
    return _around(values, low, high)


def quick_interval(values: NDArray[np.float64], bounds: tuple[float, float] = SHARE) -> Interval:
    """`mean_interval`, from the beta distribution with that bootstrap's mean and variance.

    The two agree for values of 0 and 1, and otherwise come closer with each problem.
    """
    least, span = bounds[0], bounds[1] - bounds[0]
    shares, weight = (values - least) / span, len(values) + 1
    centre = (shares.sum() + 0.5) / weight
    variance = ((np.square(shares).sum() + 0.5) / weight - centre**2) / (weight + 1)
    size = centre * (1 - centre) / variance - 1
    means = np.random.default_rng(0).beta(centre * size, (1 - centre) * size, RESAMPLES // 4)
    return _around(values, *(least + span * np.quantile(means, TAILS)).tolist())


def paired_difference(
    values: Sequence[float],
    baseline: Sequence[float],
    bounds: tuple[float, float] | None = DIFFERENCE_OF_SHARES,
) -> Interval:
    """How much higher `values` are than `baseline`, both given for the same problems in the same order."""
    return mean_interval([ours - theirs for ours, theirs in zip(values, baseline, strict=True)], bounds)


def _around(values: Sequence[float] | NDArray[np.float64], low: float, high: float) -> Interval:
    mean = float(np.mean(values))
    return Interval(mean, min(low, mean), max(high, mean))
