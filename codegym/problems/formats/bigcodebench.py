"""BigCodeBench: a function to complete, and a unittest file that is run in the program's own namespace."""

import ast

from codegym.problems.asserts import parse_code
from codegym.problems.imports import packages_in
from codegym.problems.problem import Problem, Suite, SuiteTest
from codegym.problems.rows import Row
from codegym.problems.syntax import AnyImport

_TEST_FILE = "test_solution.py"


def read(row: Row) -> Problem:
    starter, entry_point, body = (
        row.text("complete_prompt"),
        row.need("entry_point", str),
        row.text("canonical_solution"),
    )
    statements = parse_code(starter, '"complete_prompt"').body
    imports = [ast.unparse(each) for each in statements if isinstance(each, AnyImport)]
    tests = "\n".join([*imports, "from solution import *", row.text("test")])
    parse_code(tests, '"test"')
    files = ((_TEST_FILE, tests.encode()),)
    return Problem(
        id=row.label("task_id") or "",
        description="",
        tests=(SuiteTest("", _TEST_FILE),),
        entry_point=entry_point,
        starter=starter,
        solution=starter + body if body else None,
        split="test",
        packages=packages_in([starter + body, tests], ["solution"]),
        suite=Suite("solution.py", files, (_TEST_FILE,), ("solution",), shares_names=True),
    )
