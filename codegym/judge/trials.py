"""What is learnt about a problem by trying its tests and its reference solution."""

import math
import re
from contextlib import closing
from dataclasses import replace

from codegym.judge.errors import BrokenProblemError
from codegym.judge.examiner import Examiner
from codegym.judge.grading import graded, open_session, time_limit
from codegym.judge.plan import FROM_SOLUTION, Beside, Call, Item, ItemBeside, Plan, Proxied, Step, make_plan
from codegym.problems import Problem
from codegym.problems.suites.collecting import stand_in
from codegym.sandbox.outcome import Outcome, Verdict
from codegym.sandbox.packages import unavailable
from codegym.sandbox.process import Sandbox

SOLUTION_ALLOWANCE = 30
"""A reference solution on trial gets this many times the limit."""
HEADROOM = 4
"""Where the reference takes over half of the default limit, a test gets this many times as long."""

_DENIAL = "\nThe sandbox denied it "


def complete_plan(problem: Problem, ours: Sandbox, theirs: Sandbox) -> Plan:
    """A plan whose test code has been tried, and whose missing expected values the solution has supplied."""
    plan = make_plan(problem)
    with Examiner(ours, problem, plan, time_limit(problem)) as examiner:
        for number, step in enumerate(plan.steps, 1):
            if isinstance(step, Proxied | Beside):
                examiner.rehearse(number, step)
    limit = time_limit(problem) * SOLUTION_ALLOWANCE
    with open_session(problem, problem.solution or "", theirs, limit) as session:

        def completed(number: int, step: Step) -> Step:
            if not (isinstance(step, Call) and step.expected is FROM_SOLUTION):
                return step
            if problem.solution is None or problem.entry_point is None:
                raise BrokenProblemError(problem.id, f"test {number} has no expected value and no solution")
            result = session.call(problem.entry_point, step.arguments)
            if isinstance(result, Outcome):
                raise BrokenProblemError(problem.id, f"its solution fails test {number} ({result.output})")
            return replace(step, expected=result.value)

        plan = replace(plan, steps=tuple(completed(n, step) for n, step in enumerate(plan.steps, 1)))
    return _with_tried_items(problem, plan, ours, theirs) if problem.suite else plan


def derive_limits(problem: Problem, plan: Plan, ours: Sandbox, theirs: Sandbox) -> bool:
    """Returns whether any test now has more time. Few problems need that, so it waits for a first timeout."""
    if not plan.limits and problem.solution and not problem.time_limit:
        plan.limits[:] = _limits(problem, plan, _trial(problem, plan, problem.solution, ours, theirs))
    return max(plan.limits, default=0) > time_limit(problem)


def _with_tried_items(problem: Problem, plan: Plan, ours: Sandbox, theirs: Sandbox) -> Plan:
    """An item that the reference passes only in its own process moves there. One that it fails is a fault."""
    assert problem.suite
    program = problem.solution or stand_in(problem.suite)
    while True:
        tried = plan if problem.solution else _beside(plan, range(len(plan.steps)))
        results = _trial(problem, tried, program, ours, theirs)
        failed = [n for n, (outcome, _) in enumerate(results) if outcome.verdict is not Verdict.PASSED]
        if not problem.solution or (moved := _beside(plan, failed)) == plan:
            break
        plan = moved
    for number in failed:
        step, output = plan.steps[number], results[number][0].output
        name = step.test.name if isinstance(step, Item) else f"test {number + 1}"
        if _DENIAL in output:
            raise BrokenProblemError(problem.id, f"{name} needs {output.rpartition(_DENIAL)[2].rstrip('.')}")
        if fault := unavailable(re.findall(r"No module named '(\w+)'", output)):
            raise BrokenProblemError(problem.id, fault)  # It is one that a package imports.
        if re.search(r"(?m)^E +(Skipped|XFailed|\S*SkipTest)\b", output):
            raise BrokenProblemError(
                problem.id, f"{name} skips itself as it runs; mark it with skipif instead"
            )
        if problem.solution:
            cause = next((line[1:].strip() for line in output.split("\n") if line.startswith("E ")), output)
            raise BrokenProblemError(problem.id, f"its solution fails {name} ({cause})")
    if problem.solution and not problem.time_limit:
        plan.limits[:] = _limits(problem, plan, results)
    return plan


def _trial(
    problem: Problem, plan: Plan, program: str, ours: Sandbox, theirs: Sandbox
) -> list[tuple[Outcome, float]]:
    """Up to the first test that even so much time is not enough for."""
    limit = time_limit(problem) * (SOLUTION_ALLOWANCE if problem.solution else 1)
    results = []
    generous = replace(plan, limits=[limit] * len(plan.steps))
    with closing(graded(problem, generous, program, ours, theirs)) as run:
        for outcome, seconds in run:
            results.append((outcome, seconds))
            if outcome.verdict is Verdict.TIMEOUT:
                break
    return results


def _limits(problem: Problem, plan: Plan, results: list[tuple[Outcome, float]]) -> list[float]:
    """Powers of two, which seldom differ from run to run."""
    limits = [default := time_limit(problem)] * len(plan.steps)
    for number, (outcome, seconds) in enumerate(results):
        if outcome.verdict is Verdict.PASSED and seconds > default / 2:
            limits[number] = 2.0 ** math.ceil(math.log2(HEADROOM * seconds))
    return limits


def _beside(plan: Plan, numbers: list[int] | range) -> Plan:
    steps = list(plan.steps)
    for number in numbers:
        if isinstance(step := steps[number], Item):
            steps[number] = ItemBeside(step.test)
    return replace(plan, steps=tuple(steps))
