"""HumanEval: a prompt to complete, and a function `check(candidate)` full of asserts."""

import ast

from codegym.problems.asserts import parse_code, tests_from
from codegym.problems.problem import Problem
from codegym.problems.rows import Row
from codegym.problems.suites import take_setup
from codegym.problems.syntax import bound_names


def read(row: Row) -> Problem:
    entry_point = row.need("entry_point", str)
    module = parse_code(row.need("test", str), '"test"')
    module.body = [node for node in module.body if "METADATA" not in bound_names(node, top_level=True)]
    setup, tests = take_setup(module, entry_point)
    body = row.text("canonical_solution")
    return Problem(
        id=row.label("task_id") or "",
        description="",
        tests=tuple(tests_from(tests, entry_point, setup, split=True)),
        entry_point=entry_point,
        starter=row.text("prompt"),
        solution=row.text("prompt") + body if body else None,
        setup="\n".join(map(ast.unparse, setup.body)),
        split="test",
    )
