"""Splits a problem's starter code into what precedes the entry point, and its signature."""

import ast
import re
from functools import lru_cache
from typing import NamedTuple

from codegym.problems import Problem
from codegym.problems.parsing import try_parse


class StarterCode(NamedTuple):
    preamble: str = ""
    """Imports and helpers, which go before every program."""
    signature: str = ""
    """The entry point up to its colon, inside its class if it has one."""
    parameters: tuple[str, ...] = ()


def starter_code(problem: Problem) -> StarterCode:
    if not problem.starter or not problem.entry_point:
        return StarterCode()
    return _split(problem.starter, function_name(problem))


def function_name(problem: Problem) -> str:
    """The name after `def`, also where the entry point is a method."""
    return (problem.entry_point or "").rpartition(".")[2]


@lru_cache(maxsize=4096)
def _split(starter: str, name: str) -> StarterCode:
    source = starter.rstrip()
    indent = re.split(r"\S", source.rpartition("\n")[2], maxsplit=1)[0]
    module = try_parse(source) or try_parse(f"{source}\n{indent}    pass")
    lines = source.split("\n")
    for statement in module.body if module else ():
        for node in ast.walk(statement):
            if isinstance(node, ast.FunctionDef) and node.name == name:
                first = statement.lineno - 1
                preamble = "\n".join(lines[:first]).strip()
                signature = "\n".join(lines[first : max(node.body[0].lineno - 1, node.lineno)]).rstrip()
                parameters = tuple(parameter.arg for parameter in node.args.args)
                return StarterCode(preamble and f"{preamble}\n\n", signature, parameters)
    return StarterCode(f"{source}\n\n" if try_parse(source) else "")
