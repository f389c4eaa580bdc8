"""Has pytest collect a task's tests and run them one at a time.

The helper forks from inside a session, so no child pays for starting pytest. Files arrive without their
tests, and each is added with its fixtures and helpers just before it runs: no later one is in reach.
"""

import ast
import asyncio
import contextlib
import inspect
import linecache
import os
import re
import sys
import unittest
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest
from _pytest.assertion import rewrite
from _pytest.skipping import evaluate_skip_marks, evaluate_xfail_marks
from _pytest.unittest import TestCaseFunction, UnitTestCase

from . import wildcards

_UNUSED_PLUGINS = (
    *("cacheprovider", "doctest", "faulthandler", "junitxml", "pastebin", "stepwise"),
    *("threadexception", "unraisableexception"),
)
_LAST_FRAMES = 2
_CHECKS = [
    (owner, name, check)
    for owner in (unittest.TestCase, pytest)
    for name, check in vars(owner).items()
    if name.startswith(("assert", "fail", "run", "raises", "approx", "warns"))
]
_rewrite_asserts = rewrite.rewrite_asserts
_session: Any = None


def within_pytest(scratch: str, serve: Callable[[], None]) -> None:
    class Start:
        @pytest.hookimpl(tryfirst=True)
        def pytest_runtestloop(self, session: pytest.Session) -> bool:
            global _session
            _session = session
            serve()
            return True

    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    rewrite.rewrite_asserts = _rewrite  # type: ignore[assignment]
    vars(unittest.case)["_ShouldStop"] = ()  # unittest takes a test that raises this for one that passed.
    folders = [f"--rootdir={scratch}", f"--confcutdir={scratch}", f"--basetemp={scratch}/tmp"]
    options = ["-qq", "--capture=no", "--tb=short", "-c", os.devnull, "-o", "verbosity_assertions=0"]
    options.append("--pyargs")  # Only so may a conftest.py that is loaded late have `pytest_plugins`.
    pytest.main([*options, *folders, *(f"-pno:{name}" for name in _UNUSED_PLUGINS), scratch], [Start()])


def _rewrite(tree: ast.Module, source: bytes, path: str, config: Any = None) -> None:
    _rewrite_asserts(wildcards.claim_any(tree), source, path, config)
    wildcards.guard(tree, path)


class Runner:
    """A plugin of the session."""

    def __init__(self, root: Path, program: str) -> None:
        self._root, self._program = root, program
        self._collectors: dict[tuple[str, ...], Any] = {}
        self._items: dict[tuple[str, ...], list[Any]] = {}
        self._run_before: set[tuple[str, str]] = set()
        self._failures: list[tuple[bool, str]] = []
        self._collection_errors: dict[str, pytest.ExceptionInfo[BaseException]] = {}
        self._pieces = 0
        self.denied = ""
        """What the sandbox has kept from the current test."""

    def collect(self, test_files: list[str], files: dict[str, bytes], shares_names: bool) -> None:
        _session.config.pluginmanager.register(self)
        code = {name: data for name, data in files.items() if name.endswith(".py")}
        helpers = {name.removesuffix(".py").replace("/", ".") for name in code if name != self._program}
        helpers |= {name.rpartition(".")[2] for name in helpers}
        pytest.register_assert_rewrite(*(helpers - sys.modules.keys()))
        for name in test_files:
            self._run_before |= {(name, ast.dump(each)) for each in ast.parse(code[name]).body}
            if shares_names:
                whole = f"exec(compile(open({self._program!r}, 'rb').read(), {self._program!r}, 'exec'))"
                code[name] = code[name].replace(b"from solution import *", whole.encode(), 1)
                (self._root / name).write_bytes(code[name])
        try:
            _session.perform_collect([str(self._root / name) for name in test_files])
        except pytest.UsageError:
            if not self._collection_errors:  # Else a conftest.py has failed, as it may through the program.
                raise
        for item in _session.items:
            self._items.setdefault((*self._key(item.parent), item.originalname), []).append(item)
        plugins = [getattr(each, "__file__", "") for each in _session.config.pluginmanager.get_plugins()]
        loaded = {os.path.relpath(each, self._root) for each in plugins if each.endswith("conftest.py")}
        if loaded - code.keys() or any((self._root / name).read_bytes() != code[name] for name in code):
            raise PermissionError("the program changed the files of its tests")

    def describe(self) -> list[Any]:
        """The items that count, for the loader."""
        for path, error in self._collection_errors.items():
            if not error.errisinstance(pytest.skip.Exception) or "could not import" in error.exconly():
                raise ImportError(f"{path}: {error.exconly()}")
        described = []
        for item in filter(_counts, _session.items):
            if unknown := set(item.fixturenames) - {"request", *item._fixtureinfo.name2fixturedefs}:
                raise LookupError(f"{item.name} asks for the fixture {min(unknown)!r}, which nothing defines")
            path, *classes = self._key(item.parent)
            function = inspect.unwrap(item.function)
            is_own = getattr(function, "__module__", "") == item.module.__name__
            rows = [_row(item, mark) for mark in item.own_markers if mark.name == "parametrize"]
            siblings = self._items[path, *classes, item.originalname]
            described.append(
                {
                    "place": [path, *classes, item.originalname],
                    "label": item.name,
                    "definition": function.__qualname__ if is_own else "",
                    "rows": rows,
                    "position": siblings.index(item),
                }
            )
        return described

    def run(
        self, place: tuple[str, ...], code: str, position: int, support: tuple[tuple[str, str], ...]
    ) -> tuple[bool, str] | None:
        """Nothing if the test passes. Else whether a check failed, and pytest's short account."""
        self._failures = []
        if (collector := self._collectors.get(place[:-1])) is None or place[0] in self._collection_errors:
            errors = self._collection_errors
            return self._failure(errors.get(place[0]) or next(iter(errors.values())))
        try:
            for path, piece in support:
                self._extend(collector, path, piece)
            items = self._added(collector, place, code) if code else self._items[place]
        except BaseException:
            return self._failure(pytest.ExceptionInfo.from_current())
        item = items[position % len(items)]
        with contextlib.suppress(BaseException):  # What ends with the last class or module is not its fault.
            _session._setupstate.teardown_exact(item)
        self.denied = ""
        # With its own parent as the next item, all fixtures wider than a function stay set up.
        item.ihook.pytest_runtest_protocol(item=item, nextitem=collector)
        if any(vars(owner).get(name) is not check for owner, name, check in _CHECKS):
            return False, "the program changed the checks of unittest or pytest"
        return next(iter(self._failures), None)

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if isinstance(collector, pytest.Module | pytest.Class):
            self._collectors[self._key(collector)] = collector

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Any:
        report = yield
        if (error := report.call.excinfo) is not None:
            if isinstance(error.value, collector.CollectError) and error.value.__cause__:
                error = pytest.ExceptionInfo.from_exception(error.value.__cause__)
            self._collection_errors[os.path.relpath(collector.path, self._root)] = error
        return report

    def pytest_pyfunc_call(self, pyfuncitem: Any) -> bool:
        result = pyfuncitem.obj(
            **{name: pyfuncitem.funcargs[name] for name in pyfuncitem._fixtureinfo.argnames}
        )
        if (asyncio.run(result) if inspect.iscoroutine(result) else result) is False:
            pytest.fail("the test returned False")
        return True

    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> pytest.TestReport:
        """Any exception fails a test, be it a skip: the program may have raised it."""
        if call.excinfo:
            self._failures.append(self._failure(call.excinfo))
        outcome: Any = "failed" if call.excinfo else "passed"
        return pytest.TestReport(item.nodeid, ("", 0, ""), {}, outcome, None, call.when)  # type: ignore[arg-type]

    def _key(self, node: Any) -> tuple[str, ...]:
        classes = [each.name for each in node.listchain() if isinstance(each, pytest.Class)]
        return (node.path.relative_to(self._root).as_posix(), *classes)

    def _extend(self, collector: Any, path: str, code: str) -> None:
        """Adds to a helper or a conftest.py, whether or not it has been imported yet."""
        file = self._root / path
        new = self._new(path, code)
        with file.open("a") as stream:
            stream.writelines(f"\n{ast.unparse(each)}" for each in new)
        folder = next((each for each in collector.listchain() if each.path == file.parent), None)
        for module in {*sys.modules.values(), *_session.config.pluginmanager.get_plugins()}:
            origin = vars(module).get("__file__") if type(module) is ModuleType else None
            if origin and origin.endswith(file.name) and os.path.realpath(origin) == str(file):
                self._execute(module, path, code, new, folder if file.name == "conftest.py" else None)

    def _new(self, path: str, code: str, test: str = "") -> list[ast.stmt]:
        """The statements that have not been run before, and the one that holds the test."""
        statements = {statement: (path, ast.dump(statement)) for statement in ast.parse(code).body}
        new = [
            statement
            for statement, key in statements.items()
            if key not in self._run_before
            or any(vars(each).get("name") == test for each in ast.walk(statement))
        ]
        self._run_before.update(statements.values())
        return new

    def _execute(
        self, module: ModuleType, path: str, code: str, statements: list[ast.stmt], scope: Any, test: str = ""
    ) -> None:
        """Runs some statements of the code. Their fixtures serve the tests within `scope`."""
        self._pieces += 1
        filename = f"{path}#{self._pieces}"
        linecache.cache[filename] = (len(code), None, code.splitlines(keepends=True), filename)
        names, before = vars(module), dict(vars(module))
        for statement in statements:
            tree, name = ast.Module([statement], []), getattr(statement, "name", "")
            _rewrite(tree, code.encode(), filename, _session.config)
            flags = getattr(names.get("annotations"), "compiler_flag", 0)
            exec(compile(tree, filename, "exec", flags, dont_inherit=True), names)
            if isinstance(old := before.get(name), type) and old.__module__ == module.__name__:
                names[name] = _merged(old, names[name], test)
        if scope:
            added = ModuleType("added")
            vars(added).update({name: each for name, each in names.items() if each is not before.get(name)})
            _session._fixturemanager.parsefactories(holder=added, node=scope)

    def _added(self, collector: Any, place: tuple[str, ...], code: str) -> list[Any]:
        """Adds a test to its module, and returns its items."""
        path, name, file = place[0], place[-1], collector.getparent(pytest.Module)
        self._execute(file.obj, path, code, self._new(path, code, name), file, name)
        if isinstance(collector, UnitTestCase):
            return [TestCaseFunction.from_parent(collector, name=name)]
        test = inspect.getattr_static(collector.obj, name)
        return list(collector.ihook.pytest_pycollect_makeitem(collector=collector, name=name, obj=test))

    def _failure(self, error: pytest.ExceptionInfo[BaseException]) -> tuple[bool, str]:
        """As `--tb=short`, with the task's own frames alone, and line numbers only in the program."""
        root = f"{self._root}/"
        frames = error.traceback.filter(
            lambda frame: not str(frame.path).removeprefix(root).startswith(("/", "<"))
        )
        frames = type(frames)([*frames[:1], *frames[1:][-_LAST_FRAMES:]])
        if frames and not isinstance(error.value, SyntaxError | RecursionError):
            text = str(error.getrepr(style="short", tbfilter=lambda _: frames, chain=False))
        else:
            text = "\n".join(f"E   {line}" for line in error.exconly().split("\n"))
        text = re.sub(r"(?m)^ +[~^]+\n|\n.*Use -v to get more diff", "", text.replace(root, ""))
        text = re.sub(rf"(?m)^(?!{re.escape(self._program)}:)(\S+\.py)(#\d+)?:\d+:", r"\1:", text)
        denial = f"\nThe sandbox denied it {self.denied}." if self.denied else ""
        return isinstance(error.value, AssertionError | pytest.fail.Exception), text + denial


def _merged(old: type, new: type, test: str) -> type:
    """The class that pytest has collected and set up, with the members that have come since."""
    for name, member in vars(new).items():
        if isinstance(member, type) and isinstance(vars(old).get(name), type):
            _merged(vars(old)[name], member, test)
        elif name == test or name not in vars(old):
            setattr(old, name, member)
            for cell in getattr(inspect.unwrap(member), "__closure__", None) or ():
                if cell.cell_contents is new:  # for `super()`
                    cell.cell_contents = old
    return old


def _counts(item: Any) -> bool:
    """Whether pytest would run it and expect it to pass."""
    flags = ("__unittest_skip__", "__unittest_expecting_failure__")
    is_flagged = any(getattr(owner, flag, False) for owner in (item.function, item.cls) for flag in flags)
    return not (is_flagged or evaluate_skip_marks(item) or evaluate_xfail_marks(item))


def _row(item: Any, mark: pytest.Mark) -> tuple[int | None, str]:
    """Which row of a `parametrize` the item has, and that row's source if it is a literal."""
    given = dict(zip(("argnames", "argvalues"), mark.args, strict=False)) | dict(mark.kwargs)
    names = given["argnames"]
    is_bare = isinstance(names, str) and "," not in names
    names = names.replace(",", " ").split() if isinstance(names, str) else names
    values = tuple(item.callspec.params[name] for name in names)

    def is_own(row: Any) -> bool:
        cells = row.values if type(row).__name__ == "ParameterSet" else [row] if is_bare else row
        return all(a is b for a, b in zip(cells, values, strict=False))

    index = next((i for i, row in enumerate(given["argvalues"]) if is_own(row)), None)
    row = values[0] if is_bare else values
    with contextlib.suppress(Exception):
        if ast.literal_eval(source := repr(row)) == row:
            return index, source
    return index, ""
