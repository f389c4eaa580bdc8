"""The four tables of Yu, Zhang and Zhou, for any model and problems, beside the paper's own figures."""

import sys
from dataclasses import dataclass
from statistics import fmean

from codegym import CodegymError, show
from codegym.cli import EnvOptions, ProblemOptions, run_command
from codegym.problems import Problem
from codegym.study import bench, markdown_table
from codegym_agents import Vote, agent_factory

VOTE = Vote(k=3, patience=8)
"""Past eight programs it asks for no more than Best-of-N does, so the recording replays it."""


@dataclass(frozen=True)
class Experiment:
    title: str
    published: dict[str, tuple[float, ...]]
    """By agent, the paper's pass rate and rollouts, and if it holds tests out, its visible pass rate."""
    easy_only: bool = False
    visible: float = 1.0
    most_rollouts: int = 100
    votes: bool = False
    """Adds a row that the paper lacks: fresh programs until some agree on the probes."""


def _searches(*figures: tuple[float, ...]) -> dict[str, tuple[float, ...]]:
    return dict(zip(("best-of-n", "mcts-append", "mcts-modify", "tot"), figures, strict=True))


EXPERIMENTS = (
    Experiment(
        "Table 1: easy problems",
        _searches((0.674, 47.8), (0.651, 48.5), (0.622, 49.3), (0.683, 46.0)),
        easy_only=True,
    ),
    Experiment(
        "Table 2: earlier code in the prompt",
        {"best-of-n": (0.603, 19.1), "best-of-n-earlier-code": (0.420, 22.4)},
        easy_only=True,
        most_rollouts=30,
    ),
    Experiment(
        "Table 3: all problems", _searches((0.641, 50.9), (0.629, 50.3), (0.585, 53.6), (0.578, 53.9))
    ),
    Experiment(
        "Table 4: half the tests held out (the paper's validation set)",
        _searches((0.635, 48.7, 0.603), (0.655, 50.4, 0.547), (0.604, 53.5, 0.550), (0.649, 49.6, 0.586)),
        visible=0.5,
        votes=True,
    ),
)


@dataclass(kw_only=True)
class TreeSearchStudy(EnvOptions, ProblemOptions):
    """The paper's four experiments. By default 100 rollouts (30 for Table 2), width 3, K = 5 and no shape.

    The easy problems are those labelled easy or introductory, or all of them if none is.
    Example: python scripts/paper_tree_search.py --model openai:NAME --budget 20
    """

    def run(self) -> None:
        if not (self.model or self.tape):
            raise CodegymError("Give a --model, or the --tape of an earlier run.")
        problems = self.load_problems(self.sandbox)
        easy = [problem for problem in problems if problem.difficulty in ("easy", "introductory")] or problems
        # All problems first: more episodes at once fill a model's batches, and the easy ones then replay.
        tables = {
            experiment.title: self._table(experiment, easy if experiment.easy_only else problems)
            for experiment in sorted(EXPERIMENTS, key=lambda experiment: experiment.easy_only)
        }
        for experiment in EXPERIMENTS:
            show(*tables[experiment.title], "")

    def _table(self, experiment: Experiment, problems: list[Problem]) -> list[str]:
        budget = self.settings.get("budget", 100)
        if experiment.most_rollouts < 100:
            budget = min(budget, experiment.most_rollouts)
        rules = {"budget": budget, "visible": experiment.visible}
        settings = {"budget_unit": "rollouts", "shape": None} | self.settings | rules
        agents = {name: agent_factory(name) for name in experiment.published}
        env = self.make_env(problems, **settings)
        run = bench(
            agents | {"vote": VOTE} if experiment.votes else agents,
            env=env,
            seed=self.seed,
            concurrency=self.concurrency,
        )
        comparison = run.comparison

        def line(agent: str) -> list[str]:
            rate, rollouts, *visible = experiment.published.get(agent, (None,) * 3)
            used = fmean(comparison.values(agent, lambda row: row.rollouts))
            seen = fmean(comparison.values(agent, lambda row: row.visible_score))
            return [
                *comparison.cells(agent, lambda row: row.score),
                f"{rate:.2f}" if rate else "",
                f"{used:.1f}" + (f" ({rollouts})" if rollouts else ""),
                f"{fmean(comparison.values(agent, lambda row: row.tokens)):.0f}",
                *(f"{seen:.2f}" + (f" ({theirs:.2f})" if theirs else "") for theirs in visible),
            ]

        header = ["agent", "pass fraction", "vs best-of-n", "paper's", "rollouts (paper's)", "tokens"]
        header += ["on visible tests (paper's)"] * (experiment.visible < 1)
        conditions = f"{len(comparison.problems)} problems, budget {budget}, K = {env.settings.append_lines}"
        table = markdown_table(header, map(line, comparison.agents))
        return [f"{experiment.title}. {conditions}.", run.provenance, *comparison.caveats(), "", table]


if __name__ == "__main__":
    sys.exit(run_command(TreeSearchStudy))
