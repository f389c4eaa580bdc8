"""Splits a run of statements, such as HumanEval's `check`, at each one that checks something."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from codegym.problems.mending import mend
from codegym.problems.parsing import parse
from codegym.problems.syntax import Definition, bound_names, free_names, is_main_guard, running, used_names

_CHECKING_NAME = re.compile(r"assert.*|raises|warns|fail|exit")


class _Earlier(NamedTuple):
    statement: ast.stmt
    is_check: bool
    bound: set[str]
    free: set[str]


def pieces_of(tree: ast.Module, entry_point: str, setup: ast.Module, split: bool = False) -> list[ast.Module]:
    """A piece per check in `check(candidate)`. Other code is one piece, or `split`."""
    match tree.body:
        case [ast.Assert(test)] if not isinstance(test, ast.Tuple):
            return [tree]
        case [ast.Expr(ast.Call(ast.Name("check"), [ast.Name(name)]))] if name == entry_point:
            return [tree] if "check" in bound_names(setup) else []  # Else it was split where it is defined.
    body = _as_run(mend(tree, entry_point).body, entry_point)
    if (checks := _split_check(body, entry_point, setup)) is not None:
        return checks
    return _split_statements(body, entry_point, setup) if split else [ast.Module(body, [])]


def take_setup(tree: ast.Module, entry_point: str) -> tuple[ast.Module, ast.Module]:
    """Parts what all of `check`'s tests share from the rest, and drops what calls it."""
    body = mend(tree, entry_point).body
    if not any(getattr(each, "name", None) == "check" and takes_program(each) for each in body):
        return ast.Module([], []), tree
    setup, rest = ast.Module([], []), ast.Module([], [])
    callers, of_program = {"check"}, {"check", "candidate", entry_point}
    for statement in body:
        used, bound = used_names(statement), bound_names(statement, top_level=True)
        if "check" not in bound and used & callers:
            callers |= bound
        elif of_program & (free_names(statement) | used & {entry_point}) or "check" in bound:
            rest.body.append(statement)
            of_program |= bound
        else:
            setup.body.append(statement)
    return setup, rest


def _as_run(body: list[ast.stmt], entry_point: str) -> list[ast.stmt]:
    """With any `if __name__` opened, and a call of each function that checks and that nothing calls."""
    body = [line for each in body for line in (getattr(each, "body", []) if is_main_guard(each) else [each])]
    used = {entry_point, *used_names(ast.Module(body, []))}
    idle = [f for f in body if isinstance(f, ast.FunctionDef) and f.name not in used and not f.args.args]
    return [*body, *(parse(f"{each.name}()").body[0] for each in idle if can_fail(each))]


def _split_check(body: list[ast.stmt], entry_point: str, setup: ast.Module) -> list[ast.Module] | None:
    """The pieces of a `check(candidate)` that nothing calls, if there is one."""
    used = used_names(ast.Module(body, []))
    checks = [f for f in body if isinstance(f, ast.FunctionDef) and takes_program(f) and f.name not in used]
    checks = [f for f in checks if f.args.args[0].arg == "candidate" or entry_point not in used_names(f)]
    if not checks:
        return None
    statements = [each for each in body if each not in checks]
    for check in checks:
        parameter = check.args.args[0].arg
        if len(check.args.args) > 1 or any(isinstance(node, ast.Return) for node in running(*check.body)):
            statements += [check, *parse(f"assert {check.name}({entry_point}) is not False").body]
            continue
        for node in ast.walk(check):
            if isinstance(node, ast.Name) and node.id == parameter:
                node.id = entry_point
        statements += check.body
    return _split_statements(statements, entry_point, setup)


def takes_program(statement: ast.stmt) -> bool:
    match statement:
        case ast.FunctionDef(
            name, ast.arguments(args=[ast.arg(parameter), *others], defaults=defaults), _, []
        ):
            return len(others) <= len(defaults) and (name == "check" or parameter == "candidate")
    return False


def _split_statements(body: list[ast.stmt], entry_point: str, setup: ast.Module) -> list[ast.Module]:
    """One piece per statement that checks something, with the earlier statements if it needs them."""
    names = _Names(entry_point, [*setup.body, *body])
    earlier: list[_Earlier] = []
    defined: set[str] = set()
    pieces = []
    for statement in body:
        if isinstance(statement, ast.Assert):
            statement.msg = None
        is_check = isinstance(statement, ast.Assert) or names.is_check(statement)
        if is_check:
            pieces.append(ast.Module([*_needed(statement, earlier, defined), statement], []))
        else:
            defined |= bound_names(statement)
        if not isinstance(statement, ast.Assert):
            earlier.append(_Earlier(statement, is_check, bound_names(statement, True), free_names(statement)))
            names.follow(statement, defined)
    return pieces


def can_fail(node: ast.AST) -> bool:
    return any(isinstance(each, ast.Assert | ast.Raise) for each in ast.walk(node)) or any(
        map(_CHECKING_NAME.fullmatch, _identifiers(node))
    )


def _needed(check: ast.stmt, earlier: list[_Earlier], defined: set[str]) -> list[ast.stmt]:
    """All that prepares, if any is used. An earlier check comes along only for a name that it defines."""
    if not earlier:
        return []
    missing = free_names(check)
    prepares = not defined.isdisjoint(used_names(check))
    needed = []
    for statement, is_check, bound, free in reversed(earlier):
        if not missing.isdisjoint(bound) or (prepares and not is_check):
            needed.append(statement)
            missing = (missing - bound if isinstance(statement, ast.Assign) else missing) | free
            prepares = prepares or not defined.isdisjoint(missing)
    return needed[::-1]


def _identifiers(node: ast.AST) -> Iterator[str]:
    for each in ast.walk(node):
        match each:
            case ast.Name(name) | ast.Attribute(_, name) | ast.alias(name):
                yield name


class _Names:
    """Which names lead to the program or hold its results, and which are helpers that can fail."""

    def __init__(self, entry_point: str, statements: list[ast.stmt]) -> None:
        self._of_program = {entry_point, "Solution"}
        self._checking: set[str] = set()
        self._entry_point = entry_point
        binders: list[ast.AST] = [each for each in statements if isinstance(each, Definition | ast.Assign)]
        binders += [alias for each in statements if isinstance(each, ast.ImportFrom) for alias in each.names]
        known = -1
        while known < (known := len(self._of_program) + len(self._checking)):  # Helpers call one another.
            for binder in binders:
                used, bound = used_names(binder), bound_names(binder, top_level=True)
                if used & self._checking or can_fail(binder):
                    self._checking |= bound
                if used & self._of_program and isinstance(binder, Definition):
                    self._of_program |= bound

    def follow(self, statement: ast.stmt, variables: set[str]) -> None:
        """What meets the program may hold a result, or have been changed by it."""
        used = used_names(statement)
        if used & self._of_program and not isinstance(statement, Definition):
            self._of_program |= bound_names(statement) | (used & variables)

    def is_check(self, statement: ast.stmt) -> bool:
        nodes = list(running(statement))
        if any(isinstance(node, ast.Assert) for node in nodes):
            return True
        return bool(used_names(statement) & self._of_program) and any(map(self._fails, nodes))

    def _fails(self, node: ast.AST) -> bool:
        if not isinstance(node, ast.Call):
            return isinstance(node, ast.Raise)
        callee = set(_identifiers(node.func)) - {self._entry_point}
        return bool(callee & self._checking) or any(map(_CHECKING_NAME.fullmatch, callee))
