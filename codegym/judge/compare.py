"""Whether what a program gave is what a test expects. It runs in the judge's process, on plain data."""

import math
import re
from typing import Any

PRINTED_TOLERANCE = 1e-6

_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_YES_OR_NO = ("yes", "no")


def same_value(actual: Any, expected: Any, tolerance: float | None) -> bool:
    """Python's `==`, except that an expected NaN matches NaN and an expected float has the tolerance."""
    if actual == expected:
        return True
    if isinstance(expected, float) and isinstance(actual, int | float):
        return _close(actual, expected, tolerance or 0.0)
    if isinstance(expected, complex) and isinstance(actual, complex):
        return same_value((actual.real, actual.imag), (expected.real, expected.imag), tolerance)
    if type(actual) is not type(expected):
        return False
    if isinstance(expected, list | tuple):
        return len(actual) == len(expected) and all(
            same_value(a, e, tolerance) for a, e in zip(actual, expected, strict=True)
        )
    if isinstance(expected, dict):
        return actual.keys() == expected.keys() and all(
            same_value(actual[key], expected[key], tolerance) for key in expected
        )
    return False


def as_json(value: Any) -> Any:
    """The value as it would come back from a JSON file: tuples are lists and keys are strings."""
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if isinstance(value, dict):
        return {str(key) if isinstance(key, int) else key: as_json(item) for key, item in value.items()}
    return value


def tidy(printed: str) -> str:
    """Without carriage returns, trailing spaces and blank last lines."""
    return "\n".join(line.rstrip(" \t\r") for line in printed.rstrip(" \t\r\n").split("\n"))


def same_lines(actual: str, expected: str, tolerance: float | None) -> bool:
    """For tidied text. Lines and the spaces within them count."""
    if actual == expected:
        return True
    if actual.count("\n") != expected.count("\n"):
        return False
    lines = zip(actual.split("\n"), expected.split("\n"), strict=True)
    return all(_same_tokens(a.split(" "), e.split(" "), tolerance) for a, e in lines)


def same_words(actual: str, expected: str, tolerance: float | None) -> bool:
    """As contest judges compare: any white space between tokens, and yes or no in any case."""

    def words(text: str) -> list[str]:
        return [word.lower() if word.lower() in _YES_OR_NO else word for word in text.split()]

    return actual == expected or _same_tokens(words(actual), words(expected), tolerance)


def _same_tokens(actual: list[str], expected: list[str], tolerance: float | None) -> bool:
    return len(actual) == len(expected) and all(
        a == e or _same_number(a, e, tolerance) for a, e in zip(actual, expected, strict=True)
    )


def _same_number(actual: str, expected: str, tolerance: float | None) -> bool:
    """Two integers are never merely close. Where a problem states a tolerance, 20.0 is an answer of 20."""
    if not (_NUMBER.fullmatch(actual) and _NUMBER.fullmatch(expected)):
        return False
    is_approximate = _is_float(expected) or (bool(tolerance) and _is_float(actual))
    allowed = PRINTED_TOLERANCE if tolerance is None else tolerance
    return is_approximate and _close(float(actual), float(expected), allowed)


def _is_float(token: str) -> bool:
    """`12e3` could as well be a hexadecimal number or a code, so a float has a point or a signed exponent."""
    has_mark = any(mark in token.lower() for mark in (".", "e-", "e+"))
    return has_mark and math.isfinite(float(token))


def _close(actual: float, expected: float, tolerance: float) -> bool:
    try:
        if math.isnan(expected):
            return math.isnan(actual)
        return tolerance > 0 and math.isclose(actual, expected, rel_tol=tolerance, abs_tol=tolerance)
    except OverflowError:
        return False
