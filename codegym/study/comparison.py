"""Compares agents over the problems that all of them finished."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import product
from operator import attrgetter
from statistics import fmean

import numpy as np

from codegym.errors import CodegymError
from codegym.search import ROOT
from codegym.study.intervals import Interval, mean_interval, paired_difference, relative_change
from codegym.study.rows import UNITS, EpisodeRow, Unit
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
    ) -> None:
        """`planned` is how many problems there should be, and `objective` what agents maximise."""
        self.objective = objective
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
        self._named_baseline = baseline
        self.baseline = self.baseline_among(self.agents) or self.agents[0]

    def baseline_among(
        self, agents: Sequence[str], score: Callable[[str], float] | None = None
    ) -> str | None:
        """The one that the user named, or else the best that drew fresh programs from one model."""
        if self._named_baseline in agents:
            return self._named_baseline
        plain = [agent for agent in agents if BEST_OF_N.fullmatch(agent)] or list(
            filter(self.resamples, agents)
        )
        return max(plain, key=score or self._merit, default=None)

    def resamples(self, agent: str) -> bool:
        """Whether all that it did was to draw fresh programs from one model."""
        steps = (step for row in self.rows(agent) for step in row.steps)
        is_fresh = all(step.parent == ROOT and step.counted_as == "expand" for step in steps)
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

    def change(self, agent: str, measure: Measure) -> Interval:
        """Its mean over the baseline's, less 1."""
        return relative_change(self.values(agent, measure), self.values(self.baseline, measure))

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
    def models(self) -> dict[str, Counter[str]]:
        """By agent, how many steps it gave each model."""
        return {
            agent: Counter(step.model for row in self.rows(agent) for step in row.steps)
            for agent in self.agents
        }

    def operators(self, agent: str) -> Counter[str]:
        return Counter(step.counted_as for row in self.rows(agent) for step in row.steps)

    @property
    def has_several_models(self) -> bool:
        return len(set().union(*self.models.values())) > 1

    def spent(self, agent: str, unit: Unit) -> float:
        return fmean([amount or 0 for amount in map(attrgetter(unit), self.rows(agent))])

    def unit_name(self, unit: Unit) -> str:
        return f"estimated {unit}" if self.is_estimated and unit != "samples" else unit

    def scores_table(self) -> Table:
        priced = self.counted_in.get("dollars", [])
        names = ["solved", "pass fraction", *["return"] * (self.objective == "return")]

        def line(agent: str) -> list[str]:
            dollars = figure(1000 * self.spent(agent, "dollars")) if agent in priced else UNPRICED
            return [
                agent,
                *(cell for name in names for cell in self.figures(agent, name)),
                f"{self.spent(agent, 'samples'):.1f}",
                f"{self.spent(agent, 'tokens'):.0f}",
                *[dollars] * bool(priced),
            ]

        header = ["agent", *(cell for name in names for cell in (name, "difference")), "samples"]
        header += [self.unit_name("tokens"), *[f"{self.unit_name('dollars')} per 1,000"] * bool(priced)]
        return Table(
            header,
            list(map(line, self.ranked())),
            f"Scores and mean spend with the whole budget. The baseline is {self.baseline}. {LEGEND}",
        )

    def figures(self, agent: str, name: str) -> tuple[str, str]:
        """Its mean of one of the MEASURES, and its lead over the baseline."""
        measure, spec = MEASURES[name]
        lead = "" if agent == self.baseline else marked(self.lead(agent, measure), spec)
        return f"{self.mean(agent, measure):{spec}}", lead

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
        steps = {
            (step.model, step.cut_off and step.result == "no code") for row in rows for step in row.steps
        }
        for model in sorted(model for model, is_lost in steps if is_lost and (model, False) not in steps):
            notes.append(f"Every reply of {model} ran into --max-tokens before it had any code.")
        for agent in self.agents:
            if masked := sum(row.masked_actions for row in self.rows(agent)):
                notes.append(f"{agent} wasted budget on {masked} actions that were not legal.")
        return notes


def figure(amount: float) -> str:
    """Three significant digits, or all the whole ones, and never an exponent."""
    digits = max(3, len(str(math.floor(amount))))
    return np.format_float_positional(amount, digits, fractional=False, trim="-")


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def marked(lead: Interval, spec: str) -> str:
    return f"{lead:+{spec}}" if lead.low <= 0 <= lead.high else Marked(f"{lead:+{spec}} *")


def check_baseline(baseline: str, agents: Sequence[str]) -> None:
    if baseline not in agents:
        names = ", ".join(dict.fromkeys(agents))
        raise CodegymError(f"The baseline {baseline!r} is none of the agents. Name one of {names}.")
