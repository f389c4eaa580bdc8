"""Compares agents over the problems that all of them finished."""

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import product
from statistics import fmean, median_low

from codegym.errors import CodegymError
from codegym.study.episodes import EpisodeRow
from codegym.study.intervals import Interval, mean_interval, paired_difference
from codegym.study.tables import Table

BASELINE = "best-of-n"
FAILURES = ("wrong", "error", "timeout", "no code")

Measure = Callable[[EpisodeRow], float]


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
    def equal_tokens(self) -> int:
        """What the thriftiest agent typically spends on a problem that it does not solve."""
        unsolved = [
            [row.tokens for row in self.rows(agent) if row.ending != "solved"] for agent in self.agents
        ]
        most = max(row.tokens for agent in self.agents for row in self.rows(agent))
        return min((median_low(tokens) for tokens in unsolved if tokens), default=most)

    def scores_table(self) -> Table:
        def line(agent: str) -> list[str]:
            return [
                *self.cells(agent, lambda row: row.score),
                f"{fmean(self.values(agent, lambda row: row.score == 1)):.0%}",
                f"{fmean(self.values(agent, lambda row: row.samples)):.1f}",
                f"{fmean(self.values(agent, lambda row: row.tokens)):.0f}",
            ]

        header = ["agent", "pass fraction", f"vs {self.baseline}", "solved", "samples", "tokens"]
        return Table(header, list(map(line, self.agents)))

    def equal_tokens_table(self) -> Table:
        tokens = self.equal_tokens
        lines = [self.cells(agent, lambda row: row.score_within(tokens)) for agent in self.agents]
        return Table(["agent", f"within {tokens} tokens", f"vs {self.baseline}"], lines)

    def steps_table(self) -> Table:
        def line(agent: str) -> list[str]:
            steps = [step for row in self.rows(agent) for step in row.steps]
            results = Counter(step.result for step in steps)
            operators = Counter(step.operator for step in steps).most_common()
            counts = [*(results[failure] for failure in FAILURES), sum(step.cut_off for step in steps)]
            used = [f"{name} {count}" for name, count in operators[:2]] + ["..."] * (len(operators) > 2)
            return [agent, *map(str, counts), ", ".join(used)]

        return Table(["agent", *FAILURES, "cut off", "operators"], list(map(line, self.agents)))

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
            notes.append("The server gave no usage for some replies, so their tokens are estimates.")
        for agent in self.agents:
            if masked := sum(row.masked_actions for row in self.rows(agent)):
                notes.append(f"{agent} wasted budget on {masked} actions that were not legal.")
        return notes
