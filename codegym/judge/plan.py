"""Decides where each of a problem's tests runs. It depends on the problem alone, never on the program."""

import ast
import importlib
import marshal
import operator
import sys
from collections import Counter, OrderedDict, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from functools import partial
from typing import Any

from codegym.judge.errors import BrokenProblemError
from codegym.judge.outcome import Outcome
from codegym.judge.version import JUDGE_VERSION
from codegym.problems import CallTest, CodeTest, Problem, StdinTest
from codegym.problems.literals import parse_literal
from codegym.problems.parsing import parse
from codegym.problems.syntax import bound_names, compared_call, free_names, is_literal, used_names

_PLAIN_ATTRIBUTES = {name for kind in (str, bytes, int, float, list, dict, set) for name in dir(kind)}
_DATA_ATTRIBUTES = {
    *_PLAIN_ATTRIBUTES,
    *(
        name
        for kind in (datetime, timedelta, Decimal, Fraction, deque, Counter, OrderedDict)
        for name in dir(kind)
    ),
    *("_asdict", "_fields", "tolist", "shape", "dtype", "ndim", "all", "any", "sum", "mean"),
}
_OFTEN_STARRED = {
    *("bisect", "collections", "copy", "datetime", "decimal", "enum", "fractions", "functools"),
    *("heapq", "itertools", "math", "operator", "random", "statistics", "string", "typing"),
}
_SLOW_IMPORTS = {
    "numpy": ("numpy", "numpy.testing"),
    "pytest": ("pytest",),
    "unittest": ("unittest",),
    "statistics": ("statistics", "datetime"),  # As the preludes of benchmarks have them.
}
_SURROUNDINGS = {
    *("open", "write_text", "write_bytes", "read_text", "read_bytes", "tempfile", "environ"),
    *(
        "stdin",
        "stdout",
        "stderr",
        "redirect_stdout",
        "redirect_stderr",
        "catch_warnings",
        "warns",
        "assertWarns",
    ),
    *("patch", "Mock", "MagicMock", "MonkeyPatch", "assertLogs", "asyncio"),
    *("getsource", "signature", "isgeneratorfunction", "iscoroutinefunction"),
}
"""Signs that a test sets or watches more of the program than its arguments and results."""


@dataclass(frozen=True)
class Call:
    """The program gets the arguments, and its result is compared outside."""

    arguments: str | bytes
    """A marshalled tuple, or the source of one if it needs the program's own names."""
    expected: Any
    passed: dict[bytes, Outcome] = field(default_factory=dict, compare=False)
    """The first reply that passed. Most programs give the same, which saves reading it."""


@dataclass(frozen=True)
class Asserted:
    """Such as `assert not f(3 * 5)`: simple enough to check outside, which saves the examiner's process."""

    arguments: str
    holds: Callable[[Any], bool]


@dataclass(frozen=True)
class Proxied:
    """Test code that runs in the examiner's process, against proxies of the program's functions."""

    source: str


@dataclass(frozen=True)
class Beside:
    """Test code that needs the program's own objects. It runs in the program's process, which could lie."""

    source: str


Step = Call | Asserted | Proxied | Beside | StdinTest

FROM_SOLUTION = object()
"""Stands for an expected value until the reference solution has supplied it."""


@dataclass(frozen=True)
class Plan:
    steps: tuple[Step, ...]
    functions: tuple[str, ...] = ()
    """The program's functions that proxied tests call."""
    setup: str = ""
    """The problem's setup, if it can run apart from the program."""
    types: str = ""
    """The part of that setup which the program needs too: its named tuples and enums."""


def make_plan(problem: Problem, version: int = JUDGE_VERSION) -> Plan:
    if not problem.tests:
        raise BrokenProblemError(problem.id, "it has no usable test")
    try:
        planner = _Planner(problem, version)
        steps = tuple(planner.step(test) for test in problem.tests)
    except (SyntaxError, ValueError) as error:
        raise BrokenProblemError(problem.id, f"a test cannot be read ({error})") from error
    return Plan(steps, tuple(sorted(planner.functions)), planner.portable_setup, planner.types)


def weak_tests(problem: Problem) -> list[int]:
    """The positions of the tests that run beside the program, and so trust it."""
    if not any(isinstance(test, CodeTest) for test in problem.tests):
        return []
    return [i for i, step in enumerate(make_plan(problem).steps) if isinstance(step, Beside)]


def slow_imports(program: str, problem: Problem | None = None) -> tuple[str, ...]:
    """The modules that are likely to be needed, and that take far longer to import than a program to run."""
    code = ""
    if problem:
        sources = (test.source for test in problem.tests if isinstance(test, CodeTest))
        code = f"{problem.prelude}{problem.setup}{problem.checker}{''.join(sources)}"
    code += "numpy" * ("numpy" in program)
    return tuple(module for word, modules in _SLOW_IMPORTS.items() if word in code for module in modules)


def only_defines(source: str) -> bool:
    definitions = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.Import | ast.ImportFrom
    return all(isinstance(statement, definitions) for statement in parse(source).body)


def tuple_source(items: Iterable[str]) -> str:
    return "(" + "".join(f"{item}, " for item in items) + ")"


class _Planner:
    def __init__(self, problem: Problem, version: int) -> None:
        self._problem, self._version = problem, version
        self.functions = {problem.entry_point} if problem.entry_point else set()
        self._setup = parse(problem.setup)
        starred = self._starred(self._setup)
        self._setup_needs_program = bool(_without_modules(free_names(self._setup)) - starred)
        self.portable_setup = "" if self._setup_needs_program else _with_imports(problem.setup, starred)
        imports = [each for each in self._setup.body if isinstance(each, ast.Import | ast.ImportFrom)]
        imported = starred.union(*map(bound_names, imports))
        self._types = [each for each in self._setup.body if version > 1 and _is_data_type(each, imported)]
        self.types = "\n".join(map(ast.unparse, [*imports, *self._types])) if self._types else ""

    def step(self, test: CallTest | CodeTest | StdinTest) -> Step:
        if isinstance(test, StdinTest):
            return test
        if self._problem.entry_point is None:
            raise ValueError("the problem has no entry point")
        if isinstance(test, CodeTest):
            return self._code_step(test.source, self._problem.entry_point)
        expected = FROM_SOLUTION if test.expected is None else parse_literal(test.expected)
        return Call(marshal.dumps(tuple(map(parse_literal, test.args))), expected)

    def _code_step(self, source: str, entry_point: str) -> Step:
        tree = parse(source)
        if simple := _simple_assertion(tree, entry_point):
            return simple
        known = bound_names(self._setup) | _starter_names(self._problem.starter)
        known |= self._starred(self._setup) | self._starred(tree)
        from_program = (_without_modules(free_names(tree)) - known) | {entry_point}
        if not self._setup_needs_program and self._can_be_proxied(tree, from_program):
            self.functions |= from_program
            return Proxied(_with_imports(source, known | from_program))
        if comparison := compared_call(tree, entry_point):
            return Call(_arguments(comparison[0]), parse_literal(comparison[1]))
        return Beside(_with_imports(source, known | from_program))

    def _starred(self, tree: ast.Module) -> set[str]:
        """The names that `import *` defines, which would otherwise be taken for the program's."""
        names: set[str] = set()
        for statement in tree.body if self._version > 1 else ():
            match statement:
                case ast.ImportFrom(str(name), [ast.alias("*")]) if name in _OFTEN_STARRED:
                    module = importlib.import_module(name)
                    names.update(getattr(module, "__all__", None) or dir(module))
        return names

    def _can_be_proxied(self, tree: ast.Module, from_program: set[str]) -> bool:
        """Only data crosses between processes, and no class that the program or the test defines."""
        nodes = [*ast.walk(tree), *ast.walk(self._setup)]
        classes = [node for node in nodes if isinstance(node, ast.ClassDef) and node not in self._types]
        is_first = self._version == 1
        if not is_first and _looks_past_calls(nodes, from_program):
            return False
        if (
            any(name[0].isupper() for name in from_program - {self._problem.entry_point})
            or _uses_results_as_objects(
                tree, from_program, _PLAIN_ATTRIBUTES if is_first else _DATA_ATTRIBUTES
            )
            or any(is_first or not _holds_tests(node) for node in classes)
            or any(f"class {name}" in self._problem.starter for name in free_names(tree))
        ):
            return False
        functions = from_program | {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
        calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
        called = {id(call.func) for call in calls}

        def is_code(node: ast.AST) -> bool:
            is_function = isinstance(node, ast.Name) and node.id in functions and id(node) not in called
            return is_function or isinstance(
                node, (ast.Lambda | ast.GeneratorExp) if is_first else ast.Lambda
            )

        into_program = [call for call in calls if _callee(call) in from_program]
        return not any(is_code(node) for call in into_program for node in ast.walk(call))


def _is_data_type(node: ast.stmt, imported: set[str]) -> bool:
    """A named tuple or an enum that needs no more of the setup than its imports."""
    return (
        isinstance(node, ast.ClassDef)
        and any(ast.unparse(base).endswith(("NamedTuple", "Enum")) for base in node.bases)
        and free_names(node) <= imported
    )


def _holds_tests(node: ast.ClassDef) -> bool:
    has_tests = any(getattr(member, "name", "").startswith("test") for member in node.body)
    return has_tests or any("Test" in name for name in (node.name, *map(ast.unparse, node.bases)))


def _looks_past_calls(nodes: list[ast.AST], functions: set[str]) -> bool:
    for node in nodes:
        match node:
            case ast.Attribute(ast.Name(name)) if name in functions:
                return True
            case ast.Name(name) | ast.Attribute(_, name) if name in _SURROUNDINGS - functions:
                return True
            case ast.Return(made) | ast.Yield(made) | ast.Assign([ast.Attribute()], made) if made:
                if _callee(made) in functions and _callee(made)[0].isupper():  # A fixture makes an object.
                    return True
    return False


def _uses_results_as_objects(tree: ast.Module, functions: set[str], attributes: set[str]) -> bool:
    """Whether the test calls what a function returns, or wants more of it than these attributes of data."""
    made_by = {
        target.id: _callee(node.value)
        for node in ast.walk(tree)
        if isinstance(node, ast.Assign)
        for target in node.targets
        if isinstance(target, ast.Name)
    }

    def maker(node: ast.expr) -> str:
        return made_by.get(node.id, "") if isinstance(node, ast.Name) else _callee(node)

    for node in ast.walk(tree):
        match node:
            case ast.Call(value) if maker(value) in functions:
                return True
            case ast.Attribute(value, attribute) if maker(value) in functions:
                if maker(value)[0].isupper() or attribute not in attributes:
                    return True
    return False


def _callee(node: ast.expr) -> str:
    return node.func.id if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) else ""


def _simple_assertion(tree: ast.Module, entry_point: str) -> Asserted | None:
    holds: Callable[[Any], bool]
    match tree.body:
        case [ast.Assert(ast.Compare(call, [ast.Is()], [ast.Constant(True | False | None as value)]))]:
            holds = partial(operator.is_, value)
        case [ast.Assert(ast.Compare(call, [ast.Eq()], [expected]))] if is_literal(expected):
            holds = partial(operator.eq, parse_literal(expected))
        case [ast.Assert(ast.UnaryOp(ast.Not(), call))]:
            holds = operator.not_
        case [ast.Assert(call)]:
            holds = bool
        case _:
            return None
    match call:
        case ast.Call(ast.Name(name), args, []) if name == entry_point and not any(map(used_names, args)):
            return Asserted(_arguments(call), holds)
    return None


def _arguments(call: ast.Call) -> str:
    return tuple_source(map(ast.unparse, call.args))


def _starter_names(starter: str) -> set[str]:
    try:
        return bound_names(parse(starter), top_level=True)
    except SyntaxError:
        return set()


def _without_modules(names: set[str]) -> set[str]:
    return names - sys.stdlib_module_names


def _with_imports(source: str, defined: set[str] | None = None) -> str:
    """Tests often use a module that only the reference solution imports."""
    modules = (free_names(parse(source)) - (defined or set())) & sys.stdlib_module_names
    return "".join(f"import {name}\n" for name in sorted(modules)) + source
