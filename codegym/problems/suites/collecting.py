"""Has pytest list the items of a problem's test files, in a sandbox, and remembers the list."""

import hashlib
import importlib.metadata
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec

from codegym.cache import cache_folder
from codegym.files import replacing
from codegym.problems.imports import names_of_program
from codegym.problems.problem import Problem, Suite
from codegym.sandbox import helper
from codegym.sandbox.child import Child, ChildEndedError
from codegym.sandbox.errors import HelperLostError, JudgeError
from codegym.sandbox.packages import kit_with, unavailable
from codegym.sandbox.process import Sandbox

_SECONDS = 60
_STAND_IN = """
import os

class _Unknown(type):
    def __getattr__(cls, name):
        if name.startswith(("_", "pytest")):
            raise AttributeError(name)
        return _Unknown(name, (), {})

    def __call__(cls, *args, **kwargs):
        if "PYTEST_CURRENT_TEST" in os.environ:
            raise SystemExit  # No test takes it for the program's answer.
        return cls.value

    def __iter__(cls):
        raise TypeError("its tests depend on the program's values, so it needs a reference solution")

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __call__
    __truediv__ = __neg__ = __getitem__ = __call__

def __getattr__(name):
    return _Unknown.__getattr__(None, name)
"""


class Item(msgspec.Struct):
    place: tuple[str, ...]
    """Its file, its classes and its function."""
    label: str
    definition: str
    """The qualified name of that function, if the file defines it."""
    rows: list[tuple[int | None, str]]
    """For each `parametrize`, the number of its row and the row itself if it is a literal."""
    position: int
    """Among the function's items."""


def stand_in(suite: Suite) -> str:
    """A program that has every name, and fails when a test calls it."""
    trees = suite.trees().values()
    names = {name for tree in trees for name in names_of_program(tree, suite.modules).values() if name}
    return f"{_STAND_IN}\n__all__ = {sorted(names)}\n"


class Collector:
    """Keeps its helper process for as long as problems need the same packages."""

    def __init__(self, confined: bool) -> None:
        self._confined = confined
        self._sandbox = Sandbox(confined, kit_with(()))

    def close(self) -> None:
        self._sandbox.close()

    def items(self, problem: Problem, suite: Suite) -> list[Item] | str:
        """Those that pytest would run and expect to pass, or why there are none."""
        program = problem.solution or (problem.starter if suite.shares_names else stand_in(suite))
        files = dict(suite.files) | {suite.program: suite.module_source(program, problem.prelude)}
        key = hashlib.sha256(repr((_collector_version(), suite.test_files, files)).encode()).hexdigest()
        kept = cache_folder() / "suites" / f"{key[:32]}.json"
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode(kept.read_bytes(), type=list[Item])
        found = unavailable(problem.packages) or self._ask(problem, suite, files)
        if not isinstance(found, str):
            with suppress(OSError):
                kept.parent.mkdir(parents=True, exist_ok=True)
                with replacing(kept) as file:
                    file.write(msgspec.json.encode(found))
        return found

    def _ask(self, problem: Problem, suite: Suite, files: dict[str, bytes]) -> list[Item] | str:
        if (kit := kit_with(problem.packages, runs_suites=True)) != self._sandbox.kit:
            self.close()
            self._sandbox = Sandbox(self._confined, kit)
        opening = ("folder", suite.program, suite.shares_names, files)
        try:
            child = Child(self._sandbox)
            child.allow(_SECONDS)
            for request in opening, ("collect", suite.test_files), ("describe",):
                if (reply := child.ask(request))[0] == "raised":
                    break
            child.end()
        except ChildEndedError as error:
            return f"pytest cannot collect its tests ({error.outcome.output})"
        except HelperLostError as error:
            raise JudgeError(f"The helper process that collects tests failed: {error}.") from error
        if reply[0] == "raised":
            text = reply[2] if reply[1] in ("ImportError", "LookupError") else f"{reply[1]}: {reply[2]}"
            cause = " ".join(text.replace(f"{self._sandbox.scratch}/task/", "").split())
            return f"pytest cannot collect its tests ({cause})"
        return msgspec.convert(reply[1], list[Item])


@cache
def _collector_version() -> object:
    runner = Path(helper.__file__).with_name("runner.py")
    return sys.version_info[:2], importlib.metadata.version("pytest"), runner.read_bytes()
