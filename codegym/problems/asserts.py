"""Turns test code into tests."""

import ast
import sys
from collections import Counter
from collections.abc import Iterable, Iterator

from codegym.problems.literals import to_source
from codegym.problems.problem import CallTest, CodeTest, ProblemError
from codegym.problems.syntax import bound_names, compared_call, free_names, is_literal, parse, used_names


def parse_code(source: str, what: str) -> ast.Module:
    try:
        return parse(source.strip("\r\n") if "\n" in source.strip() else source.strip())
    except SyntaxError as error:
        raise ProblemError(f"{what} is not valid Python ({error.msg}): {source.strip()[:80]!r}") from None


def tests_from(trees: Iterable[ast.Module], entry_point: str) -> Iterator[CallTest | CodeTest]:
    """One test per piece of code, leaving out those that any program would pass."""
    for tree in trees:
        comparison = compared_call(tree, entry_point)
        if comparison and all(map(is_literal, comparison[0].args)):
            yield CallTest(tuple(map(ast.unparse, comparison[0].args)), ast.unparse(comparison[1]))
        elif not _is_constant(tree, entry_point):
            yield CodeTest(ast.unparse(tree))


def call_test(args: Iterable[object], expected: object) -> CallTest:
    return CallTest(tuple(map(to_source, args)), to_source(expected))


def split_statements(body: Iterable[ast.stmt]) -> Iterator[ast.Module]:
    """One piece per statement that asserts something, with the earlier statements if it needs them."""
    preamble: list[ast.stmt] = []
    defined: set[str] = set()
    for statement in body:
        if isinstance(statement, ast.Assert):
            statement.msg = None
        elif not any(isinstance(node, ast.Assert) for node in ast.walk(statement)):
            preamble.append(statement)
            defined |= bound_names(statement)
            continue
        needed = preamble if defined and defined & used_names(statement) else []
        yield ast.Module([*needed, statement], [])


def infer_entry_point(trees: Iterable[ast.Module], solution: str | None, setup: str = "") -> str:
    """The function that the tests call most, outermost first, of those that a program must define."""
    provided = bound_names(parse_code(setup, "the setup")) | sys.stdlib_module_names
    defined = _top_level_names(solution or "")
    counts: Counter[str] = Counter()
    for tree in trees:
        wanted = (free_names(tree) - provided) | (used_names(tree) & defined)
        calls = (node.func for node in ast.walk(tree) if isinstance(node, ast.Call))
        called = [name.id for name in calls if isinstance(name, ast.Name) and name.id in wanted]
        counts.update(called[:1])
    if not counts:
        raise ProblemError('no test calls a function of the program; name it with "entry_point"')
    return counts.most_common(1)[0][0]


def _top_level_names(solution: str) -> set[str]:
    try:
        return {node.name for node in parse(solution).body if isinstance(node, ast.FunctionDef)}
    except SyntaxError:
        return set()


def _is_constant(tree: ast.Module, entry_point: str) -> bool:
    match tree.body:
        case [ast.Assert(ast.Compare(left, [ast.Eq()], [right]))] if ast.dump(left) == ast.dump(right):
            return True
    return entry_point not in used_names(tree) and not free_names(tree) - sys.stdlib_module_names
