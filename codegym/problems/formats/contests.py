"""CodeContests, and the layouts that other projects have given it and APPS. All read standard input."""

import re
from collections.abc import Iterable

from codegym.problems.formats.native import stdin_tests
from codegym.problems.problem import Problem, StdinTest
from codegym.problems.rows import Row

_PYTHON_3 = 3
_MIN_SECONDS = 4.0
"""Published limits are meant for C++."""
_STATED_ERROR = re.compile(r"(?:absolute|relative)\b[^.]{0,120}?\b10[\s^{(]*[-\u2212]\s*(\d\d?)\b")
_STORED_DIGITS = 6
"""The stored answers are approximations too, so a tighter tolerance would fail right programs."""


def read(row: Row) -> Problem:
    public = _group(row, "public_tests")
    return Problem(
        id=row.label("name", "id") or "",
        description=row.text("description"),
        tests=terminated([*public, *_group(row, "private_tests"), *_group(row, "generated_tests")]),
        solution=_python_solution(row),
        public=len(public),
        difficulty=row.label("difficulty"),
        time_limit=_time_limit(row),
        tolerance=stated_tolerance(row.text("description")),
        checker="codecontests",
    )


def read_sandbox_fusion(row: Row) -> Problem:
    pairs = [Row(test) for test in row.need("test", list)]
    return Problem(
        id=row.label("id") or "",
        description=row.text("content"),
        tests=terminated(
            StdinTest(
                Row(pair.need("input", dict)).text("stdin"), Row(pair.need("output", dict)).text("stdout")
            )
            for pair in pairs
        ),
        difficulty=Row(row.get("labels", dict) or {}).label("difficulty"),
        tolerance=stated_tolerance(row.text("content")),
        checker="tokens",
    )


def read_map_coder(row: Row) -> Problem:
    """Its call-based problems get no tests, because the layout has lost their arguments' types."""
    starter = row.text("starter_code").strip()
    pairs = [] if starter else [Row(test) for test in row.need("test_list", list)]
    return Problem(
        id=row.label("id", "name") or "",
        description=row.text("description"),
        tests=terminated(StdinTest(pair.text("input"), "\n".join(pair.texts("output"))) for pair in pairs),
        starter=starter,
        tolerance=stated_tolerance(row.text("description")),
        difficulty=row.label("difficulty"),
        checker="tokens",
    )


def terminated(tests: Iterable[StdinTest]) -> tuple[StdinTest, ...]:
    """Contest programs count on the newline that ends the input, and some exports have stripped it."""
    return tuple(
        test if test.input.endswith("\n") else StdinTest(f"{test.input}\n", test.output) for test in tests
    )


def stated_tolerance(statement: str) -> float | None:
    """From a sentence such as "its absolute or relative error must not exceed 10^{-4}"."""
    stated = _STATED_ERROR.search(statement)
    return 10.0 ** -min(int(stated[1]), _STORED_DIGITS) if stated else None


def _group(row: Row, key: str) -> list[StdinTest]:
    group = Row(row.get(key, dict) or {})
    return stdin_tests(group.texts("input"), group.texts("output"))


def _python_solution(row: Row) -> str | None:
    solutions = Row(row.get("solutions", dict) or {})
    pairs = zip(solutions.get("language", list) or [], solutions.texts("solution"), strict=False)
    return next((source for language, source in pairs if language == _PYTHON_3), None)


def _time_limit(row: Row) -> float | None:
    seconds = Row(row.get("time_limit", dict) or {}).get("seconds", float) or 0.0
    return seconds if seconds > _MIN_SECONDS else None
