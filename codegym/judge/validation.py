"""Finds the problems on which a score would mean nothing."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from codegym.judge.errors import BrokenProblemError
from codegym.judge.judge import Judge
from codegym.problems import Problem
from codegym.sandbox.outcome import Verdict
from codegym.threads import in_parallel


@dataclass(frozen=True)
class Broken:
    problem: Problem
    reason: str


def check_problems(
    problems: Iterable[Problem], judge: Judge, on_checked: Callable[[], None] = lambda: None
) -> Iterator[Broken]:
    """Yields, in order, the problems that have no usable test or whose own solution fails."""

    def check(problem: Problem) -> Broken | None:
        try:
            reason = _fault(problem, judge)
        except BrokenProblemError as error:
            reason = error.fault
        return Broken(problem, reason) if reason else None

    for broken in in_parallel(check, problems, judge.workers):
        on_checked()
        if broken:
            yield broken


def _fault(problem: Problem, judge: Judge) -> str | None:
    if problem.solution is None:
        # An empty program still shows whether the tests, the setup and the checker can be loaded.
        is_script = not (problem.entry_point or problem.suite)
        judge.run(replace(problem, tests=problem.tests[:1]) if is_script else problem, "")
        return None
    outcomes = judge.run(problem, problem.solution)
    failed = [(n, outcome) for n, outcome in enumerate(outcomes, 1) if outcome.verdict is not Verdict.PASSED]
    if not failed:
        return None
    number, first = failed[0]
    what = (
        f"gives {first.output or 'nothing'}" if first.verdict is Verdict.WRONG else f"ends in {first.output}"
    )
    return f"its solution fails {len(failed)} of {len(outcomes)} tests; test {number} {what}"
