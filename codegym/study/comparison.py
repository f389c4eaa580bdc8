"""Compares agents over the problems that all of them finished."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain, product
from operator import attrgetter
from statistics import fmean
from typing import Any

import numpy as np

from codegym.errors import CodegymError
from codegym.search import ROOT
from codegym.study.intervals import Interval, mean_interval, paired_difference
from codegym.study.rows import UNITS, EpisodeRow, Step, Unit
from codegym.study.tables import Marked, Table
from codegym.study.within_prompt import Paths, paths

BEST_OF_N = re.compile(r"(.+: )?best-of-n(@.+)?")
"""After a merge, it may have its run's name in front."""
LEGEND = (
    "Brackets hold 95% intervals over problems. Differences are paired, and * marks those that exclude 0."
)
UNPRICED = "unpriced"

Measure = Callable[[EpisodeRow], float]


def pass_fraction(row: EpisodeRow) -> float:
    return row.score


def solved(row: EpisodeRow) -> float:
    return row.score == 1


def earned(row: EpisodeRow) -> float:
    return row.score if row.earned is None else row.earned


MEASURES: dict[str, tuple[Measure, str]] = {
    "solved": (solved, ".0%"),
    "pass fraction": (pass_fraction, ".2f"),
    "return": (earned, ".3f"),
}
"""By name, each with the format of its figures."""


class Comparison:
    """Repeats are averaged within a problem, and intervals are taken over problems."""

    legend = LEGEND

    def __init__(
        self,
        rows: Iterable[EpisodeRow],
        planned: int = 0,
        order: Iterable[str] = (),
        *,
        baseline: str | None = None,
        objective: str = "pass fraction",
        seen: Mapping[str, int] = {},
    ) -> None:
        """`planned` is how many problems there should be, and `objective` what agents maximise.

        `seen` is how many of them each agent was trained on.
        """
        self.objective, self._seen = objective, seen
        by_key = {row.key: row for row in rows}
        played = dict.fromkeys(agent for _, agent, _ in by_key)
        self.agents = [agent for agent in dict.fromkeys([*order, *played]) if agent in played]
        self.repeats = sorted({repeat for _, _, repeat in by_key})
        counts = Counter(problem for problem, _, _ in by_key)
        self.problems = [each for each in counts if counts[each] == len(self.agents) * len(self.repeats)]
        self.planned = max(planned, len(counts))
        self.unfinished = self.planned - len(self.problems)
        if not self.problems:
            raise CodegymError("No problem was finished by every agent, so there is nothing to compare.")
        self._rows = {
            agent: [by_key[key] for key in product(self.problems, [agent], self.repeats)]
            for agent in self.agents
        }
        self._values: dict[tuple[str, Measure], list[float]] = {}
        self._spent: dict[tuple[str, Unit], float] = {}
        self._named_baseline = baseline
        self.baseline = self.baseline_among(self.agents) or self.agents[0]

    def baseline_among(
        self, agents: Sequence[str], score: Callable[[str], float] | None = None
    ) -> str | None:
        """The one that the user named, or else the best that drew fresh programs from one model."""
        if self._named_baseline in agents:
            return self._named_baseline
        by_name = [agent for agent in agents if BEST_OF_N.fullmatch(agent)]
        return max(by_name or filter(self.resamples, agents), key=score or self._merit, default=None)

    def resamples(self, agent: str) -> bool:
        """Whether all that it did was to draw fresh programs from one model."""
        is_fresh = all(step.parent == ROOT and step.counted_as == "expand" for step in self.steps[agent])
        return is_fresh and len(self.models[agent]) == 1

    def _merit(self, agent: str) -> float:
        return round(fmean(self.values(agent, MEASURES[self.objective][0])), 9)

    def rows(self, agent: str) -> list[EpisodeRow]:
        """By problem, and within one by repeat."""
        return self._rows[agent]

    def values(self, agent: str, measure: Measure) -> list[float]:
        """One for each problem."""
        if (agent, measure) not in self._values:
            each, size = list(map(measure, self.rows(agent))), len(self.repeats)
            self._values[agent, measure] = [fmean(each[at : at + size]) for at in range(0, len(each), size)]
        return self._values[agent, measure]

    def mean(self, agent: str, measure: Measure) -> Interval:
        values = self.values(agent, measure)
        return mean_interval(values, (min(0, *values), min(1, max(values) + 1)))

    def lead(self, agent: str, measure: Measure, over: str | None = None) -> Interval:
        ours, theirs = self.values(agent, measure), self.values(over or self.baseline, measure)
        span = max(1, float(np.abs(np.subtract(ours, theirs)).max()))  # prices take a return below 0
        return paired_difference(ours, theirs, (-span, span))

    def paths(self, agent: str) -> Paths:
        """How a within-prompt search reached its solutions."""
        return paths(self.rows(agent))

    def ranked(self) -> list[str]:
        return sorted(self.agents, key=lambda agent: -self._merit(agent))

    @cached_property
    def is_estimated(self) -> bool:
        """Whether some tokens were not reported, so that tokens and dollars are estimates."""
        return any(row.estimated_tokens for agent in self.agents for row in self.rows(agent))

    @cached_property
    def counted_in(self) -> dict[Unit, list[str]]:
        """The units that spending is known in, each with its agents: some may have used an unpriced model."""
        priced = [agent for agent in self.agents if all(row.dollars is not None for row in self.rows(agent))]
        return {unit: agents for unit in UNITS if (agents := priced if unit == "dollars" else self.agents)}

    @cached_property
    def steps(self) -> dict[str, list[Step]]:
        """By agent, those of all its episodes."""
        return {agent: [step for row in rows for step in row.steps] for agent, rows in self._rows.items()}

    def tally(self, agent: str, field: str) -> Counter[Any]:
        """How many of its steps have each value of a field."""
        return Counter(map(attrgetter(field), self.steps[agent]))

    @cached_property
    def models(self) -> dict[str, Counter[str]]:
        return {agent: self.tally(agent, "model") for agent in self.agents}

    @property
    def has_several_models(self) -> bool:
        return len(set().union(*self.models.values())) > 1

    @property
    def main_unit(self) -> Unit:
        """With one model, dollars are only tokens by another name."""
        return "dollars" if "dollars" in self.counted_in and self.has_several_models else "tokens"

    def spent(self, agent: str, unit: Unit) -> float:
        """The mean of an episode."""
        if (agent, unit) not in self._spent:
            amounts = map(attrgetter(unit), self.rows(agent))
            self._spent[agent, unit] = math.fsum(filter(None, amounts)) / len(self.rows(agent))
        return self._spent[agent, unit]

    def unit_name(self, unit: Unit) -> str:
        return f"estimated {unit}" if self.is_estimated and unit != "samples" else unit

    def scores_table(self) -> Table:
        names = ["solved", "pass fraction", *["return"] * (self.objective == "return")]
        header = ["agent", *(cell for name in names for cell in (name, "difference"))]
        header += (self.unit_name(unit) + " per 1,000" * (unit == "dollars") for unit in self.counted_in)

        def line(agent: str) -> list[str]:
            figures = ((self.mean_cell(agent, name), self.lead_cell(agent, name)) for name in names)
            return [agent, *chain(*figures), *(self.spend_cell(agent, unit) for unit in self.counted_in)]

        return Table(
            header,
            list(map(line, self.ranked())),
            f"Scores and mean spend with the whole budget. The baseline is {self.baseline}. {LEGEND}",
        )

    def mean_cell(self, agent: str, name: str, with_interval: bool = True) -> str:
        """Of one of the MEASURES."""
        measure, spec = MEASURES[name]
        if with_interval:
            return f"{self.mean(agent, measure):{spec}}"
        return f"{np.mean(self.values(agent, measure)):z{spec}}"

    def lead_cell(self, agent: str, name: str) -> str:
        measure, spec = MEASURES[name]
        return "" if agent == self.baseline else marked(self.lead(agent, measure), spec)

    def spend_cell(self, agent: str, unit: Unit) -> str:
        """Dollars are for 1,000 problems."""
        if unit != "dollars":
            return f"{self.spent(agent, unit):{'.1f' if unit == 'samples' else '.0f'}}"
        return figure(1000 * self.spent(agent, unit)) if agent in self.counted_in[unit] else UNPRICED

    def cells(self, agent: str, measure: Measure) -> list[str]:
        """The agent, its mean, and its lead over the baseline."""
        lead = "" if agent == self.baseline else f"{self.lead(agent, measure):+.2f}"
        return [agent, f"{self.mean(agent, measure):.2f}", lead]

    def scored_on(self) -> str:
        held_out = sum(map(bool, self.values(self.baseline, lambda row: row.held_out)))
        if held_out == len(self.problems):
            return "Scores are on held-out tests."
        if held_out:
            return f"Scores are on held-out tests for {held_out} problems, and on visible ones for the rest."
        return "Scores are on tests that the agents saw."

    def caveats(self) -> list[str]:
        rows = [row for agent in self.agents for row in self.rows(agent)]
        notes = []
        if self.unfinished:
            notes.append(
                f"Of {self.planned} planned, {self.unfinished} problems are left out, as not all their "
                "episodes ended."
            )
        if self.is_estimated:
            notes.append(
                "Some tokens were not reported and are assumed, so tokens and dollars are estimates."
            )
        if refused := sorted({name for row in rows for name in row.refused}):
            notes.append(
                f"A server refused {' and '.join(refused)}, so replies were drawn at its own default."
            )
        if filtered := sum(row.filtered for row in rows):
            notes.append(
                f"A server's content filter ended {filtered} of {sum(r.samples for r in rows)} samples."
            )
        steps = chain(*self.steps.values())
        lost = Counter(step.model for step in steps if step.cut_off and step.result == "no code")
        asked = sum(self.models.values(), Counter[str]())
        for model in sorted(model for model in lost if lost[model] == asked[model]):
            notes.append(f"Every reply of {model} ran into --max-tokens before it had any code.")
        for agent in self.agents:
            if masked := sum(row.masked_actions for row in self.rows(agent)):
                notes.append(f"{agent} wasted budget on {masked} actions that were not legal.")
            if seen := self._seen.get(agent):
                notes.append(
                    f"{agent} was trained on {seen} of these problems, so its score here flatters it."
                )
        return notes


def figure(amount: float) -> str:
    """Three significant digits, or all the whole ones, and never an exponent."""
    digits = max(3, len(str(math.floor(amount))))
    return np.format_float_positional(amount, digits, fractional=False, trim="-")


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def marked(lead: Interval, spec: str) -> str:
    """With a star if its interval excludes 0, and then with up to two more digits to show that it does."""
    if lead.low <= 0 <= lead.high:
        return f"{lead:+{spec}}"
    nearest = min(abs(lead.low), abs(lead.high))
    finer = [f".{int(spec[1]) + more}{spec[2]}" for more in range(3)]
    spec = next((each for each in finer if f"{nearest:{each}}" != f"{0:{each}}"), finer[-1])
    return Marked(f"{lead:+{spec}} *")


def check_baseline(baseline: str, agents: Sequence[str]) -> None:
    if baseline not in agents:
        names = ", ".join(dict.fromkeys(agents))
        raise CodegymError(f"The baseline {baseline!r} is none of the agents. Name one of {names}.")
