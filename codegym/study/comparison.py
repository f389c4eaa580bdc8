"""Compares agents over the problems that all of them finished."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from itertools import product
from statistics import fmean, median_low

from codegym.errors import CodegymError
from codegym.study.intervals import Interval, mean_interval, paired_difference
from codegym.study.rows import EpisodeRow, Unit
from codegym.study.tables import Table

BASELINE = "best-of-n"
FAILURES = ("wrong", "error", "timeout", "no code")

Measure = Callable[[EpisodeRow], float]
UNITS: tuple[Unit, ...] = ("samples", "tokens", "dollars")


def solved(row: EpisodeRow) -> float:
    return row.score == 1


class Comparison:
    """Repeats are averaged within a problem, and intervals are taken over problems."""

    def __init__(self, rows: Iterable[EpisodeRow], planned: Iterable[tuple[str, str, int]] = ()) -> None:
        """`planned` has the key of each episode that should be there, where the rows alone cannot tell."""
        self._rows = {row.key: row for row in rows}
        keys = [*planned, *self._rows]
        begun, self.agents = list({key[0]: None for key in keys}), list({key[1]: None for key in keys})
        self._repeats = sorted({repeat for _, _, repeat in keys})
        self.problems = [
            problem
            for problem in begun
            if all(key in self._rows for key in product([problem], self.agents, self._repeats))
        ]
        self.unfinished = len(begun) - len(self.problems)
        if not self.problems:
            raise CodegymError("No problem was finished by every agent, so there is nothing to compare.")
        self.baseline = BASELINE if BASELINE in self.agents else self.agents[0]

    def rows(self, agent: str) -> list[EpisodeRow]:
        return [self._rows[key] for key in product(self.problems, [agent], self._repeats)]

    def values(self, agent: str, measure: Measure) -> list[float]:
        return [
            fmean(measure(self._rows[problem, agent, r]) for r in self._repeats) for problem in self.problems
        ]

    def mean(self, agent: str, measure: Measure) -> Interval:
        return mean_interval(self.values(agent, measure))

    def lead(self, agent: str, measure: Measure, over: str | None = None) -> Interval:
        return paired_difference(self.values(agent, measure), self.values(over or self.baseline, measure))

    @property
    def is_priced(self) -> bool:
        return all(row.dollars is not None for row in self._rows.values())

    def equal_spend(self, unit: Unit = "tokens") -> float:
        """What the thriftiest agent typically spends on a problem that it does not solve."""
        unsolved = [
            [row.spent(unit) for row in self.rows(agent) if row.ending != "solved"] for agent in self.agents
        ]
        most = max(row.spent(unit) for agent in self.agents for row in self.rows(agent))
        return min((median_low(spent) for spent in unsolved if any(spent)), default=most)

    def scores_table(self) -> Table:
        def line(agent: str) -> list[str]:
            samples, tokens, dollars = (fmean(row.spent(unit) for row in self.rows(agent)) for unit in UNITS)
            return [
                *self.cells(agent, lambda row: row.score),
                f"{self.mean(agent, solved):.0%}",
                "" if agent == self.baseline else f"{self.lead(agent, solved):+.0%}",
                f"{samples:.1f}",
                f"{tokens:.0f}",
                *[f"{1000 * dollars:.3g}"] * self.is_priced,
            ]

        versus = f"vs {self.baseline}"
        header = ["agent", "pass fraction", versus, "solved", versus, "samples", "tokens"]
        return Table(header + ["dollars per 1,000"] * self.is_priced, list(map(line, self.agents)))

    def equal_spend_table(self) -> Table:
        """Each episode is cut short at the limit, and submits by its own rule."""
        limits: dict[Unit, float] = {unit: self.equal_spend(unit) for unit in UNITS[1 : 2 + self.is_priced]}

        def line(agent: str) -> list[str]:
            measures = (
                partial(EpisodeRow.score_within, limit=limit, unit=unit) for unit, limit in limits.items()
            )
            return [agent, *(cell for measure in measures for cell in self.cells(agent, measure)[1:])]

        titles = (
            f"within {limit:{'.0f' if unit == 'tokens' else '.2g'}} {unit}" for unit, limit in limits.items()
        )
        header = ["agent", *(cell for title in titles for cell in (title, f"vs {self.baseline}"))]
        return Table(header, list(map(line, self.agents)))

    def steps_table(self) -> Table:
        def line(agent: str) -> list[str]:
            steps = [step for row in self.rows(agent) for step in row.steps]
            results = Counter(step.result for step in steps)
            counts = [*(results[failure] for failure in FAILURES), sum(step.cut_off for step in steps)]
            models = [_commonest(step.model for step in steps)] * has_models
            return [agent, *map(str, counts), _commonest(step.counted_as for step in steps), *models]

        has_models = len({step.model for row in self._rows.values() for step in row.steps}) > 1
        header = ["agent", *FAILURES, "cut off", "operators", *["models"] * has_models]
        return Table(header, list(map(line, self.agents)))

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
        return "Scores are on tests that the agents saw; --visible 0.5 holds half of them out."

    def caveats(self) -> list[str]:
        rows = [row for agent in self.agents for row in self.rows(agent)]
        notes = [f"{self.unfinished} problems are left out, as not all their episodes ended."] * bool(
            self.unfinished
        )
        if any(row.estimated_tokens for row in rows):
            notes.append("Some replies came with no usage, so their tokens are estimates.")
        if refused := sorted({name for row in rows for name in row.refused}):
            notes.append(
                f"A server refused {' and '.join(refused)}, so replies were drawn at its own default."
            )
        for agent in self.agents:
            if masked := sum(row.masked_actions for row in self.rows(agent)):
                notes.append(f"{agent} wasted budget on {masked} actions that were not legal.")
        return notes


def _commonest(names: Iterable[str]) -> str:
    counts = Counter(names).most_common()
    return ", ".join([f"{name} {count}" for name, count in counts[:2]] + ["..."] * (len(counts) > 2))
