"""APPS, as rows or as its original folders. A problem reads standard input, or names a function to call."""

import contextlib
from collections.abc import Mapping
from typing import Any

from codegym.problems import preludes
from codegym.problems.asserts import call_test
from codegym.problems.formats.contests import stated_tolerance, terminated
from codegym.problems.formats.native import stdin_tests
from codegym.problems.parsing import compiles
from codegym.problems.problem import Problem, Test
from codegym.problems.rows import Row, decode_text, parse_json
from codegym.problems.wrapping import wrapped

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
        solution=_solution(row.texts("solutions"), is_script=function is None),
        difficulty=row.label("difficulty"),
        time_limit=_CALL_SECONDS if function else None,
        tolerance=stated_tolerance(row.text("question")),
        checker=("apps" if _is_boxed(outputs) else "json") if function else "tokens",
        prelude=preludes.APPS,
        wraps_scripts=function is None,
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
    if _is_boxed(outputs):
        outputs = [output[0] if isinstance(output, list) else output for output in outputs]
    return tuple(map(call_test, map(_with_integer_keys, inputs), outputs))


def _joined(lines: Any) -> str:
    return "\n".join(map(_joined, lines)) if isinstance(lines, list) else str(lines)


def _is_boxed(outputs: list[Any]) -> bool:
    """Whether each answer that is a list has one item. The harness takes the item, or the list."""
    return {len(output) for output in outputs if isinstance(output, list)} == {1}


def _with_integer_keys(arguments: list[Any]) -> list[Any]:
    """JSON has made them text. Like the harness, this looks at the first argument alone."""
    if arguments and isinstance(arguments[0], dict):
        with contextlib.suppress(ValueError):
            return [{int(key): value for key, value in arguments[0].items()}, *arguments[1:]]
    return arguments


def _solution(solutions: list[str], is_script: bool) -> str | None:
    only_wrapped = filter(wrapped, solutions if is_script else [])
    return next(filter(compiles, solutions), None) or next(only_wrapped, None)
