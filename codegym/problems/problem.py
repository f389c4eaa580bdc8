"""A programming problem and its kinds of test."""

import ast
import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from codegym.errors import CodegymError
from codegym.problems.parsing import try_parse
from codegym.problems.preludes import imports_name

NAMED_CHECKERS = ("tokens", "codecontests", "livecodebench", "json", "apps")


class ProblemError(CodegymError):
    """A problem, or a file of problems or samples, cannot be read."""


@dataclass(frozen=True)
class CallTest:
    """Calls the entry point with literal arguments. Values are kept as Python source."""

    args: tuple[str, ...]
    expected: str | None
    """None stands for whatever the problem's reference solution returns."""


@dataclass(frozen=True)
class CodeTest:
    """Test code that is more than `assert f(literals) == literal`. It passes if it raises nothing."""

    source: str


@dataclass(frozen=True)
class SuiteTest(CodeTest):
    """One pytest item. Its `source` is the test with all that it uses, and nothing of another."""

    name: str
    """As pytest names it: `test_stack.py::TestPush::test_twice[3]`."""
    place: tuple[str, ...] = ()
    """Its file, its classes and its function."""
    code: str = ""
    """The part of the source that is of its own file. Empty for a test that importing the file makes."""
    position: int = 0
    """Among the items that this code gives."""
    files: tuple[str, ...] = ()
    """The helpers and data that it needs."""
    inputs: tuple[str, ...] = ()
    """The data that it names, and so may hand to the program."""
    support: tuple[tuple[str, str], ...] = ()
    """What it needs of each conftest.py or helper, beyond what all tests share."""


@dataclass(frozen=True)
class Suite:
    """The folder in which a problem's pytest files run."""

    program: str
    """The path of the module that a model writes."""
    files: tuple[tuple[str, bytes], ...] = field(repr=False)
    """All others. Once tests are collected, the tests' own hold only what all tests share."""
    test_files: tuple[str, ...]
    modules: tuple[str, ...]
    """What the tests call the program."""
    shares_names: bool = False
    """Whether program and tests have one namespace, as if they were one file."""
    given: tuple[str, ...] = ()
    """The files that the program always has."""
    shared: tuple[str, ...] = ()
    """Those that come with the first test that runs beside it."""
    fault: str = ""
    """Why it has no tests, if it has none."""

    def trees(self) -> dict[str, ast.Module]:
        """Of its Python files. One that does not parse is empty."""
        code = ((name, data) for name, data in self.files if name.endswith(".py"))
        return {name: try_parse(data) or ast.Module([], []) for name, data in code}

    def module_source(self, program: str, prelude: str) -> bytes:
        if prelude:
            program = f"{prelude}\nexec(compile({program!r}, {self.program!r}, 'exec'))"
        return program.encode(errors="backslashreplace")


@dataclass(frozen=True)
class StdinTest:
    """Feeds a program's standard input and compares what it prints."""

    input: str
    output: str


Test = CallTest | CodeTest | StdinTest
Probe = tuple[str, ...] | str
"""An input with no expected answer: the source of each argument, or a program's standard input."""


@dataclass(frozen=True)
class Problem:
    """A task for the model. Its tests are distinct, and those that the statement shows come first."""

    id: str
    description: str
    """Empty where the starter's docstring or the examples alone state the task."""
    tests: tuple[Test, ...]
    entry_point: str | None = None
    """The function under test; None for a program that reads standard input, and for a whole module."""
    starter: str = ""
    """Code that a solution begins with, such as HumanEval's signature and docstring."""
    solution: str | None = None
    """A whole reference program."""
    setup: str = ""
    """Code that the tests need."""
    public: int = 0
    """How many leading tests are always visible."""
    hidden: int = 0
    """How many trailing tests are always held out."""
    split: str | None = None
    difficulty: str | None = None
    time_limit: float | None = None
    """CPU seconds for one test; None takes the judge's default."""
    tolerance: float | None = None
    """How far, absolutely or relatively, a result may be from an expected float."""
    checker: str | None = None
    """One of NAMED_CHECKERS, or code that defines `check(given, expected, actual)`."""
    prelude: str = ""
    """Imports that the benchmark's own harness makes before any program."""
    probes: tuple[Probe, ...] = ()
    """Inputs on which programs are compared. Where there are none, they are made from the visible tests."""
    wraps_scripts: bool = False
    """Whether that harness runs a script inside a function, so that it may `return`."""
    packages: tuple[str, ...] = ()
    """What programs and tests may import besides the standard library and NumPy."""
    interface: tuple[str, ...] = ()
    """The names that the stub defines and that test files import from the program."""
    suite: Suite | None = None
    """Where some tests are pytest's."""
    features: Mapping[str, float | str] = field(default_factory=dict, hash=False)
    """What is known of it before any call. Its `difficulty` is one."""

    def __post_init__(self) -> None:
        if self.difficulty:
            object.__setattr__(self, "features", {"difficulty": self.difficulty, **self.features})

    @property
    def module(self) -> str | None:
        """The program's file, where tests may use more of the program than its entry point."""
        if self.suite:
            return None if self.suite.shares_names else self.suite.program
        return "solution.py" if self.interface else None

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all that affects outcomes. Unset fields are left out, so new ones strand no tape."""
        has_code = any(isinstance(test, CodeTest) for test in self.tests)
        needs_solution = any(isinstance(test, CallTest) and test.expected is None for test in self.tests)
        fields = {
            "tests": [vars(test) for test in self.tests],
            "entry_point": self.entry_point,
            "setup": self.setup,
            "prelude": self.prelude,
            "wraps_scripts": self.wraps_scripts or None,
            "starter": self.starter if has_code else None,  # Test code may call its helpers.
            "solution": self.solution if needs_solution else None,
            "time_limit": self.time_limit and float(self.time_limit),
            "tolerance": self.tolerance and float(self.tolerance),
            "checker": self.checker,
            "packages": self.packages or None,
            "suite": self.suite and repr([vars(self.suite), self.solution]),
            "shadowed": imports_name(self.prelude, self.entry_point) or None,
        }
        given = {name: value for name, value in fields.items() if value not in (None, "")}
        return hashlib.sha256(json.dumps(given, sort_keys=True).encode()).hexdigest()[:32]

    def showing(self, count: int) -> "Problem":
        """All that an agent may know of it, when so many leading tests are visible."""
        suite = self.suite and replace(self.suite, files=(), test_files=(), given=(), shared=())
        tests = (replace(t, support=()) if isinstance(t, SuiteTest) else t for t in self.tests[:count])
        return replace(self, tests=tuple(tests), hidden=0, solution=None, suite=suite)

    def shown_count(self, visible: float | str) -> int:
        """Like `visible_count`, but 0 shows no test, and "public" shows the statement's examples alone."""
        if isinstance(visible, str):
            return self.public
        return self.visible_count(visible) if visible else 0

    def visible_count(self, share: float) -> int:
        """How many leading tests an agent sees. A share below 1 holds at least one out where it can."""
        showable = len(self.tests) - self.hidden
        count = math.ceil(round(share * showable, 9))
        if share < 1 and not self.hidden:
            count = min(count, showable - 1)
        count = max(count, self.public, 1)
        # Items that differ only in a parameter which their source holds give each other away.
        while self.suite and count < showable and _have_one_source(*self.tests[count - 1 : count + 1]):
            count += 1
        return count


def _have_one_source(first: Test, second: Test) -> bool:
    return isinstance(first, SuiteTest) and isinstance(second, SuiteTest) and first.source == second.source
