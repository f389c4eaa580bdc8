"""Questions about the code of tests and models that its syntax tree answers."""

import ast
import builtins
from collections.abc import Iterator
from typing import Any

from codegym.problems.literals import parse_literal
from codegym.problems.parsing import parse_starter

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
AnyImport = ast.Import | ast.ImportFrom

BUILTINS = frozenset(vars(builtins))


def bound_names(tree: ast.AST, top_level: bool = False) -> set[str]:
    """The names that the code defines. `top_level` leaves out those local to its functions and classes."""
    match tree:
        case ast.Name(name, ast.Store()) | ast.arg(name):
            return {name}
        case ast.alias(name, alias):
            return {alias or name.partition(".")[0]}
    own = getattr(tree, "name", None)
    names = {own} if isinstance(own, str) else set()
    if not (top_level and isinstance(tree, Definition)):
        for child in ast.iter_child_nodes(tree):
            names |= bound_names(child, top_level)
    return names


def public_names(source: str) -> list[str]:
    """Those that a module defines, without its imports."""
    own = (
        each
        for each in parse_starter(source).body
        if isinstance(each, Definition | ast.Assign | ast.AnnAssign)
    )
    return [name for each in own for name in sorted(bound_names(each, top_level=True)) if name[0] != "_"]


def used_names(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def loaded_names(tree: ast.AST) -> set[str]:
    """The names that the code reads."""
    names = (node for node in ast.walk(tree) if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Load)}


def free_names(tree: ast.AST) -> set[str]:
    """The names that the code uses but neither it nor Python defines."""
    return used_names(tree) - bound_names(tree) - BUILTINS


def spelling(node: ast.AST) -> str:
    """Of a name such as `a.b.c`, and else empty."""
    if isinstance(node, ast.Attribute):
        return (holder := spelling(node.value)) and f"{holder}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def running(*nodes: ast.AST) -> Iterator[ast.AST]:
    """Like `ast.walk`, without what functions and classes only define."""
    pending = list(nodes)
    while pending:
        if not isinstance(node := pending.pop(), Definition | ast.Lambda):
            yield node
            pending += ast.iter_child_nodes(node)


def is_main_guard(node: ast.AST) -> bool:
    return isinstance(node, ast.If) and "__name__" in used_names(node.test)


def is_literal(node: ast.expr) -> bool:
    try:
        parse_literal(node)
    except ValueError:
        return False
    return True


def literal_calls(tree: ast.AST, function: str) -> Iterator[list[Any]]:
    """The arguments of each call of the function that gives literals alone, by position."""
    for node in ast.walk(tree):
        match node:
            case ast.Call(ast.Name(name), args, []) if name == function and all(map(is_literal, args)):
                yield list(map(parse_literal, args))


def compared_call(tree: ast.Module, function: str) -> tuple[ast.Call, ast.expr] | None:
    """The call and the literal, if the code is `assert function(...) == literal` or its mirror image."""
    match tree.body:
        case [ast.Assert(ast.Compare(left, [ast.Eq()], [right]))]:
            for call, expected in ((left, right), (right, left)):
                match call:
                    case ast.Call(ast.Name(name), _, []) if name == function and is_literal(expected):
                        return call, expected
    return None


def find_function(module: ast.Module, name: str) -> ast.FunctionDef | None:
    """The last function or method of that name."""
    members = [each for s in module.body for each in (s.body if isinstance(s, ast.ClassDef) else [s])]
    return next(
        (each for each in reversed(members) if isinstance(each, ast.FunctionDef) and each.name == name), None
    )
