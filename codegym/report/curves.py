"""What agents score for what they spend."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from codegym.report.families import family_of
from codegym.study.comparison import Comparison, Measure, pass_fraction, solved
from codegym.study.intervals import Interval, quick_interval
from codegym.study.rows import EpisodeRow, Unit

CAPS = 24
MEASURES: dict[str, Measure] = {"solved": solved, "pass fraction": pass_fraction}

Floats = NDArray[np.float64]


class Point(NamedTuple):
    agent: str
    cap: float | None
    """What an episode may spend, though it always takes its first step. None is its whole budget."""
    spent: float
    """The mean of an episode."""
    score: Interval


class Line(NamedTuple):
    label: str
    points: list[Point]
    """From the cheapest."""
    is_single_model: bool


class Curves(NamedTuple):
    measure: str
    unit: Unit
    lines: list[Line]
    front: list[Point]
    """The points of single models that no cheaper one matches. Empty where all used the same model."""

    @property
    def name(self) -> str:
        return f"{self.measure} {self.unit}".replace(" ", "-")


def curves_of(comparison: Comparison) -> list[Curves]:
    """For each measure, and each unit that spending is known in."""
    families: dict[str, list[str]] = {}
    for agent in comparison.agents:
        families.setdefault(family_of(agent), []).append(agent)
    lines: dict[tuple[str, Unit], list[Line]] = {}
    for family, members in families.items():
        label = family.removesuffix(" $") if len(members) > 1 else members[0]
        is_single_model = len(set().union(*(comparison.models[agent] for agent in members))) == 1
        paths = [_Path(comparison, agent, is_capped=len(members) == 1) for agent in members]
        for unit, known in comparison.counted_in.items():
            for measure in MEASURES:
                points = [
                    each for path in paths if path.agent in known for each in path.points(measure, unit)
                ]
                if points:
                    line = Line(label, sorted(points, key=lambda point: point.spent), is_single_model)
                    lines.setdefault((measure, unit), []).append(line)
    return [
        Curves(measure, unit, each, _front(each) if comparison.has_several_models else [])
        for (measure, unit), each in lines.items()
    ]


class _Path:
    """An agent's steps as arrays, so that all its episodes are cut short at once."""

    def __init__(self, comparison: Comparison, agent: str, is_capped: bool) -> None:
        self.agent, self._comparison = agent, comparison
        self._ends = {name: comparison.mean(agent, measure) for name, measure in MEASURES.items()}
        self._rows = comparison.rows(agent) if is_capped else []
        self._scores = np.array([row.score_after(count) for row in self._rows for count in _counts(row)])
        self._firsts = np.cumsum([0, *(len(_counts(row)) for row in self._rows)])[:-1]
        self._cuts: dict[Unit, list[tuple[float, float, Floats]]] = {}

    def points(self, measure: str, unit: Unit) -> Iterator[Point]:
        if unit not in self._cuts:
            self._cuts[unit] = list(self._cut(unit)) if self._rows else []
        for cap, spent, scores in self._cuts[unit]:
            by_problem = (scores == 1 if measure == "solved" else scores).mean(axis=1)
            yield Point(self.agent, cap, spent, quick_interval(by_problem))
        yield Point(self.agent, None, self._comparison.spent(self.agent, unit), self._ends[measure])

    def _cut(self, unit: Unit) -> Iterator[tuple[float, float, Floats]]:
        """Each cap that cuts an episode short, the mean spend, and the scores by problem and repeat."""
        running = np.array([spent for row in self._rows for spent in row.running(unit) or [0.0]])
        taken = 0
        for cap in _caps(running, unit):
            counts = np.maximum(np.add.reduceat(running <= cap, self._firsts, dtype=int), 1)
            if taken < (taken := int(counts.sum())) < len(running):
                lasts = self._firsts + counts - 1
                scores = self._scores[lasts].reshape(len(self._comparison.problems), -1)
                yield cap, float(running[lasts].mean()), scores


def _counts(row: EpisodeRow) -> Sequence[int]:
    """The numbers of steps that it can be cut to."""
    return range(1, len(row.steps) + 1) or [0]


def _caps(running: Floats, unit: Unit) -> list[float]:
    """Spread evenly on a log axis."""
    paid = running[running > 0]
    if not paid.size:
        return []
    caps = np.geomspace(paid.min(), paid.max(), CAPS)
    rounded = (float(f"{cap:.3g}") if unit == "dollars" else round(cap) for cap in caps)
    return sorted({*rounded, *[0] * (paid.size < running.size)})


def _front(lines: Sequence[Line]) -> list[Point]:
    points = (point for line in lines if line.is_single_model for point in line.points)
    front: list[Point] = []
    for point in sorted(points, key=lambda point: (point.spent, -point.score.mean)):
        if not front or point.score.mean > front[-1].score.mean + 1e-9:
            front.append(point)
    return front
