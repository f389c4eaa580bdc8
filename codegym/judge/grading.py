"""Gives each of a problem's tests a verdict."""

import marshal
from collections.abc import Callable, Generator
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from codegym.judge import compare
from codegym.judge.examiner import Examiner
from codegym.judge.plan import Asserted, Beside, Call, Item, ItemBeside, Plan, Proxied, Step
from codegym.judge.session import Raised, Session, reply_key
from codegym.judge.suites import FolderSession
from codegym.judge.wording import show_text, show_value
from codegym.problems import NAMED_CHECKERS, Problem, StdinTest
from codegym.problems.wrapping import as_run
from codegym.sandbox.outcome import Outcome, Returned, Verdict
from codegym.sandbox.process import Sandbox

FUNCTION_SECONDS = 1.0
SCRIPT_SECONDS = 4.0
"""Also for a pytest item."""
TESTS_BEFORE_GIVING_UP = 20
SECONDS_ONCE_FAILED = 3.0
"""Past so many tests, a function that has failed one gets no more time than this: it cannot pass them all."""

Result = TypeVar("Result")


def time_limit(problem: Problem) -> float:
    return problem.time_limit or (FUNCTION_SECONDS if _is_function(problem) else SCRIPT_SECONDS)


def _is_function(problem: Problem) -> bool:
    return bool(problem.entry_point) and not problem.suite


def in_turn(session: Session, run: Callable[[], Result]) -> Result | Outcome:
    """Runs it, unless the program has cost too much time."""
    result = session.refusal() or run()
    session.timeouts += isinstance(result, Outcome) and result.verdict is Verdict.TIMEOUT
    return result


def open_session(problem: Problem, program: str, sandbox: Sandbox, limit: float) -> Session:
    if problem.suite:
        return FolderSession(sandbox, program, limit, problem, problem.suite)
    return Session(sandbox, as_run(problem, program), limit, problem.prelude)


def grade(problem: Problem, plan: Plan, program: str, ours: Sandbox, theirs: Sandbox) -> tuple[Outcome, ...]:
    """The program runs in `theirs`, and the problem's own code in `ours`."""
    return tuple(outcome for outcome, _ in graded(problem, plan, program, ours, theirs))


def graded(
    problem: Problem, plan: Plan, program: str, ours: Sandbox, theirs: Sandbox
) -> Generator[tuple[Outcome, float], None, None]:
    """Each outcome as it comes, with the seconds that the program took over it."""
    limits = plan.limits or [time_limit(problem)] * len(plan.steps)
    with (
        open_session(problem, program, theirs, limits[0]) as session,
        Examiner(ours, problem, plan, time_limit(problem)) as examiner,
    ):
        grader = _Grader(problem, session, examiner)
        for step, limit in zip(plan.steps, limits, strict=True):
            before = session.seconds_used
            outcome = in_turn(session, partial(grader.run, step, limit))
            try:
                yield outcome, session.seconds_used - before
            except GeneratorExit:
                return  # As no error, so that the sandboxes can be used again.


class _Grader:
    def __init__(self, problem: Problem, session: Session, examiner: Examiner) -> None:
        self._problem, self._session, self._examiner = problem, session, examiner
        self._checker = problem.checker
        self._with_items = problem.checker not in (None, *NAMED_CHECKERS)
        self._tests_run, self._has_failed = 0, False

    def run(self, step: Step, limit: float) -> Outcome:
        if self._is_hopeless():
            return Outcome(
                Verdict.SKIPPED, f"Skipped: the program had failed and taken {SECONDS_ONCE_FAILED:g} s"
            )
        outcome = self._session.timed(limit, partial(self._outcome_of, step))
        self._tests_run += 1
        self._has_failed |= outcome.verdict is not Verdict.PASSED
        return outcome

    def _is_hopeless(self) -> bool:
        return (
            self._has_failed
            and self._tests_run >= TESTS_BEFORE_GIVING_UP
            and self._session.seconds_used > SECONDS_ONCE_FAILED
            and _is_function(self._problem)
        )

    def _outcome_of(self, step: Step) -> Outcome:
        match step:
            case Call():
                return self._call(step)
            case Asserted():
                return self._asserted(step)
            case StdinTest():
                return self._script(step)
            case Proxied(source):
                return self._examiner.run_test(source, self._session)
            case Beside(source):
                return self._beside(source)
            case Item(test):
                assert isinstance(self._session, FolderSession)
                if isinstance(step, ItemBeside):
                    return self._session.run_beside(test)
                return self._examiner.run_item(test, self._session)

    def _call(self, step: Call) -> Outcome:
        setup = self._problem.setup if isinstance(step.arguments, str) else None
        result = self._session.call(
            self._problem.entry_point or "", step.arguments, setup, self._with_items, step.passed
        )
        if isinstance(result, Outcome):
            return result
        outcome = _outcome(self._is_right_value(step, result.value), show_value(result.value))
        if outcome.verdict is Verdict.PASSED and not step.passed:
            step.passed[reply_key(self._session.last_reply)] = outcome
        return outcome

    def _asserted(self, step: Asserted) -> Outcome:
        result = self._session.call(self._problem.entry_point or "", step.arguments)
        if isinstance(result, Outcome):
            return result
        return _outcome(compare.holds(step.holds, result.value), show_value(result.value))

    def _is_right_value(self, step: Call, actual: Any) -> bool:
        expected, tolerance = step.expected, self._problem.tolerance
        match self._checker:
            case None | "tokens" | "codecontests" | "livecodebench":
                return compare.same_value(actual, expected, tolerance)
            case "json" | "apps":
                forms = [expected, [expected]] if self._checker == "apps" else [expected]
                actual = compare.as_json(actual)
                return any(compare.same_value(actual, compare.as_json(form), tolerance) for form in forms)
        given = marshal.loads(step.arguments) if isinstance(step.arguments, bytes) else None
        return self._examiner.accepts(given, expected, actual)

    def _script(self, test: StdinTest) -> Outcome:
        printed = self._session.run_script(test.input)
        if isinstance(printed, Outcome):
            return printed
        actual, expected = compare.tidy(printed), compare.tidy(test.output)
        if self._checker in (None, *NAMED_CHECKERS):
            is_right = compare.same_text(actual, expected, self._problem.tolerance, self._checker)
        else:
            is_right = self._examiner.accepts(test.input, expected, actual)
        return _outcome(is_right, show_text(actual))

    def _beside(self, source: str) -> Outcome:
        result = self._session.begin_test(self._problem.setup) or self._session.request("run", source)
        if isinstance(result, Returned):
            return Outcome(Verdict.PASSED)
        outcome = self._session.as_outcome(result)
        is_wrong = isinstance(result, Raised) and (
            result.builtin == "AssertionError" or result.name == "Failed"  # pytest's
        )
        return replace(outcome, verdict=Verdict.WRONG) if is_wrong else outcome


def _outcome(is_right: bool, output: str) -> Outcome:
    return Outcome(Verdict.PASSED if is_right else Verdict.WRONG, output)
