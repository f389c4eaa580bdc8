"""Whether what a program gave is what a test expects. It runs in the judge's process, on data."""

import math
import numbers
import operator
import re
from collections import OrderedDict
from collections.abc import Callable
from decimal import Decimal
from typing import Any

PRINTED_TOLERANCE = 1e-6
CODECONTESTS_TOLERANCE = 1e-5

_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_YES_OR_NO = ("yes", "no")


def holds(condition: Callable[..., Any], *values: Any) -> bool:
    """An assert that raises has failed, as one on an array or a signalling NaN does."""
    try:
        return bool(condition(*values))
    except (ValueError, TypeError, ArithmeticError):
        return False


def same_value(actual: Any, expected: Any, tolerance: float | None) -> bool:
    """Python's `==`, except that an expected NaN matches NaN and an expected float has the tolerance."""
    if holds(operator.eq, actual, expected):
        return True
    if isinstance(expected, float) and isinstance(actual, numbers.Real | Decimal):
        return holds(_close, actual, expected, tolerance or 0.0)
    if isinstance(expected, complex) and isinstance(actual, complex):
        return same_value((actual.real, actual.imag), (expected.real, expected.imag), tolerance)
    if any(isinstance(actual, kind) and isinstance(expected, kind) for kind in (list, tuple)):
        return len(actual) == len(expected) and all(
            same_value(a, e, tolerance) for a, e in zip(actual, expected, strict=True)
        )
    if isinstance(actual, dict) and isinstance(expected, dict):
        keys = list if type(actual) is type(expected) is OrderedDict else dict.keys
        return holds(operator.eq, keys(actual), keys(expected)) and all(
            same_value(actual[key], expected[key], tolerance) for key in expected
        )
    return False


def as_json(value: Any) -> Any:
    """The value as it would come back from a JSON file: tuples are lists and keys are strings."""
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if isinstance(value, dict):
        return {
            str(key) if isinstance(key, numbers.Integral) else key: as_json(item)
            for key, item in value.items()
        }
    return value


def tidy(printed: str) -> str:
    """Without carriage returns, trailing spaces and blank last lines."""
    return "\n".join(line.rstrip(" \t\r") for line in printed.rstrip(" \t\r\n").split("\n"))


def same_text(actual: str, expected: str, tolerance: float | None, checker: str | None = None) -> bool:
    """For tidied text, under one of the named checkers or none."""
    if actual == expected:
        return True
    ours, theirs = tokens(actual, checker), tokens(expected, checker)
    margin = CODECONTESTS_TOLERANCE if checker == "codecontests" else 0.0
    if checker == "livecodebench":
        return len(ours) == len(theirs) and all(
            a == e or _same_numerals(a, e, tolerance) for a, e in zip(ours, theirs, strict=True)
        )
    return len(ours) == len(theirs) and all(
        _same_tokens(a, e, tolerance, margin) for a, e in zip(ours, theirs, strict=True)
    )


def tokens(text: str, checker: str | None) -> list[list[str]]:
    """Line by line. To contest judges all white space is alike, and so is yes or no in any case."""
    if checker == "codecontests":
        return [text.lower().split()]
    if checker == "tokens":
        return [[word.lower() if word.lower() in _YES_OR_NO else word for word in text.split()]]
    if checker == "livecodebench":  # Within a line of numbers, any white space is alike.
        lines = ((line.strip(), line.split()) for line in text.strip().split("\n"))
        return [words if all(map(_NUMBER.fullmatch, words)) else [line] for line, words in lines]
    return [line.split(" ") for line in text.split("\n")]


def _same_tokens(actual: list[str], expected: list[str], tolerance: float | None, margin: float) -> bool:
    return len(actual) == len(expected) and all(
        a == e or _same_number(a, e, tolerance, margin) for a, e in zip(actual, expected, strict=True)
    )


def _same_numerals(actual: list[str], expected: list[str], tolerance: float | None) -> bool:
    """Equal in value, so 0.50 is 0.5, and only a tolerance that is given allows more."""
    return len(actual) == len(expected) and all(
        (_NUMBER.fullmatch(a) and _NUMBER.fullmatch(e) and holds(_same_exactly, a, e))
        or (tolerance and _same_number(a, e, tolerance, 0.0))
        for a, e in zip(actual, expected, strict=True)
    )


def _same_number(actual: str, expected: str, tolerance: float | None, margin: float) -> bool:
    """Two integers are never merely close. With a tolerance or a margin, 20.0 is an answer of 20."""
    if not (_NUMBER.fullmatch(actual) and _NUMBER.fullmatch(expected)):
        return False
    if margin and abs(float(actual) - float(expected)) < margin:
        return is_float(actual) or is_float(expected) or holds(_same_exactly, actual, expected)
    is_approximate = is_float(expected) or (bool(tolerance) and is_float(actual))
    allowed = PRINTED_TOLERANCE if tolerance is None else tolerance
    return is_approximate and _close(float(actual), float(expected), allowed)


def _same_exactly(actual: str, expected: str) -> bool:
    return Decimal(actual) == Decimal(expected)


def is_float(token: str) -> bool:
    """`12e3` could as well be a hexadecimal number or a code, so a float has a point or a signed exponent."""
    has_mark = any(mark in token.lower() for mark in (".", "e-", "e+"))
    return has_mark and bool(_NUMBER.fullmatch(token)) and math.isfinite(float(token))


def _close(actual: float, expected: float, tolerance: float) -> bool:
    try:
        if math.isnan(expected):
            return math.isnan(actual)
        return tolerance > 0 and math.isclose(actual, expected, rel_tol=tolerance, abs_tol=tolerance)
    except OverflowError:
        return False
