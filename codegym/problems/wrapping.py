"""The harnesses of APPS and LiveCodeBench run a script as a function's body, where it may `return`."""

import ast

from codegym.problems.parsing import compiles, parse, try_parse
from codegym.problems.problem import Problem


def as_run(problem: Problem, program: str) -> str:
    """The program, wrapped only if the problem allows that and it compiles no other way."""
    return (problem.wraps_scripts and not compiles(program) and wrapped(program)) or program


def wrapped(script: str) -> str | None:
    if not (tree := try_parse(script)):
        return None
    outer: list[ast.stmt] = [each for each in tree.body if _must_stay_outside(each)]
    function, call = parse("def whole_program(): pass\nwhole_program()").body
    assert isinstance(function, ast.FunctionDef)
    function.body += [each for each in tree.body if not _must_stay_outside(each)]
    try:
        source = ast.unparse(ast.Module([*outer, function, call], []))
    except (RecursionError, ValueError):
        return None
    return source if compiles(source) else None


def _must_stay_outside(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.ImportFrom) and (
        statement.names[0].name == "*" or statement.module == "__future__"
    )
