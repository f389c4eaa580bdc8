"""HumanEval: a prompt to complete, and a function `check(candidate)` full of asserts."""

import ast
from dataclasses import replace

from codegym.problems.asserts import parse_code, tests_from, with_packages
from codegym.problems.checks import take_setup
from codegym.problems.problem import Problem, SuiteTest
from codegym.problems.rows import Row
from codegym.problems.suites.texts import is_test_file, suite_of
from codegym.problems.syntax import bound_names

_TEST_FILE = "test_solution.py"


def read(row: Row) -> Problem:
    entry_point = row.need("entry_point", str)
    module = parse_code(row.need("test", str), '"test"')
    module.body = [node for node in module.body if "METADATA" not in bound_names(node, top_level=True)]
    starter, body = row.text("prompt"), row.text("canonical_solution")
    solution = starter + body if body else None
    problem = Problem(row.label("task_id") or "", "", (), entry_point, starter, solution, split="test")
    if is_test_file(module):
        suite = suite_of({_TEST_FILE: module}, ast.Module([], []), entry_point, starter, solution or "")
        return with_packages(replace(problem, tests=(SuiteTest("", _TEST_FILE),), suite=suite))
    setup, check = take_setup(module, entry_point)
    tests = tuple(tests_from(check, entry_point, setup, split=True))
    return with_packages(replace(problem, tests=tests, setup="\n".join(map(ast.unparse, setup.body))))
