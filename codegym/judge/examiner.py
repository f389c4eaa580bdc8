"""Runs a problem's test code and checker in a sandbox of their own, out of the program's reach."""

from typing import Any

from codegym.judge.errors import BrokenProblemError
from codegym.judge.plan import Beside, Plan, Proxied, only_defines
from codegym.judge.session import Raised, Session, read_reply
from codegym.judge.suites import FolderSession, item_of, outcome_of_item
from codegym.judge.wording import show_error, show_value
from codegym.problems import NAMED_CHECKERS, Problem, SuiteTest
from codegym.sandbox.child import UNREADABLE, Child, ChildEndedError
from codegym.sandbox.helper.wire import encode
from codegym.sandbox.outcome import Outcome, Returned, Verdict
from codegym.sandbox.process import Sandbox

_MIN_SECONDS = 5.0
_FOR_THE_PROGRAM = ("call_for_test", "apply", "resume")


class Examiner:
    def __init__(self, sandbox: Sandbox, problem: Problem, plan: Plan, time_limit: float) -> None:
        self._sandbox, self._problem, self._plan = sandbox, problem, plan
        self._time_limit = max(time_limit, _MIN_SECONDS)
        self._child: Child | None = None
        self._runs_items = False

    def __enter__(self) -> "Examiner":
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if self._child and self._child.alive:
            self._child.abandon() if error_type else self._child.end()

    def run_test(self, source: str, session: Session) -> Outcome:
        """The output is what the last call gave."""
        if failure := session.begin_test(self._plan.types):
            return failure
        ending, last = self._relay(self._ready_child(), ("test", source), session)
        if isinstance(ending, Outcome):
            return ending
        if isinstance(last, Returned):
            return Outcome(
                Verdict.WRONG if isinstance(ending, Raised) else Verdict.PASSED, show_value(last.value)
            )
        if isinstance(ending, Raised):
            return session.as_outcome(last or ending)
        if last is None:  # Only what earlier tests left behind can cause this.
            return Outcome(Verdict.ERROR, "TestError: the test did not call the program")
        return Outcome(Verdict.PASSED, session.as_outcome(last).output)

    def run_item(self, test: SuiteTest, session: FolderSession) -> Outcome:
        names = session.add(test.inputs) or session.names()
        if isinstance(names, Outcome):
            return names
        if failure := session.begin_test():
            return failure
        ending, _ = self._relay(self._ready_child(names), ("item", *item_of(test)), session)
        if isinstance(ending, Returned):
            return outcome_of_item(ending, self._sandbox.scratch)
        return session.as_outcome(ending)

    def rehearse(self, number: int, step: Proxied | Beside) -> None:
        """Refuses a test that ends, or fails, before the program has any part in it."""
        is_beside = isinstance(step, Beside)
        source = f"{self._problem.setup}\n{step.source}" if is_beside else step.source
        child = self._ready_child()
        try:
            reply = read_reply(child, child.ask(("rehearse", source, is_beside)))
        except ChildEndedError as error:
            fault = f"cannot be run ({error.outcome.output})"
        else:
            if reply == Returned(True) and not only_defines(step.source):
                return
            fault = "never calls the program"
            if isinstance(reply, Raised):
                error_text = show_error(reply.name, reply.message, self._sandbox.scratch)
                fault = f"fails before it calls the program ({error_text})"
        raise BrokenProblemError(self._problem.id, f"test {number} {fault}")

    def accepts(self, given: Any, expected: Any, actual: Any) -> bool:
        """A checker that fails on a malformed answer has not accepted it."""
        child = self._ready_child()
        try:
            reply = read_reply(child, child.ask(("check", encode([given, expected, actual]))))
        except ChildEndedError:
            return False
        return reply == Returned(True)

    def _relay(
        self, child: Child, request: tuple[object, ...], session: Session
    ) -> tuple[Returned | Raised | Outcome, Returned | Raised | None]:
        """Passes a test's calls on to the program. Returns how the test ended, and how the last call did."""
        last: Returned | Raised | None = None
        try:
            message = child.ask(request)
            while message[0] in _FOR_THE_PROGRAM:
                reply = session.request(*message)
                match reply:
                    case Returned([result, list(), int() | None]):
                        last = last if message[0] == "apply" else Returned(result)
                    case Returned([int(), list()]):
                        pass  # The program calls back a function that the test gave it.
                    case Raised():
                        last = reply
                    case _:
                        child.end()
                        return reply if isinstance(reply, Outcome) else UNREADABLE, last
                message = child.ask(session.last_reply)
            return read_reply(child, message), last
        except ChildEndedError as error:
            return error.outcome, last

    def _ready_child(self, program_names: list[str] | None = None) -> Child:
        """With the names that the program defines, one that runs pytest's items."""
        if self._child and self._child.alive and self._runs_items != (program_names is not None):
            self._child.end()
        self._runs_items = program_names is not None
        if not (self._child and self._child.alive):
            self._child = Child(self._sandbox)
            self._child.allow(self._time_limit)
            for request in self._opening(program_names):
                self._prepare(self._child, request)
        self._child.allow(max([self._time_limit, *self._plan.limits]))
        return self._child

    def _opening(self, program_names: list[str] | None) -> list[tuple[object, ...]]:
        problem, plan = self._problem, self._plan
        if program_names is not None and (suite := problem.suite):
            folder = ("folder", suite.program, False, dict(suite.files))
            return [folder, ("offer_proxies", program_names, plan.functions), ("collect", suite.test_files)]
        checker = "" if problem.checker in NAMED_CHECKERS else problem.checker or ""
        return [("tests", problem.starter, plan.setup, plan.functions, checker)]

    def _prepare(self, child: Child, request: tuple[object, ...]) -> None:
        try:
            reply = read_reply(child, child.ask(request))
            failure = f"{reply.name}: {reply.message}" if isinstance(reply, Raised) else None
        except ChildEndedError as error:
            failure = error.outcome.output
        if failure:
            raise BrokenProblemError(self._problem.id, f"its setup or checker fails ({failure})")
