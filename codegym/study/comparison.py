"""Compares agents over the problems that all of them finished."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from itertools import product
from statistics import fmean, median_low

import numpy as np

from codegym.errors import CodegymError
from codegym.study.intervals import Interval, mean_interval, paired_difference, relative_change
from codegym.study.rows import UNITS, EpisodeRow, Unit
from codegym.study.tables import Marked, Table
from codegym.study.within_prompt import Paths, paths

BASELINE = "best-of-n"
FAILURES = ("wrong", "error", "timeout", "no code")
LEGEND = (
    "Brackets hold 95% intervals over problems. Differences are paired, and * marks those that exclude 0."
)
UNPRICED = "unpriced"

Measure = Callable[[EpisodeRow], float]


def pass_fraction(row: EpisodeRow) -> float:
    return row.score


def solved(row: EpisodeRow) -> float:
    return row.score == 1


class Comparison:
    """Repeats are averaged within a problem, and intervals are taken over problems."""

    legend = LEGEND

    def __init__(self, rows: Iterable[EpisodeRow], planned: int = 0, order: Iterable[str] = ()) -> None:
        """`planned` is how many problems there should be, and `order` that of the agents."""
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
        self.baseline = BASELINE if BASELINE in self.agents else self.agents[0]
        self._rows = {
            agent: [by_key[key] for key in product(self.problems, [agent], self.repeats)]
            for agent in self.agents
        }
        self._values: dict[tuple[str, Measure], list[float]] = {}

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
        return mean_interval(self.values(agent, measure))

    def lead(self, agent: str, measure: Measure, over: str | None = None) -> Interval:
        return paired_difference(self.values(agent, measure), self.values(over or self.baseline, measure))

    def change(self, agent: str, measure: Measure) -> Interval:
        """Its mean over the baseline's, less 1."""
        return relative_change(self.values(agent, measure), self.values(self.baseline, measure))

    def paths(self, agent: str) -> Paths:
        """How a within-prompt search reached its solutions."""
        return paths(self.rows(agent))

    def ranked(self, measure: Measure = pass_fraction) -> list[str]:
        return sorted(self.agents, key=lambda agent: -round(fmean(self.values(agent, measure)), 9))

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

    @property
    def has_several_models(self) -> bool:
        return len(set().union(*self.models.values())) > 1

    def spent(self, agent: str, unit: Unit) -> float:
        return fmean(row.spent(unit) for row in self.rows(agent))

    def equal_spend(self, unit: Unit = "tokens") -> float:
        """What the thriftiest agent typically spends on a problem that it does not solve."""
        by_agent = [self.rows(agent) for agent in self.counted_in[unit]]
        unsolved = [[row.spent(unit) for row in rows if row.ending != "solved"] for rows in by_agent]
        most = max(row.spent(unit) for rows in by_agent for row in rows)
        return min((median_low(spent) for spent in unsolved if any(spent)), default=most)

    def scores_table(self) -> Table:
        priced = self.counted_in.get("dollars", [])

        def line(agent: str) -> list[str]:
            dollars = figure(1000 * self.spent(agent, "dollars")) if agent in priced else UNPRICED
            return [
                agent,
                *self._figures(agent, pass_fraction, ".2f"),
                *self._figures(agent, solved, ".0%"),
                f"{self.spent(agent, 'samples'):.1f}",
                f"{self.spent(agent, 'tokens'):.0f}",
                *[dollars] * bool(priced),
            ]

        versus = f"vs {self.baseline}"
        header = ["agent", "pass fraction", versus, "solved", versus, "samples", "tokens"]
        return Table(
            header + ["dollars per 1,000"] * bool(priced),
            list(map(line, self.ranked())),
            f"Scores and mean spend with the whole budget, the best pass fraction first. {LEGEND}",
        )

    def equal_spend_table(self) -> Table:
        """Each episode is cut short at the cap, and submits by its own rule."""
        caps = {unit: self.equal_spend(unit) for unit in self.counted_in if unit != "samples"}
        measures = {
            unit: partial(EpisodeRow.score_within, limit=cap, unit=unit) for unit, cap in caps.items()
        }

        def line(agent: str) -> list[str]:
            cells = [agent]
            for unit, measure in measures.items():
                if agent not in (known := self.counted_in[unit]):
                    cells += UNPRICED, ""
                elif self.baseline not in known:
                    cells += f"{self.mean(agent, measure):.2f}", ""
                else:
                    cells += self._figures(agent, measure, ".2f")
            return cells

        titles = (f"within {figure(cap)} {unit}" for unit, cap in caps.items())
        return Table(
            ["agent", *(cell for title in titles for cell in (title, f"vs {self.baseline}"))],
            list(map(line, self.ranked(measures["tokens"]))),
            "Pass fraction had each episode ended before it passed a cap: the median that the thriftiest "
            f"agent spends on a problem that it does not solve. {LEGEND}",
        )

    def steps_table(self) -> Table:
        has_models = self.has_several_models

        def line(agent: str) -> list[str]:
            steps = [step for row in self.rows(agent) for step in row.steps]
            results = Counter(step.result for step in steps)
            counts = [*(results[failure] for failure in FAILURES), sum(step.cut_off for step in steps)]
            operators = _commonest(Counter(step.counted_as for step in steps))
            return [agent, *map(str, counts), operators, *[_commonest(self.models[agent])] * has_models]

        return Table(
            ["agent", *FAILURES, "cut off", "operators", *["models"] * has_models],
            list(map(line, self.ranked())),
            "Nodes by their first failing visible test, and what made the most of them.",
        )

    def tables(self) -> list[Table]:
        return [self.scores_table(), self.equal_spend_table(), self.steps_table()]

    def _figures(self, agent: str, measure: Measure, spec: str) -> tuple[str, str]:
        mean = f"{self.mean(agent, measure):{spec}}"
        if agent == self.baseline:
            return mean, ""
        lead = self.lead(agent, measure)
        return mean, f"{lead:+{spec}}" if lead.low <= 0 <= lead.high else Marked(f"{lead:+{spec}} *")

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
        if any(row.estimated_tokens for row in rows):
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


def _commonest(counts: Counter[str]) -> str:
    return ", ".join(
        [f"{name} {count}" for name, count in counts.most_common(2)] + ["..."] * (len(counts) > 2)
    )
