"""Running a program as a module of its task's folder."""

from typing import Any

from codegym.judge.session import Session
from codegym.judge.wording import show_failure
from codegym.problems import Problem, SuiteTest
from codegym.problems.problem import Suite
from codegym.sandbox.child import UNREADABLE
from codegym.sandbox.outcome import Outcome, Returned, Verdict
from codegym.sandbox.process import Sandbox


class FolderSession(Session):
    """The folder gets each file only when a test needs it, and the program is imported only when one does."""

    def __init__(
        self, sandbox: Sandbox, program: str, time_limit: float, problem: Problem, suite: Suite
    ) -> None:
        super().__init__(sandbox, program, time_limit)
        self._suite = suite
        self._module = {suite.program: suite.module_source(program, problem.prelude)}
        self._done: dict[str, Returned | Outcome] = {}
        """What has been prepared in the current process."""
        self._files: dict[str, bytes] = {}
        """Those that it does not have yet."""

    def begin_test(self, setup: str = "") -> Outcome | None:
        names = self.names()
        return names if isinstance(names, Outcome) else super().begin_test(setup)

    def names(self) -> list[str] | Outcome:
        """Those that the program defines."""
        match self._once("import_program"):
            case Outcome() as failure:
                return failure
            case Returned(list(names)):
                return [name for name in names if isinstance(name, str)]
        return UNREADABLE

    def add(self, names: tuple[str, ...]) -> Outcome | None:
        """Before the program is imported, since it may read them as it is."""
        result = self._ready() or ((new := self._unsent(names)) and self._prepare("add", new))
        return result if isinstance(result, Outcome) else None

    def run_beside(self, test: SuiteTest) -> Outcome:
        if failure := self.add(test.files + self._suite.shared):
            return failure
        collected = self._once("collect", self._suite.test_files)
        if isinstance(collected, Outcome):
            return collected
        reply = super().begin_test() or self.request("item", *item_of(test))
        if isinstance(reply, Returned):
            return outcome_of_item(reply, self._sandbox.scratch)
        return self.as_outcome(reply)

    def _opening(self) -> tuple[object, ...]:
        self._done, self._files = {}, dict(self._suite.files)
        files = self._unsent(self._suite.given) | self._module
        return "folder", self._suite.program, self._suite.shares_names, files

    def _once(self, *request: Any) -> Returned | Outcome:
        if failure := self._ready():
            return failure
        if request[0] not in self._done:
            self._done[request[0]] = self._prepare(*request)
        return self._done[request[0]]

    def _prepare(self, *request: object) -> Returned | Outcome:
        """What fails here would for every test, so that no more are run."""
        self._allow_loading()
        if isinstance(result := self.request(*request), Returned):
            return result
        self._load_failure = self.as_outcome(result)
        return self._load_failure

    def _unsent(self, names: tuple[str, ...]) -> dict[str, bytes]:
        return {name: self._files.pop(name) for name in names if name in self._files}


def item_of(test: SuiteTest) -> tuple[object, ...]:
    return test.place, test.code, test.position, test.support


def outcome_of_item(reply: Returned, scratch: str) -> Outcome:
    match reply.value:
        case None:
            return Outcome(Verdict.PASSED)
        case (bool(is_wrong), str(text)):
            return Outcome(Verdict.WRONG if is_wrong else Verdict.ERROR, show_failure(text, scratch))
    return UNREADABLE
