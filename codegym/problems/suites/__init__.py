"""Cuts test code, as people write it for any runner, into pieces that run by themselves.

A piece passes if it raises nothing. The judge refuses one that cannot run, or never calls the program.
"""

import ast

from codegym.problems.suites.checks import split_check, split_statements, takes_program
from codegym.problems.suites.collection import collect
from codegym.problems.suites.mending import mend
from codegym.problems.syntax import bound_names, free_names, used_names


def pieces_of(tree: ast.Module, entry_point: str, setup: ast.Module, split: bool = False) -> list[ast.Module]:
    """A piece per test function, and per check in `check(candidate)`. Other code is one piece, or `split`."""
    match tree.body:
        case [ast.Assert(test)] if not isinstance(test, ast.Tuple):
            return [tree]
        case [ast.Expr(ast.Call(ast.Name("check"), [ast.Name(name)]))] if name == entry_point:
            return [tree] if "check" in bound_names(setup) else []  # Else it was split where it is defined.
    collected, rest = collect(mend(tree, entry_point).body, entry_point)
    if (checks := split_check(rest, entry_point, setup)) is None:
        checks = split_statements(rest, entry_point, setup) if split or collected else [ast.Module(rest, [])]
    return [*checks, *collected]


def take_setup(tree: ast.Module, entry_point: str) -> tuple[ast.Module, ast.Module]:
    """Parts what all of `check`'s tests share from the rest, and drops what calls it."""
    body = mend(tree, entry_point).body
    if not any(getattr(each, "name", None) == "check" and takes_program(each) for each in body):
        return ast.Module([], []), tree
    setup, rest = ast.Module([], []), ast.Module([], [])
    callers, of_program = {"check"}, {"check", "candidate", entry_point}
    for statement in body:
        used, bound = used_names(statement), bound_names(statement, top_level=True)
        if "check" not in bound and used & callers:
            callers |= bound
        elif of_program & (free_names(statement) | used & {entry_point}) or "check" in bound:
            rest.body.append(statement)
            of_program |= bound
        else:
            setup.body.append(statement)
    return setup, rest
