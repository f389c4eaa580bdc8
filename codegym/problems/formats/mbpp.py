"""MBPP, full and sanitized: a sentence and a few asserts."""

import ast
from dataclasses import replace

from codegym.problems.asserts import infer_entry_point, parse_code, parse_tests, tests_from
from codegym.problems.problem import CallTest, CodeTest, Problem, Test
from codegym.problems.rows import Row

_SPLITS = {
    "prompt": range(1, 11),
    "test": range(11, 511),
    "validation": range(511, 601),
    "train": range(601, 975),
}
_PLUS_SECONDS = 4.0
_SLOW_TASKS = {"123": 30.0}
"""Seconds per test where the reference solution itself needs more than the default allows."""


def read(row: Row) -> Problem:
    task_id = row.label("task_id") or ""
    solution = row.text("code") or None
    setup = "\n".join([*row.texts("test_imports"), row.text("test_setup_code")]).strip()
    trees = parse_tests(row.texts("test_list"))
    entry_point = infer_entry_point(trees, solution, setup)
    problem = Problem(
        id=task_id,
        description=row.text("prompt") or row.need("text", str),
        tests=tuple(test for tree in trees for test in tests_from(tree, entry_point)),
        entry_point=entry_point,
        solution=solution,
        setup=setup,
        split=split_of(task_id),
        time_limit=_SLOW_TASKS.get(task_id),
    )
    return _with_more_inputs(problem, parse_code(row.text("test"), '"test"')) if row.text("test") else problem


def _with_more_inputs(problem: Problem, tree: ast.Module) -> Problem:
    """MBPP+ as Hugging Face has it: each turn of a loop over `inputs` is a held-out test."""
    tables: dict[str, list[ast.expr]] = {}
    rest = []
    for statement in tree.body:
        match statement:
            case ast.Assign([ast.Name("inputs" | "results" as name)], ast.List(rows)):
                tables[name] = rows
            case _:
                rest.append(statement)
    tests: list[Test] = []
    if "inputs" in tables and rest and isinstance(rest[-1], ast.For):
        loop = ast.unparse(rest.pop())
        known = {test.args for test in problem.tests if isinstance(test, CallTest)}
        for row in zip(*tables.values(), strict=False):
            own = dict(zip(tables, row, strict=True))
            if tuple(map(ast.unparse, getattr(own["inputs"], "elts", ()))) not in known:
                tests.append(
                    CodeTest("".join(f"{name} = [{ast.unparse(own[name])}]\n" for name in own) + loop)
                )
    else:
        rest, tests = [], list(tests_from(tree, problem.entry_point or "", split=True))
    return replace(
        problem,
        tests=(*problem.tests, *tests),
        hidden=len(tests),
        setup="\n".join([problem.setup, *map(ast.unparse, rest)]).strip(),
        time_limit=problem.time_limit or _PLUS_SECONDS,
    )


def split_of(number: str) -> str | None:
    return next((name for name, ids in _SPLITS.items() if number.isdecimal() and int(number) in ids), None)
