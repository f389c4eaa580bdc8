"""LeetCodeDataset: a `prompt` of imports and helpers, and a `check` that names each argument."""

import ast

from codegym.problems.asserts import parse_code, tests_from
from codegym.problems.formats.leetcode import signature
from codegym.problems.problem import CodeTest, Problem
from codegym.problems.rows import Row
from codegym.problems.syntax import used_names


def read(row: Row) -> Problem:
    starter = row.text("starter_code").rstrip() + "\n"
    method, parameters = signature(starter)
    helpers = [
        each for each in parse_code(row.text("prompt"), '"prompt"').body if isinstance(each, ast.FunctionDef)
    ]
    check = parse_code(row.need("test", str), '"test"')
    takes_nodes = not used_names(check).isdisjoint(each.name for each in helpers)
    for node in ast.walk(check):
        match node:
            case ast.Call(ast.Name("candidate"), [], named) if [each.arg for each in named] == parameters:
                node.args, node.keywords = [each.value for each in named], []
    # A test that builds nodes runs beside the program, where the method needs its instance.
    setup = [*map(ast.unparse, helpers), f"{method} = lambda *a, **k: Solution().{method}(*a, **k)"]
    tests = tuple(tests_from(check, method, split=True))
    return Problem(
        id=row.label("task_id") or "",
        description=row.text("problem_description"),
        tests=tests,
        entry_point=method,
        starter=starter,
        solution=row.text("completion") or None,
        setup="\n".join(setup) if takes_nodes and any(isinstance(test, CodeTest) for test in tests) else "",
        difficulty=row.text("difficulty").lower() or None,
        prelude=row.text("prompt") + "\n",
    )
