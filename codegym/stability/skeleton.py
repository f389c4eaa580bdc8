"""A function's syntax tree with names, literal values, imports and docstrings erased."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from codegym.problems.parsing import try_parse


class Bone(NamedTuple):
    """One node of a skeleton, and one line of it in print."""

    depth: int
    kind: str


Skeleton = tuple[Bone, ...]
"""In preorder. It is flat, so that no depth of nesting meets the recursion limit."""


def skeletons(program: str) -> list[Skeleton]:
    """One per function or method, or one for a script that has none. Empty if no code parses."""
    module = try_parse(program)
    if module is None or not module.body:
        return []
    functions: list[ast.AST] = [
        node for node in ast.walk(module) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    ]
    return [tuple(_bones(root)) for root in functions or [module]]


def _bones(root: ast.AST) -> Iterator[Bone]:
    waiting = [(0, root)]
    while waiting:
        depth, node = waiting.pop()
        yield Bone(depth, type(node).__name__)
        kept = [child for child in ast.iter_child_nodes(node) if not _is_erased(child, node)]
        waiting += [(depth + 1, child) for child in reversed(kept)]


def _is_erased(node: ast.AST, parent: ast.AST) -> bool:
    match node:
        case ast.Import() | ast.ImportFrom() | ast.expr_context() | ast.Expr(ast.Constant(str())):
            return True
        case ast.Constant():  # Python versions cut an f-string's text into different pieces.
            return isinstance(parent, ast.JoinedStr)
    return False
