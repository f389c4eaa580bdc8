"""Plain values to Python source and back, without running anything."""

import ast
import contextlib
import json
import math
import re
import sys
from typing import Any

from codegym.problems.parsing import parse_expression

MAX_DIGITS = 100_000

# Python refuses to read or print integers of more than 4,300 digits, and tests hold longer ones.
if 0 < sys.get_int_max_str_digits() < MAX_DIGITS:
    sys.set_int_max_str_digits(MAX_DIGITS)

_NOT_LIKE_JSON = re.compile(r'["\\]|true|false|null|NaN|Infinity')
_CONSTRUCTORS = {"float": float, "complex": complex, "set": set, "frozenset": frozenset}


def to_source(value: Any) -> str:
    """Like `repr`, but sets are sorted, and infinities, NaN and huge integers can be read back."""
    try:
        text = repr(value)
        if "{" not in text and "inf" not in text and "nan" not in text:
            return text
    except ValueError:
        pass
    return _spell_out(value)


def _spell_out(value: Any) -> str:
    match value:
        case int() if value.bit_length() > 3 * MAX_DIGITS:
            return hex(value)
        case float() if not math.isfinite(value):
            return f"float('{value}')"
        case complex() if not math.isfinite(value.real + value.imag):
            return f"complex({_spell_out(value.real)}, {_spell_out(value.imag)})"
        case list():
            return f"[{', '.join(map(_spell_out, value))}]"
        case tuple():
            return f"({', '.join(map(_spell_out, value))}{',' * (len(value) == 1)})"
        case dict():
            return "{" + ", ".join(f"{_spell_out(k)}: {_spell_out(v)}" for k, v in value.items()) + "}"
        case set() | frozenset() if value:
            items = "{" + ", ".join(sorted(map(_spell_out, value), key=lambda text: (len(text), text))) + "}"
            return items if isinstance(value, set) else f"frozenset({items})"
    return repr(value)


def parse_literal(source: str | ast.expr) -> Any:
    """Like `ast.literal_eval`, but also reads what `to_source` writes. Raises ValueError for other code."""
    try:
        if isinstance(source, ast.expr):
            return _evaluate(source)
        if not _NOT_LIKE_JSON.search(source):
            with contextlib.suppress(ValueError):  # Far quicker, for the lists of numbers that fill tests.
                return json.loads(source)
        return _evaluate(parse_expression(source))
    except (SyntaxError, TypeError, OverflowError, RecursionError) as error:
        raise ValueError(f"not a literal: {error}") from error


def _evaluate(node: ast.expr | None) -> Any:
    match node:
        case ast.Constant(value) if value is not ...:
            return value
        case ast.List(items):
            return [_evaluate(item) for item in items]
        case ast.Tuple(items):
            return tuple(_evaluate(item) for item in items)
        case ast.Set(items):
            return {_evaluate(item) for item in items}
        case ast.Dict(keys, values):
            return {_evaluate(key): _evaluate(value) for key, value in zip(keys, values, strict=True)}
        case ast.Call(ast.Name(name), arguments, []) if name in _CONSTRUCTORS:
            return _CONSTRUCTORS[name](*map(_evaluate, arguments))
        case ast.UnaryOp(ast.USub(), operand):
            return -_evaluate(operand)
        case ast.UnaryOp() | ast.BinOp():
            return ast.literal_eval(node)
    raise ValueError("not a literal")
