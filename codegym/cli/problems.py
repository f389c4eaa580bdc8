"""`codegym problems`: lists and validates problems."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

import tyro

from codegym import progress, show
from codegym.judge import Judge, check_problems
from codegym.problems import Problem, ProblemError, load_problems, named_sets
from codegym.study import columns

_SUMMARY_CHARACTERS = 60


@dataclass(frozen=True)
class ListProblems:
    """List the problems of a set, or the named sets."""

    problems: tyro.conf.Positional[str | None] = None
    """A named set, or the path of a problem file or folder. Without it, the names are listed."""
    split: str | None = None
    """Only this split, such as train or test, or these contest dates, such as 2024-08-01..2025-01-31."""
    sandbox: bool = True
    """Confine pytest files while their tests are listed."""

    def run(self) -> None:
        if self.problems is None:
            _print_columns([("name", "holds"), *named_sets().items()])
            return
        rows = [
            _listing(problem) for problem in load_problems(self.problems, self.split, sandbox=self.sandbox)
        ]
        _print_columns([("id", "split", "difficulty", "tests", "runs", "statement"), *rows])


@dataclass(frozen=True)
class CheckProblems:
    """List the problems whose own solution fails or that have no usable test. Fails if there are any."""

    problems: tyro.conf.Positional[str]
    """A named set, or the path of a problem file or folder."""
    split: str | None = None
    """Only this split, such as train or test, or these contest dates, such as 2024-08-01..2025-01-31."""
    workers: int | None = None
    """How many programs run at a time. By default, one per core."""
    sandbox: bool = True
    """Confine the solutions. Without it they have time and memory limits alone."""

    def run(self) -> None:
        problems = load_problems(self.problems, self.split, sandbox=self.sandbox)
        with Judge(self.sandbox, self.workers) as judge, progress("Checking", len(problems)) as advance:
            reasons = {found.problem.id: found.reason for found in check_problems(problems, judge, advance)}
            sound = [problem for problem in problems if problem.id not in reasons]
            weak = [problem.id for problem in sound if judge.weak_tests(problem)]
        _print_columns(list(reasons.items()))
        solved = sum(problem.solution is not None for problem in sound)
        show(f"{solved:,} of {len(problems):,} problems pass with their own solution.")
        if solved < len(sound):
            show(f"{len(sound) - solved:,} have usable tests, but no solution to try them with.")
        if weak:
            show(f"These have weaker tests, which run beside the program: {', '.join(weak)}")
        if reasons:
            raise ProblemError(f"{len(reasons):,} are broken. --skip-broken leaves them out of a run.")


def _listing(problem: Problem) -> tuple[str, ...]:
    docstrings = re.findall(r"(?s)(?:\"{3}|'{3})(.*?)(?:\"{3}|'{3})", problem.starter)
    statement = problem.description or "".join(docstrings[-1:])
    return (
        problem.id,
        problem.split or "-",
        problem.difficulty or "-",
        str(len(problem.tests)),
        f"{problem.entry_point}()" if problem.entry_point else problem.module or "stdin",
        textwrap.shorten(statement[: 10 * _SUMMARY_CHARACTERS], _SUMMARY_CHARACTERS, placeholder="..."),
    )


def _print_columns(rows: Sequence[Sequence[str]]) -> None:
    if rows:
        show(columns(rows))
