"""What episodes would have scored and spent under a cap. The curves and the table of equal spend share it."""

from bisect import bisect_right
from functools import cached_property
from itertools import accumulate, chain
from operator import attrgetter
from statistics import median_low
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from codegym.study.comparison import Comparison
from codegym.study.rows import Unit

Floats = NDArray[np.float64]
SHARES = ("solved", "pass fraction")
SCALES: dict[Unit, int] = {"samples": 1, "tokens": 1, "dollars": 1000}
"""For how many problems spend is shown."""


def spend_name(unit_name: str) -> str:
    return f"{unit_name} per {'1,000 problems' if unit_name.endswith('dollars') else 'problem'}"


class Cut(NamedTuple):
    cap: float
    """On an episode, which always takes its first step, and pays for it."""
    spent: float
    """The mean of an episode."""
    steps: int
    scores: Floats
    """By repeat and problem."""

    def by_problem(self, measure: str) -> Floats:
        return np.asarray((self.scores == 1 if measure == "solved" else self.scores).mean(axis=0))


class Course:
    """An agent's steps as arrays, so that all its episodes are cut short at once."""

    def __init__(self, comparison: Comparison, agent: str) -> None:
        self._rows, self._problems = comparison.rows(agent), len(comparison.problems)
        self._firsts = np.cumsum([0, *(len(row.steps) or 1 for row in self._rows)])[:-1]
        self._running: dict[Unit, Floats] = {}

    @cached_property
    def _scores(self) -> Floats:
        counts = ((row, range(1, len(row.steps) + 1) or [0]) for row in self._rows)
        return np.array([row.score_after(count) for row, each in counts for count in each])

    def running(self, unit: Unit) -> Floats:
        """What each episode had spent after each of its steps."""
        if unit not in self._running:
            cost = attrgetter(unit)
            each = (accumulate(map(cost, row.steps)) if row.steps else [0] for row in self._rows)
            self._running[unit] = np.fromiter(chain.from_iterable(each), float)
        return self._running[unit]

    def cut(self, cap: float, unit: Unit) -> Cut:
        running = self.running(unit)
        counts = np.maximum(np.add.reduceat(running <= cap, self._firsts, dtype=int), 1)
        lasts = self._firsts + counts - 1
        scores = self._scores[lasts].reshape(self._problems, -1).T.copy()
        return Cut(cap, float(running[lasts].mean()), int(counts.sum()), scores)

    def within(self, mean: float, unit: Unit) -> Cut | None:
        """At the highest cap that keeps the mean spend to this. None if the first steps alone cost more."""
        caps = np.unique(self.running(unit)).tolist()
        count = bisect_right(caps, mean * (1 + 1e-9), key=lambda cap: self.cut(cap, unit).spent)
        return self.cut(caps[count - 1], unit) if count else None


class Courses(dict[str, Course]):
    """By agent."""

    def __init__(self, comparison: Comparison) -> None:
        super().__init__({agent: Course(comparison, agent) for agent in comparison.agents})
        self.comparison, self.unit = comparison, comparison.main_unit
        known = comparison.counted_in[self.unit]
        self.equal_spend: float = median_low(
            [*filter(None, (comparison.spent(each, self.unit) for each in known))] or [0]
        )
        """The median agent's mean."""
        self.at_equal_spend = {agent: self[agent].within(self.equal_spend, self.unit) for agent in known}
