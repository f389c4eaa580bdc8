"""Questions about test code that its syntax tree answers."""

import ast
import builtins
import warnings

from codegym.problems.literals import parse_literal

_BUILTINS = frozenset(vars(builtins))


def parse(source: str) -> ast.Module:
    """Raises SyntaxError for all that is not Python, and keeps quiet about escapes such as "\\d"."""
    try:
        if "\\" not in source:
            return ast.parse(source)
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (ValueError, RecursionError, MemoryError) as error:
        raise SyntaxError(str(error) or "too deeply nested") from error


def bound_names(tree: ast.AST, top_level: bool = False) -> set[str]:
    """The names that the code defines. `top_level` leaves out those local to its functions and classes."""
    match tree:
        case ast.Name(name, ast.Store()) | ast.arg(name):
            return {name}
        case ast.alias(name, alias):
            return {alias or name.partition(".")[0]}
    own = getattr(tree, "name", None)
    names = {own} if isinstance(own, str) else set()
    if not (top_level and isinstance(tree, ast.FunctionDef | ast.ClassDef)):
        for child in ast.iter_child_nodes(tree):
            names |= bound_names(child, top_level)
    return names


def used_names(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def free_names(tree: ast.AST) -> set[str]:
    """The names that the code uses but neither it nor Python defines."""
    return used_names(tree) - bound_names(tree) - _BUILTINS


def is_literal(node: ast.expr) -> bool:
    try:
        parse_literal(node)
    except ValueError:
        return False
    return True


def compared_call(tree: ast.Module, function: str) -> tuple[ast.Call, ast.expr] | None:
    """The call and the literal, if the code is `assert function(...) == literal` or its mirror image."""
    match tree.body:
        case [ast.Assert(ast.Compare(left, [ast.Eq()], [right]))]:
            for call, expected in ((left, right), (right, left)):
                match call:
                    case ast.Call(ast.Name(name), _, []) if name == function and is_literal(expected):
                        return call, expected
    return None
