"""The models on offer, and what their profiles say, as arrays by model and operator."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from codegym.models.prices import Price
from codegym.problems import Problem
from codegym_agents.priced.curves import EASES, Curve, Floats, sigmoid
from codegym_agents.priced.profiles import TYPICAL, Measured, Profile


class Outlook(NamedTuple):
    """What is expected before the first call. Each array has a row for each episode."""

    known: NDArray[np.bool_]
    """By model, whether its profile may be used."""
    prices: Floats
    """By model, the dollars of a prompt's token and of a reply's."""
    tokens: Floats
    """By model and operator, those of a prompt and of a reply."""
    rates: Floats
    """By ease and move."""
    independence: Floats
    """By move."""

    def of(self, episodes: Any) -> "Outlook":
        return Outlook(*(each[episodes] for each in self))


class Market:
    """A model with no profile is known by its price alone. A move with no curve counts as a fresh program."""

    def __init__(
        self,
        prices: Mapping[str, Price | None],
        profiles: Mapping[str, Profile],
        operators: Sequence[str] = ("expand",),
        features: Sequence[str] = (),
        offered: Collection[str] = (),
        pays_in_part: bool = False,
    ) -> None:
        """`operators` are the policy's, with `expand` first, and `offered` the env's."""
        own = [profiles.get(model, TYPICAL) for model in prices]
        self.known = np.array([model in profiles for model in prices])
        self.figures = np.array([profile[:5] for profile in own])
        self.prices = np.array([price or (0, 0) for price in prices.values()]) / 1e6
        places = [
            [place if name in each.moves else 0 for place, name in enumerate(operators)] for each in own
        ]
        self.curve_of = np.array(places) + len(operators) * np.arange(len(own))[:, None]
        """By model and operator, the move whose curve and failures it goes by."""
        self.follows = np.array(places, bool) & [name in offered for name in operators]
        """Likewise, whether it is known to build on a program."""

        moves = [
            each.moves.get(name) or Measured(each.prompt_tokens, each.completion_tokens, _plain_curve(each))
            for each in own
            for name in operators
        ]
        self.partial = np.array([move.partial * pays_in_part for move in moves])[self.curve_of]
        """By model and operator, the mean partial credit, where that is paid."""
        self._tokens = np.array([move[:2] for move in moves]).reshape(len(own), -1, 2)
        self._ability, self._spread, self._independence = np.array([move.curve[:3] for move in moves]).T
        effects = np.array([[move.curve.effects.get(name, (0, 0)) for move in moves] for name in features])
        self._weights, self._means = effects.reshape(len(features), len(moves), 2).transpose(2, 0, 1)

    @property
    def dearest(self) -> float:
        """The dollars of a fresh program."""
        return float((self.figures[:, :2] * self.prices).sum(-1).max())

    def outlook(self, features: Floats, known: NDArray[np.bool_], markups: Floats) -> Outlook:
        """`markups` multiply the prices. A feature is missing where it is NaN."""
        usual, by_move = Curve(), known.repeat(self._tokens.shape[1], 1)
        shift = np.nansum((features[..., None] - self._means) * self._weights, 1)
        ability = np.where(by_move, self._ability + shift, usual.ability)
        spread = np.where(by_move, self._spread, usual.spread)
        return Outlook(
            known,
            self.prices * markups[..., None],
            np.where(known[..., None, None], self._tokens, TYPICAL[:2]),
            sigmoid(ability[:, None] + spread[:, None] * EASES[:, None]).astype(np.float32),
            np.where(by_move, self._independence, usual.independence).astype(np.float32),
        )


def known_features(problem: Problem, columns: Sequence[str], values: Floats | None) -> Floats:
    """The observation's, with NaN for those that the problem lacks."""
    has = [name in problem.features or name.partition("=")[0] in problem.features for name in columns]
    return np.where(has, () if values is None else values, np.nan)


def _plain_curve(profile: Profile) -> Curve:
    """For a profile that has only a pass rate. Over the eases, a curve's logit is about halved."""
    return Curve(2 * float(np.log(profile.passes / (1 - profile.passes)))) if profile.passes else Curve()
