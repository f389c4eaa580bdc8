"""MBPP, full and sanitized: a sentence and a few asserts."""

from codegym.problems.asserts import infer_entry_point, parse_tests, tests_from
from codegym.problems.problem import Problem
from codegym.problems.rows import Row

_SPLITS = {
    "prompt": range(1, 11),
    "test": range(11, 511),
    "validation": range(511, 601),
    "train": range(601, 975),
}
_SLOW_TASKS = {"123": 30.0}
"""Seconds per test where the reference solution itself needs more than the default allows."""


def read(row: Row) -> Problem:
    task_id = row.label("task_id") or ""
    solution = row.text("code") or None
    setup = "\n".join([*row.texts("test_imports"), row.text("test_setup_code")]).strip()
    trees = parse_tests(row.texts("test_list"))
    entry_point = infer_entry_point(trees, solution, setup)
    return Problem(
        id=task_id,
        description=row.text("prompt") or row.need("text", str),
        tests=tuple(test for tree in trees for test in tests_from(tree, entry_point)),
        entry_point=entry_point,
        solution=solution,
        setup=setup,
        split=split_of(task_id),
        time_limit=_SLOW_TASKS.get(task_id),
    )


def split_of(number: str) -> str | None:
    return next((name for name, ids in _SPLITS.items() if number.isdecimal() and int(number) in ids), None)
