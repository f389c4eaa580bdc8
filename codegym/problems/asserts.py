"""Turns test code into tests."""

import ast
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from codegym.problems.checks import pieces_of
from codegym.problems.imports import LIBRARIES, packages_in
from codegym.problems.limits import check_test_count
from codegym.problems.literals import parse_literal, to_source
from codegym.problems.mending import imported_calls
from codegym.problems.parsing import parse, parse_starter, try_parse
from codegym.problems.problem import CallTest, CodeTest, Problem, ProblemError, Test
from codegym.problems.syntax import (
    bound_names,
    compared_call,
    free_names,
    is_literal,
    literal_calls,
    used_names,
)

_NUMBERS = r"[-\d\s,.\[\]]*"
_NUMERIC_ASSERT = re.compile(rf"assert (\w+)\(({_NUMBERS})\) *== *({_NUMBERS})")
_TEST_START = re.compile(r"^[ \t]*(?:assert\b|self\.assert)", re.MULTILINE)
_LONG_CHARACTERS = 100_000


def parse_code(source: str, what: str) -> ast.Module:
    check_test_count(len(_TEST_START.findall(source)))  # Counted first, since parsing so many takes long.
    try:
        stripped = source.strip("\r\n") if "\n" in source.strip() else source.strip()
        return (len(source) > _LONG_CHARACTERS and _parse_numeric_assert(stripped)) or parse(stripped)
    except SyntaxError as error:
        raise ProblemError(f"{what} is not valid Python ({error.msg}): {source.strip()[:80]!r}") from None


def parse_tests(sources: list[str]) -> list[ast.Module]:
    check_test_count(len(sources))
    return [parse_code(source, f"test {number}") for number, source in enumerate(sources, 1)]


def _parse_numeric_assert(source: str) -> ast.Module | None:
    """Each list is one node here, where Python's parser takes a kilobyte for each item."""
    if not (found := _NUMERIC_ASSERT.fullmatch(source)):
        return None
    try:
        args, expected = json.loads(f"[{found[2]}]"), json.loads(found[3])
    except ValueError:
        return None
    call = ast.Call(ast.Name(found[1], ast.Load()), list(map(ast.Constant, args)), [])
    return ast.Module([ast.Assert(ast.Compare(call, [ast.Eq()], [ast.Constant(expected)]))], [])


def tests_from(
    tree: ast.Module, entry_point: str, setup: ast.Module | None = None, split: bool = False
) -> Iterator[CallTest | CodeTest]:
    """One test per piece of the code, leaving out those that any program would pass."""
    for piece in pieces_of(tree, entry_point, setup or ast.Module([], []), split):
        comparison = compared_call(piece, entry_point)
        if comparison and all(map(is_literal, comparison[0].args)):
            yield CallTest(tuple(map(ast.unparse, comparison[0].args)), ast.unparse(comparison[1]))
        elif not _is_constant(piece, entry_point):
            source = ast.unparse(piece)
            lacks_import = "pytest" in source and "pytest" in free_names(piece)
            yield CodeTest(f"import pytest\n{source}" if lacks_import else source)


def with_packages(problem: Problem) -> Problem:
    """Also offering those that its own code imports."""
    sources = [test.source for test in problem.tests if isinstance(test, CodeTest)]
    local: set[str] = {"solution"}
    if suite := problem.suite:
        sources += [data.decode() for _, data in suite.files]
        local.update(module.partition(".")[0] for module in suite.modules)
    sources += [problem.starter, problem.solution or "", problem.setup, problem.checker or ""]
    return replace(problem, packages=tuple(sorted({*problem.packages, *packages_in(sources, local)})))


def call_test(args: Iterable[object], expected: object) -> CallTest:
    return CallTest(tuple(map(to_source, args)), to_source(expected))


def example_calls(tests: Iterable[Test], function: str) -> Iterator[list[Any]]:
    """The arguments of the tests' calls, where they are literals."""
    for test in tests:
        if isinstance(test, CallTest):
            with suppress(ValueError):
                yield list(map(parse_literal, test.args))
        elif isinstance(test, CodeTest) and (tree := try_parse(test.source)):
            yield from literal_calls(tree, function)


def infer_entry_point(trees: Iterable[ast.Module], solution: str | None, setup: str = "") -> str:
    """The function that the tests call most, outermost first, of those that a program must define."""
    provided = bound_names(parse_code(setup, "the setup")) | LIBRARIES
    defined = {node.name for node in parse_starter(solution or "").body if isinstance(node, ast.FunctionDef)}
    counts: Counter[str] = Counter()
    for tree in trees:
        wanted = (free_names(tree) - provided) | (used_names(tree) & defined)
        wanted -= {node.name for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)}
        calls = (node.func for node in ast.walk(tree) if isinstance(node, ast.Call))
        called = [name.id for name in calls if isinstance(name, ast.Name) and name.id in wanted]
        counts.update((called or imported_calls(tree))[:1])
    if not counts:
        raise ProblemError('no test calls a function of the program; name it with "entry_point"')
    return counts.most_common(1)[0][0]


def _is_constant(tree: ast.Module, entry_point: str) -> bool:
    match tree.body:
        case [ast.Assert(ast.Compare(left, [ast.Eq()], [right]))] if ast.dump(left) == ast.dump(right):
            return True
        case [ast.Assert(ast.Call(ast.Name("callable"), [ast.Name()]))]:
            return True
    return entry_point not in used_names(tree) and not free_names(tree) - LIBRARIES
