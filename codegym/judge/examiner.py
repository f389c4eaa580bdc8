"""Runs a problem's test code and checker in a sandbox of their own, out of the program's reach."""

from typing import Any

from codegym.judge.child import UNREADABLE, Child, ChildEndedError
from codegym.judge.errors import BrokenProblemError
from codegym.judge.helper.wire import encode
from codegym.judge.outcome import Outcome, Returned, Verdict
from codegym.judge.plan import Plan
from codegym.judge.sandbox import Sandbox
from codegym.judge.session import Raised, Session, read_reply
from codegym.judge.wording import show_value
from codegym.problems import NAMED_CHECKERS, Problem

_MIN_SECONDS = 5.0


class Examiner:
    def __init__(self, sandbox: Sandbox, problem: Problem, plan: Plan, time_limit: float) -> None:
        self._sandbox, self._problem, self._plan = sandbox, problem, plan
        self._time_limit = max(time_limit, _MIN_SECONDS)
        self._child: Child | None = None

    def __enter__(self) -> "Examiner":
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if self._child and self._child.alive:
            self._child.abandon() if error_type else self._child.end()

    def run_test(self, source: str, session: Session) -> Outcome:
        """Relays the test's calls to the program. The output is what the last call gave."""
        if failure := session.begin_test():
            return failure
        child = self._ready_child()
        last: Returned | Raised | None = None
        try:
            message = child.ask(("test", source))
            while message[0] == "call":
                reply = session.request("call_for_test", *message[1:])
                match reply:
                    case Returned([result, list(), int() | None]):
                        last = Returned(result)
                    case Raised():
                        last = reply
                    case _:
                        child.end()
                        return reply if isinstance(reply, Outcome) else Outcome(Verdict.ERROR, UNREADABLE)
                message = child.ask(session.last_reply)
            ending = read_reply(child, message)
        except ChildEndedError as error:
            return error.outcome
        if isinstance(last, Returned):
            return Outcome(
                Verdict.WRONG if isinstance(ending, Raised) else Verdict.PASSED, show_value(last.value)
            )
        if isinstance(ending, Raised):
            return session.as_outcome(last or ending)
        return Outcome(Verdict.PASSED, session.as_outcome(last).output if last else "")

    def accepts(self, given: Any, expected: Any, actual: Any) -> bool:
        """A checker that fails on a malformed answer has not accepted it."""
        child = self._ready_child()
        try:
            reply = read_reply(child, child.ask(("check", encode([given, expected, actual]))))
        except ChildEndedError:
            return False
        return reply == Returned(True)

    def _ready_child(self) -> Child:
        if not (self._child and self._child.alive):
            self._child = Child(self._sandbox)
            self._child.allow(self._time_limit)
            self._load(self._child)
        self._child.allow(self._time_limit)
        return self._child

    def _load(self, child: Child) -> None:
        problem, plan = self._problem, self._plan
        checker = "" if problem.checker in NAMED_CHECKERS else problem.checker or ""
        request = ("tests", problem.starter, plan.setup, plan.functions, checker)
        try:
            reply = read_reply(child, child.ask(request))
            failure = f"{reply.name}: {reply.message}" if isinstance(reply, Raised) else None
        except ChildEndedError as error:
            failure = error.outcome.output
        if failure:
            raise BrokenProblemError(problem.id, f"its setup or checker fails ({failure})")
