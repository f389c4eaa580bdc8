"""APPS, as rows or as its original folders. A problem reads standard input, or names a function to call."""

import warnings
from collections.abc import Mapping
from typing import Any

from codegym.problems import preludes
from codegym.problems.asserts import call_test
from codegym.problems.formats.contests import stated_tolerance, terminated
from codegym.problems.formats.native import stdin_tests
from codegym.problems.problem import Problem, Test
from codegym.problems.rows import Row, decode_text, parse_json

FILES = ("question.txt", "input_output.json", "solutions.json", "metadata.json", "starter_code.py")

_CALL_SECONDS = 4.0


def read(row: Row) -> Problem:
    tests = Row(row.get("input_output", dict) or {})
    function = tests.text("fn_name").strip() or None
    inputs, outputs = tests.get("inputs", list) or [], tests.get("outputs", list) or []
    return Problem(
        id=row.label("problem_id", "id") or "",
        description=row.text("question"),
        tests=_tests(function, inputs, outputs),
        entry_point=function,
        starter=row.text("starter_code").strip("\n"),
        solution=next(filter(_compiles, row.texts("solutions")), None),
        difficulty=row.label("difficulty"),
        time_limit=_CALL_SECONDS if function else None,
        tolerance=stated_tolerance(row.text("question")),
        checker="json" if function else "tokens",
        prelude=preludes.APPS,
    )


def read_folder(name: str, files: Mapping[str, bytes]) -> Problem:
    def text(file: str) -> str:
        return decode_text(files.get(file, b""))

    metadata = Row(parse_json(text("metadata.json") or "{}", "metadata.json"))
    fields = {
        "problem_id": int(name) if name.isdecimal() else name,
        "question": text("question.txt"),
        "starter_code": text("starter_code.py"),
        "input_output": parse_json(text("input_output.json") or "{}", "input_output.json"),
        "solutions": parse_json(text("solutions.json") or "[]", "solutions.json"),
        "difficulty": metadata.raw("difficulty"),
    }
    return read(Row(fields))


def _tests(function: str | None, inputs: list[Any], outputs: list[Any]) -> tuple[Test, ...]:
    """Thousands of problems share a file, so one whose tests make no sense gets none rather than an error."""
    if len(inputs) != len(outputs):
        return ()
    if function is None:
        if any(text is None or isinstance(text, dict) for text in (*inputs, *outputs)):
            return ()
        return terminated(stdin_tests(list(map(_joined, inputs)), list(map(_joined, outputs))))
    if not all(isinstance(arguments, list) for arguments in inputs):
        return ()
    if all(isinstance(output, list) and len(output) == 1 for output in outputs):
        outputs = [output[0] for output in outputs]
    return tuple(map(call_test, inputs, outputs))


def _joined(lines: Any) -> str:
    return "\n".join(map(_joined, lines)) if isinstance(lines, list) else str(lines)


def _compiles(source: str) -> bool:
    """Some solutions work only inside the function that the APPS harness wraps them in."""
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(source, "solution.py", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError):
        return False
    return True
