"""Finds the tests that pytest and unittest would, and takes them out of the code around them."""

import ast
import copy
import re
from collections.abc import Iterator

from codegym.problems.problem import ProblemError
from codegym.problems.suites.calling import MODULE_HOOKS, Case, fixtures_in
from codegym.problems.suites.checks import Definition, Function, can_fail, running, takes_program
from codegym.problems.suites.support import Support
from codegym.problems.syntax import bound_names, used_names

_TEST_CLASS = re.compile(r"Test.*|.*Tests?")
_RUNNER = re.compile(r"^main\(|\b(unittest|pytest)\.main\(|\b(TextTestRunner|TestLoader|TestSuite)\(")


def collect(body: list[ast.stmt], entry_point: str) -> tuple[list[ast.Module], list[ast.stmt]]:
    """A piece per test, and the statements that are left, with any `if __name__` opened."""
    _check_none_is_buried(body)
    cases = _cases(body, entry_point)
    if not cases:
        return [], _unguarded(body)
    names = {(case.classes[0] if case.classes else case.function).name for case in cases}
    rest = list(_without_runners(body, names))
    shared = [each for each in rest if not (_is_main_guard(each) or _asserts(each))]
    support = Support(_without_tests(shared, {case.function for case in cases}))
    pieces = [piece for case in cases for piece in support.pieces(case)]
    return pieces, _unguarded([each for each in rest if getattr(each, "name", None) not in names])


def _check_none_is_buried(body: list[ast.stmt]) -> None:
    """Only running the file would tell whether a test inside an `if` or a `try` exists."""
    for block in running(*body):
        for node in ast.iter_child_nodes(block):
            name = node.name if isinstance(node, Definition) else ""
            if name.lower().startswith("test") and name not in used_names(ast.Module(body, [])):
                raise ProblemError(f"{name} is defined inside a block; move it to the top level")


def _is_main_guard(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and "__name__" in used_names(statement.test)


def _unguarded(body: list[ast.stmt]) -> list[ast.stmt]:
    return [
        line
        for each in body
        for line in (each.body if isinstance(each, ast.If) and _is_main_guard(each) else [each])
    ]


def _cases(body: list[ast.stmt], entry_point: str) -> list[Case]:
    defined = {each.name: each for each in body if isinstance(each, Definition)}
    helpers = {entry_point, *_called_by_hand(body), *fixtures_in(body), *MODULE_HOOKS}
    functions = [each for each in defined.values() if isinstance(each, Function) and each.name not in helpers]
    cases = [Case(each) for each in functions if each.name.startswith("test") and not takes_program(each)]
    for each in defined.values():
        if isinstance(each, ast.ClassDef):
            cases += _methods(each, defined)
    if functions and not cases:
        used = used_names(ast.Module(body, []))
        cases = [Case(f) for f in functions if f.name not in used and not f.args.args and can_fail(f)]
    return sorted(cases, key=lambda case: (case.classes[0] if case.classes else case.function).lineno)


def _called_by_hand(body: list[ast.stmt]) -> Iterator[str]:
    """Functions that are given arguments, or that run with no runner and nothing to catch their failure."""
    at_once = set(
        running(*(each for each in body if not (_is_main_guard(each) or isinstance(each, ast.Try))))
    )
    for node in ast.walk(ast.Module(body, [])):
        match node:
            case ast.Call(ast.Name(name), args, keywords) if args or keywords or node in at_once:
                yield name


def _methods(node: ast.ClassDef, defined: dict[str, Definition]) -> list[Case]:
    classes = [node]
    for each in classes:
        bases = (defined.get(ast.unparse(base)) for base in each.bases)
        classes += [base for base in bases if isinstance(base, ast.ClassDef) and base not in classes]
    if not (Case.is_unittest(classes) or _TEST_CLASS.fullmatch(node.name)):
        return []
    members = {m.name: m for each in reversed(classes) for m in each.body if isinstance(m, Definition)}
    if any(isinstance(member, ast.ClassDef) and name.startswith("Test") for name, member in members.items()):
        raise ProblemError(f"{node.name} holds another class of tests; move that to the top level")
    return [
        Case(member, classes)
        for name, member in members.items()
        if isinstance(member, Function) and name.startswith(("test", "runTest")) and not fixtures_in([member])
    ]


def _without_runners(body: list[ast.stmt], tests: set[str]) -> Iterator[ast.stmt]:
    """A runner reports failures and goes on, so it would pass any program."""
    running_tests = set(tests)
    for statement in body:
        runs_tests = not running_tests.isdisjoint(used_names(statement))
        if isinstance(statement, Definition):
            running_tests |= {statement.name} if runs_tests else set()
        elif runs_tests or _RUNNER.search(ast.unparse(statement)):
            running_tests |= bound_names(statement)
            continue
        yield statement


def _asserts(statement: ast.stmt) -> bool:
    return any(isinstance(node, ast.Assert) for node in running(statement))


def _without_tests(body: list[ast.stmt], tests: set[Function]) -> list[ast.stmt]:
    """Unless other code calls them. A model may be shown one test while the others are held out."""
    mentioned = {getattr(node, "id", getattr(node, "attr", "")) for node in ast.walk(ast.Module(body, []))}
    unwanted = {test for test in tests if test.name not in mentioned}
    kept = [copy.copy(each) for each in body if each not in unwanted]
    for each in kept:
        if isinstance(each, ast.ClassDef):
            each.body = [member for member in each.body if member not in unwanted]
    return kept
