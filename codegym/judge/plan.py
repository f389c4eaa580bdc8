"""Decides where each of a problem's tests runs. It depends on the problem alone, never on the program."""

import ast
import importlib
import marshal
import operator
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from codegym.judge.errors import BrokenProblemError
from codegym.judge.plainness import Plainness
from codegym.judge.proxying import Proxying, is_data_type
from codegym.problems import CallTest, CodeTest, Problem, StdinTest, SuiteTest
from codegym.problems.literals import parse_literal
from codegym.problems.parsing import parse, try_parse
from codegym.problems.syntax import (
    AnyImport,
    Definition,
    bound_names,
    compared_call,
    free_names,
    is_literal,
    used_names,
)
from codegym.sandbox.outcome import Outcome
from codegym.sandbox.packages import unavailable

_OFTEN_STARRED = {
    *("bisect", "collections", "copy", "datetime", "decimal", "enum", "fractions", "functools"),
    *("heapq", "itertools", "math", "operator", "random", "statistics", "string", "typing"),
}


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


@dataclass(frozen=True)
class Item:
    """One of pytest's, which runs in the examiner's process against proxies."""

    test: SuiteTest


class ItemBeside(Item):
    """One that runs in the program's process."""


Step = Call | Asserted | Proxied | Beside | Item | StdinTest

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
    limits: list[float] = field(default_factory=list, compare=False)
    """Each test's seconds, once they have been derived from the reference solution."""

    @property
    def weak_tests(self) -> list[int]:
        return [number for number, step in enumerate(self.steps) if isinstance(step, Beside | ItemBeside)]


def make_plan(problem: Problem) -> Plan:
    if fault := unavailable(problem.packages) or (problem.suite and problem.suite.fault):
        raise BrokenProblemError(problem.id, fault)
    if not problem.tests:
        raise BrokenProblemError(problem.id, "it has no usable test")
    try:
        planner = _Planner(problem)
        steps = tuple(planner.step(test) for test in problem.tests)
    except (SyntaxError, ValueError) as error:
        raise BrokenProblemError(problem.id, f"a test cannot be read ({error})") from error
    return Plan(steps, tuple(sorted(planner.functions)), planner.portable_setup, planner.types)


def only_defines(source: str) -> bool:
    return all(isinstance(statement, Definition | AnyImport) for statement in parse(source).body)


def tuple_source(items: Iterable[str]) -> str:
    return "(" + "".join(f"{item}, " for item in items) + ")"


class _Planner:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self.functions = {problem.entry_point} if problem.entry_point else set()
        self._setup = parse(problem.setup)
        self._of_starter = bound_names(try_parse(problem.starter) or ast.Module([], []), top_level=True)
        starred = self._starred(self._setup)
        self._setup_needs_program = bool(_without_modules(free_names(self._setup)) - starred)
        self.portable_setup = "" if self._setup_needs_program else _with_imports(problem.setup, starred)
        imports = [each for each in self._setup.body if isinstance(each, AnyImport)]
        imported = starred.union(*map(bound_names, imports))
        types = [each for each in self._setup.body if is_data_type(each, imported)]
        self.types = "\n".join(map(ast.unparse, [*imports, *types])) if types else ""
        self._proxying = Proxying(problem, self._setup, types)
        self._plainness = problem.suite and Plainness(problem, problem.suite)

    def step(self, test: CallTest | CodeTest | StdinTest) -> Step:
        if isinstance(test, StdinTest):
            return test
        if isinstance(test, SuiteTest) and self._plainness:
            functions = self._plainness.functions(test)
            self.functions |= functions
            return Item(test) if functions else ItemBeside(test)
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
        known = bound_names(self._setup) | self._of_starter
        known |= self._starred(self._setup) | self._starred(tree)
        from_program = (_without_modules(free_names(tree)) - known) | {entry_point}
        if not self._setup_needs_program and self._proxying.carries(tree, from_program):
            self.functions |= from_program
            return Proxied(_with_imports(source, known | from_program))
        if comparison := compared_call(tree, entry_point):
            return Call(_arguments(comparison[0]), parse_literal(comparison[1]))
        return Beside(_with_imports(source, known | from_program))

    def _starred(self, tree: ast.Module) -> set[str]:
        """The names that `import *` defines, which would otherwise be taken for the program's."""
        names: set[str] = set()
        for statement in tree.body:
            match statement:
                case ast.ImportFrom(str(name), [ast.alias("*")]) if name in _OFTEN_STARRED:
                    module = importlib.import_module(name)
                    names.update(getattr(module, "__all__", None) or dir(module))
        return names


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


def _without_modules(names: set[str]) -> set[str]:
    return names - sys.stdlib_module_names


def _with_imports(source: str, defined: set[str] | None = None) -> str:
    """Tests often use a module that only the reference solution imports."""
    modules = (free_names(parse(source)) - (defined or set())) & sys.stdlib_module_names
    return "".join(f"import {name}\n" for name in sorted(modules)) + source
