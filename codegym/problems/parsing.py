"""Source to syntax tree, from any thread and with one kind of error."""

import ast
import threading
import warnings

# A model's `"\d"` is not the user's to fix. Filtered once, as `catch_warnings` is not thread-safe.
FILENAME = "<model reply>"
warnings.filterwarnings("ignore", module=FILENAME)

# Python 3.11 counts a tree's depth in one variable for all threads, and raises SystemError if two meet.
_building = threading.RLock()


def parse(source: str | bytes) -> ast.Module:
    """Raises SyntaxError for all that is not Python."""
    try:
        with _building:
            return ast.parse(source, FILENAME)
    except (ValueError, RecursionError, MemoryError) as error:
        raise SyntaxError(str(error) or "too deeply nested") from error


def parse_expression(source: str) -> ast.expr:
    match parse(source.strip()).body:
        case [ast.Expr(value)]:
            return value
    raise SyntaxError("not one expression")


def try_parse(source: str | bytes) -> ast.Module | None:
    try:
        return parse(source)
    except SyntaxError:
        return None


def parse_starter(source: str) -> ast.Module:
    """Of code that may end with a bare signature. Empty if it does not parse even so."""
    return try_parse(source) or try_parse(f"{source.rstrip()} pass") or ast.Module([], [])


def compiles(source: str) -> bool:
    """More than parsing: a `return` outside a function parses."""
    try:
        compile(source, FILENAME, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True
