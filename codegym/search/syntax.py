"""Small helpers for code that a model wrote, which may be anything."""

import ast
import warnings

# A model's `"\d"` is not the user's to fix. Filtered once, as `catch_warnings` is not thread-safe.
FILENAME = "<model reply>"
warnings.filterwarnings("ignore", module=FILENAME)


def parse(source: str) -> ast.Module | None:
    try:
        return ast.parse(source, FILENAME)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def names_used(node: ast.AST) -> set[str]:
    return {
        name.id for name in ast.walk(node) if isinstance(name, ast.Name) and isinstance(name.ctx, ast.Load)
    }


def names_bound(statement: ast.stmt) -> set[str]:
    """The module-level names that a top-level statement binds."""
    match statement:
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            return {name}
        case ast.Import(names=aliases) | ast.ImportFrom(names=aliases):
            return {alias.asname or alias.name.partition(".")[0] for alias in aliases}
    names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}
