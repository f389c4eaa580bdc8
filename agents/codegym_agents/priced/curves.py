"""How likely a move is to pass, and what failures say of the next try.

A problem has a hidden ease, which all models share. A move's pass rate on it rises with that ease and with
its features, and varies about that mean as a beta distribution, since one model's samples tend to agree. So
a failure lowers the hope for every move a little, and for its own move most.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]

# The first level is a problem that nothing solves, however few of those were measured.
EASES = np.array([-12, *np.linspace(-2.4, 2.4, 9)], np.float32)
_BELL = np.exp(-(EASES[1:] ** 2) / 2)
LOG_SHARES = np.log([0.02, *(0.98 * _BELL / _BELL.sum())]).astype(np.float32)

FITTING_STEPS = 35
# How far the fit lets each stray before the data must justify it, in logits or in logarithms.
ABILITIES, SPREAD, INDEPENDENCES, SHARED_EFFECTS, OWN_EFFECTS = 4.0, 0.5, 0.5, 1.5, 0.3


class Curve(NamedTuple):
    """Of one move."""

    ability: float = 0.0
    """The logit of its pass rate on a middling problem."""
    spread: float = 2.5
    """How much that rises with the ease."""
    independence: float = 2.0
    """After so many failures on a problem of known ease, a try is half as likely to pass as the first."""
    effects: Mapping[str, tuple[float, float]] = {}
    """By feature of the problem, its weight and its mean."""


def fitted(passes: Floats, tries: Floats, features: Floats, names: Sequence[str]) -> list[Curve]:
    """The likeliest curves, from counts by problem and move. Adam climbs the log of the posterior."""
    means, moves = features.mean(0), passes.shape[1]
    centred, passes, tries = (each.astype(np.float32) for each in (features - means, passes, tries))
    rate = (passes.sum(0) + 0.5) / (tries.sum(0) + 1)
    usual = np.log(Curve().spread), np.log(Curve().independence)
    sizes = [moves, 1, moves, len(names), len(names) * moves]
    at = np.zeros(sum(sizes), np.float32)
    ability, spread, independence, shared, own = np.split(at, np.cumsum(sizes)[:-1])  # views of it
    ability += 2 * np.log(rate / (1 - rate))
    speed, energy = np.zeros((2, len(at)))
    for step in range(1, FITTING_STEPS + 1):
        effects = shared[:, None] + own.reshape(-1, moves)
        slopes = EASES[:, None] * np.exp(usual[0] + spread)
        logits = (ability + centred @ effects)[:, None] + slopes.astype(np.float32)
        by_logit, by_independence = _gradients(logits, np.exp(usual[1] + independence), passes, tries)
        by_effect = centred.T @ by_logit.sum(1)
        gradient = np.concatenate(
            [
                by_logit.sum((0, 1)) - ability / ABILITIES**2,
                (by_logit.sum((0, 2)) @ slopes) - spread / SPREAD**2,
                by_independence - (independence - independence.mean() * 0.8) / INDEPENDENCES**2,
                by_effect.sum(1) - shared / SHARED_EFFECTS**2,
                by_effect.ravel() - own / OWN_EFFECTS**2,
            ]
        )
        speed, energy = 0.7 * speed + 0.3 * gradient, 0.9 * energy + 0.1 * gradient**2
        at += 0.4 * (1 - step / (FITTING_STEPS + 1)) * speed / (np.sqrt(energy) + 1e-6)
    effects = (shared[:, None] + own.reshape(-1, moves)).T.tolist()
    return [
        Curve(
            float(ability[move]),
            float(np.exp(usual[0] + spread[0])),
            float(np.exp(usual[1] + independence[move])),
            dict(zip(names, zip(effects[move], means.tolist(), strict=True), strict=True)),
        )
        for move in range(moves)
    ]


def _gradients(logits: Floats, independence: Floats, passes: Floats, tries: Floats) -> tuple[Floats, Floats]:
    """Of the log likelihood, for the logits and for the log of each move's independence."""
    mean, size = sigmoid(logits), independence.astype(np.float32)
    log_chance, by_alpha, by_beta = np.zeros((3, *logits.shape), np.float32)
    for counts, shape, by_shape in (
        (passes, mean * size, by_alpha),
        (tries - passes, (1 - mean) * size, by_beta),
    ):
        for before in range(int(counts.max())):
            term, counted = shape + before, (counts > before)[:, None]
            log_chance += np.log(term) * counted
            by_shape += counted / term
    weights = _shares(log_chance.sum(2) + LOG_SHARES)[..., None]
    by_total = sum((tries > before) / (size + before) for before in range(int(tries.max())))
    by_size = (weights * (by_alpha * mean + by_beta * (1 - mean))).sum((0, 1)) - np.sum(by_total, 0)
    return weights * (by_alpha - by_beta) * size * mean * (1 - mean), by_size * size


def next_chances(rates: Floats, independence: Floats, made_by: NDArray[np.int64], failed: Floats) -> Floats:
    """By episode and move. `rates` are by episode, ease and move, and the last two by episode and node."""
    episodes = np.arange(len(rates))[:, None]
    failures = (made_by[..., None] == np.arange(rates.shape[2])) * failed[..., None].astype(np.float32)
    earlier = (failures.cumsum(1) - failures)[episodes, np.arange(made_by.shape[1]), made_by]
    terms = (1 - rates[episodes, :, made_by]) * independence[episodes, made_by][..., None] + earlier[
        ..., None
    ]
    weights = _shares((np.log(terms) * failed[..., None]).sum(1) + LOG_SHARES)
    return np.asarray((weights[:, None] @ rates)[:, 0] * independence / (independence + failures.sum(1)))


def sigmoid(logits: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-logits.clip(-12, 12))))


def _shares(logits: Floats) -> Floats:
    weights = np.exp(logits - logits.max(1, keepdims=True))
    return np.asarray(weights / weights.sum(1, keepdims=True))
