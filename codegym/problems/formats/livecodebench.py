"""LiveCodeBench's code generation: dated contest problems, on standard input or as `class Solution`."""

import base64
import pickletools
import zlib
from datetime import date, datetime
from typing import Any

from codegym.problems import preludes
from codegym.problems.asserts import call_test
from codegym.problems.formats.contests import stated_tolerance, terminated
from codegym.problems.formats.native import stdin_tests
from codegym.problems.limits import check_test_count
from codegym.problems.problem import CallTest, Problem, ProblemError, Test
from codegym.problems.rows import MB, Row, parse_json

MAX_PRIVATE_BYTES = 512 * MB

_SECONDS = 6.0
_FRAMING = {"PROTO", "FRAME", "MEMOIZE", "PUT", "BINPUT", "LONG_BINPUT", "STOP"}


def read(row: Row) -> Problem:
    function = Row(row.get("metadata", dict) or {}).text("func_name") or None
    public = row.get("public_test_cases", list) or []
    cases = [*public, *_private_cases(row)]
    check_test_count(len(cases))
    description = row.text("question_content")
    return Problem(
        id=row.label("question_id") or "",
        description=description,
        tests=_tests(list(map(Row, cases)), function),
        entry_point=function,
        starter=row.text("starter_code").rstrip(" "),
        public=len(public),
        split="test",
        difficulty=row.label("difficulty"),
        features={"stdin": int(not function)},
        time_limit=_SECONDS,
        tolerance=stated_tolerance(description),
        checker="json" if function else "livecodebench",
        prelude=preludes.LEETCODE,
        wraps_scripts=function is None,
    )


def contest_date(row: Row) -> date:
    if "contest_date" not in row:
        raise ProblemError('it has no "contest_date", so a window of dates cannot choose it')
    try:
        return datetime.fromisoformat(str(row.raw("contest_date"))).date()
    except ValueError:
        raise ProblemError('"contest_date" must be a date such as 2024-08-01') from None


def _tests(cases: list[Row], function: str | None) -> tuple[Test, ...]:
    inputs, outputs = ([case.need(key, str) for case in cases] for key in ("input", "output"))
    if function:
        return tuple(map(_call, range(1, len(cases) + 1), inputs, outputs))
    if any(case.text("testtype") == "functional" for case in cases):
        raise ProblemError('its tests are functional, but "metadata" has no "func_name"')
    return terminated(stdin_tests(inputs, outputs))


def _call(number: int, given: str, expected: str) -> CallTest:
    """Each line of the input is an argument."""
    arguments = [
        parse_json(line, f"an argument of test {number}") for line in given.split("\n") if line.strip()
    ]
    return call_test(arguments, parse_json(expected, f"the output of test {number}"))


def _private_cases(row: Row) -> list[Any]:
    stored = row.raw("private_test_cases")
    if isinstance(stored, str) and stored.strip() and not stored.lstrip().startswith("["):
        row = Row({"private_test_cases": _unpacked(stored)})
    return row.get("private_test_cases", list) or []


def _unpacked(stored: str) -> str:
    try:
        pickled = zlib.decompressobj().decompress(base64.b64decode(stored), MAX_PRIVATE_BYTES + 1)
        if len(pickled) > MAX_PRIVATE_BYTES:
            raise ProblemError(
                f"its private tests unpack to more than the limit of {MAX_PRIVATE_BYTES // MB} MB"
            )
        return _pickled_text(pickled)
    except (ValueError, OverflowError, zlib.error) as error:
        raise ProblemError(
            f'"private_test_cases" is neither JSON nor a packed pickle of text ({error})'
        ) from None


def _pickled_text(pickled: bytes) -> str:
    """Reads the pickle's instructions, and carries out none."""
    texts: list[str] = []
    for opcode, argument, _ in pickletools.genops(pickled):
        if "UNICODE" in opcode.name and not texts:
            texts.append(str(argument))
        elif opcode.name not in _FRAMING:
            raise ValueError(f"it holds the instruction {opcode.name}")
    [text] = texts
    return text
