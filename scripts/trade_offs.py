"""The arithmetic that the scripts on policies share."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegym.study import paired_difference

Floats = NDArray[np.float64]


class TradeOffs:
    """Of episodes in which each method is an agent for each price of a dollar, such as `learned $10`."""

    def __init__(
        self, episodes: Iterable[Mapping[str, Any]], problems: Sequence[str], prices: Sequence[float] = ()
    ) -> None:
        found: dict[str, dict[str, list[tuple[bool, float]]]] = defaultdict(lambda: defaultdict(list))
        for row in episodes:
            found[row["agent"]][row["problem"]].append((row["score"] == 1, row["dollars"]))
        self.prices = prices
        self.means = {
            agent: np.array([np.mean(own[id], 0) for id in problems]) for agent, own in found.items()
        }
        """By agent and problem, the share solved and the dollars."""

    def curve(self, method: str) -> Floats:
        """By price, the share solved and the dollars."""
        return np.array([self.means[f"{method} ${price:g}"].mean(0) for price in self.prices])

    def returns(self, method: str) -> Floats:
        """By price and problem."""
        return np.array([self.means[f"{method} ${price:g}"] @ [1, -price] for price in self.prices])

    def lead_over(self, rival: str) -> Floats:
        """The policy's, by price and problem."""
        return self.returns("learned") - self.returns(rival)

    def reach(self, curve: Floats, reference: str, slack: float = 0) -> float:
        """The least share of the reference's dollars. A mix of two prices gives any point between theirs."""
        solved, dollars = self.means[reference].mean(0)
        goal = solved - slack
        costs = [cost for share, cost in curve if share >= goal]
        for (high, dear), (low, cheap) in pairwise(curve):
            if high >= goal > low:
                costs.append(np.interp(goal, [low, high], [cheap, dear]))
        return float(min(costs, default=np.inf) / dollars)


def interval(differences: Floats) -> str:
    """They are by problem, or by price and problem."""
    by_problem = np.atleast_2d(differences).mean(0).tolist()
    return f"{paired_difference(by_problem, [0] * len(by_problem), bounds=None):+.3f}"


def percent(share: float) -> str:
    return f"{share:.0%}" if share < np.inf else "never"
