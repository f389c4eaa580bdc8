"""What a program gives on inputs that have no expected answer, in a form that tells who agrees with whom."""

import hashlib
import marshal
import math
import numbers
from collections import deque
from collections.abc import Sequence, Set
from decimal import Decimal
from functools import lru_cache
from typing import Any

from codegym.judge import compare
from codegym.judge.plan import tuple_source
from codegym.judge.session import Session
from codegym.judge.wording import describe
from codegym.problems import Problem
from codegym.problems.literals import parse_literal
from codegym.sandbox.helper.values import PackedArray
from codegym.sandbox.outcome import Outcome

Input = tuple[str, ...] | str
"""The source of each argument, or the text on standard input."""

FUNCTION_SECONDS = 0.1
SCRIPT_SECONDS = 1.0
TIME_LIMITS_IN_ALL = 5

_DIGITS, _DECIMALS = 12, 6
_EXACT_FLOATS = 2**53


def of_outputs(problem: Problem, session: Session, inputs: Sequence[Input]) -> list[str | None]:
    def digest(given: Input) -> str | None:
        if session.refusal() or session.seconds_used > TIME_LIMITS_IN_ALL * session.time_limit:
            return None
        text = (
            _printed(problem, session, given)
            if isinstance(given, str)
            else _returned(problem, session, given)
        )
        return (
            None if text is None else hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:12]
        )

    return [digest(given) for given in inputs]


def _returned(problem: Problem, session: Session, arguments: tuple[str, ...]) -> str | None:
    function = problem.entry_point or ""
    try:
        values = _packed(arguments)
    except ValueError:
        result = session.call(function, tuple_source(arguments), problem.setup)
    else:
        result = session.call(function, values)
    if isinstance(result, Outcome):
        return None
    return _canonical(compare.as_json(result.value) if problem.checker in ("json", "apps") else result.value)


@lru_cache(maxsize=2**12)
def _packed(arguments: tuple[str, ...]) -> bytes:
    """Parsing takes longer than most calls do, and a problem's programs all get the same inputs."""
    return marshal.dumps(tuple(map(parse_literal, arguments)))


def _printed(problem: Problem, session: Session, given: str) -> str | None:
    printed = session.run_script(given)
    if isinstance(printed, Outcome):
        return None
    lines = compare.tokens(compare.tidy(printed), problem.checker)
    return "\n".join(" ".join(map(_canonical_token, line)) for line in lines)


def _canonical_token(token: str) -> str:
    if not compare.is_float(token):
        return token
    number = _rounded(float(token))
    return str(int(number) if number.is_integer() else number)


def _canonical(value: Any) -> str:
    match value:
        case int():
            return hex(value)  # Unlike decimal, it takes linear time.
        case numbers.Real() | Decimal():
            return _canonical_number(value)
        case complex():
            return _canonical(value.real) + (f"+{_canonical(value.imag)}j" if value.imag else "")
        case list():
            return f"[{','.join(map(_canonical, value))}]"
        case tuple():
            return f"({','.join(map(_canonical, value))})"
        case deque():
            return f"deque{_canonical(list(value))}"
        case dict():
            return f"dict{_canonical(value.items())}"
        case Set():
            return "{" + ",".join(sorted(map(_canonical, value))) + "}"
        case bytearray():
            return repr(bytes(value))
        case PackedArray():
            return repr(value.parts)
    if type(value).__module__ == "numpy" and value.shape == () and value.dtype.kind == "b":
        return hex(bool(value))
    return describe(value)


def _canonical_number(value: Any) -> str:
    try:
        if isinstance(value, numbers.Rational) and value.denominator == 1:
            return hex(int(value.numerator))
        number = _rounded(float(value))
    except (ArithmeticError, ValueError, TypeError):
        return describe(value)
    return hex(int(number)) if number.is_integer() else repr(number)


def _rounded(number: float) -> float:
    if not math.isfinite(number) or (number.is_integer() and abs(number) <= _EXACT_FLOATS):
        return number
    return round(float(f"{number:.{_DIGITS}g}"), _DECIMALS)
