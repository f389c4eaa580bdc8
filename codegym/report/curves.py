"""What agents score for what they spend."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from codegym.report.cutting import SHARES, Courses, Cut, Floats
from codegym.report.families import family_of
from codegym.study.comparison import MEASURES
from codegym.study.intervals import Interval, quick_interval
from codegym.study.rows import Unit

CAPS = 24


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
    """From the cheapest, which for a family is in dollars on every chart."""
    is_single_model: bool


class Curves(NamedTuple):
    measure: str
    unit: Unit
    unit_name: str
    """It says so where the unit is estimated."""
    lines: list[Line]
    front: list[Point]
    """The points of single models that no cheaper one matches. Empty where all used the same model."""

    @property
    def is_estimated(self) -> bool:
        return self.unit_name != self.unit

    @property
    def name(self) -> str:
        return f"{self.measure} {self.unit}".replace(" ", "-")


def curves_of(courses: Courses) -> list[Curves]:
    """For each measure, and each unit that spending is known in."""
    comparison, families = courses.comparison, dict[str, list[str]]()
    for agent in comparison.agents:
        families.setdefault(family_of(agent), []).append(agent)
    ends = {(agent, name): comparison.mean(agent, MEASURES[name][0]) for agent in courses for name in SHARES}
    lines: dict[tuple[str, Unit], list[Line]] = {}
    for (family, members), (unit, known) in product(families.items(), comparison.counted_in.items()):
        if not (counted := [agent for agent in members if agent in known]):
            continue
        label = family.removesuffix(" $") if len(members) > 1 else members[0]
        is_single_model = len(set().union(*(comparison.models[agent] for agent in members))) == 1
        cuts = list(_cuts(courses, label, unit)) if len(members) == 1 else []
        spent = {agent: comparison.spent(agent, unit) for agent in counted}
        counted.sort(key=lambda agent: (comparison.spent(agent, "dollars"), spent[agent]))
        for name in SHARES:
            points = [Point(label, cut.cap, cut.spent, quick_interval(cut.by_problem(name))) for cut in cuts]
            points += [Point(agent, None, spent[agent], ends[agent, name]) for agent in counted]
            lines.setdefault((name, unit), []).append(Line(label, points, is_single_model))
    has_front = comparison.has_several_models
    return [
        Curves(name, unit, comparison.unit_name(unit), each, _front(each) if has_front else [])
        for (name, unit), each in lines.items()
    ]


def _cuts(courses: Courses, agent: str, unit: Unit) -> Iterator[Cut]:
    """Each that cuts some episode short, and another than the last. The table's is among them."""
    running, taken = courses[agent].running(unit), 0
    tabled = courses.at_equal_spend.get(agent) if unit == courses.unit else None
    for cap in sorted([*_caps(running, unit), *([tabled.cap] if tabled else [])]):
        if taken < (taken := (cut := courses[agent].cut(cap, unit)).steps) < len(running):
            yield cut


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
