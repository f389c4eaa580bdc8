"""HumanEval: a prompt to complete, and a function `check(candidate)` full of asserts."""

import ast
import re

from codegym.problems.asserts import parse_code, split_statements, tests_from
from codegym.problems.problem import Problem, ProblemError
from codegym.problems.rows import Row


def read(row: Row) -> Problem:
    entry_point = row.need("entry_point", str)
    module = parse_code(row.need("test", str), '"test"')
    check = next((node for node in module.body if getattr(node, "name", None) == "check"), None)
    if not (isinstance(check, ast.FunctionDef) and check.args.args):
        raise ProblemError('"test" must define check(candidate)')
    for node in ast.walk(check):
        if isinstance(node, ast.Name) and node.id == check.args.args[0].arg:
            node.id = entry_point
    others = [ast.unparse(node) for node in module.body if node is not check]
    body = row.text("canonical_solution")
    return Problem(
        id=row.label("task_id") or "",
        description="",
        tests=tuple(tests_from(split_statements(check.body), entry_point)),
        entry_point=entry_point,
        starter=row.text("prompt"),
        solution=row.text("prompt") + body if body else None,
        setup="\n".join(code for code in others if not re.match(r"METADATA =|check\(", code)),
        split="test",
    )
