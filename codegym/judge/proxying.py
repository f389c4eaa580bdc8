"""Tells from a test's code whether it can run against proxies, or needs the program's own objects."""

import ast
from collections import Counter, OrderedDict, deque
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from fractions import Fraction

from codegym.problems import Problem
from codegym.problems.syntax import free_names

_DATA_TYPES = (str, bytes, int, float, list, dict, set)
_LIBRARY_TYPES = (datetime, timedelta, Decimal, Fraction, deque, Counter, OrderedDict)
DATA_ATTRIBUTES = {
    *(name for kind in _DATA_TYPES + _LIBRARY_TYPES for name in dir(kind)),
    *("_asdict", "_fields", "tolist", "shape", "dtype", "ndim", "all", "any", "sum", "mean"),
}
_SURROUNDINGS = {
    *("open", "write_text", "write_bytes", "read_text", "read_bytes", "tempfile", "environ"),
    *("stdin", "stdout", "stderr", "redirect_stdout", "redirect_stderr"),
    *("catch_warnings", "warns", "assertWarns"),
    *("patch", "Mock", "MagicMock", "MonkeyPatch", "assertLogs", "asyncio"),
    *("getsource", "signature", "isgeneratorfunction", "iscoroutinefunction"),
}
"""Signs that a test sets or watches more of the program than its arguments and results."""


@dataclass(frozen=True)
class Proxying:
    problem: Problem
    setup: ast.Module
    types: list[ast.stmt]
    """The setup's classes that both sides have."""

    def carries(self, tree: ast.Module, from_program: set[str]) -> bool:
        """Only data crosses between processes, and no class that the program or the test defines."""
        nodes = [*ast.walk(tree), *ast.walk(self.setup)]
        classes = [node for node in nodes if isinstance(node, ast.ClassDef) and node not in self.types]
        if _looks_past_calls(nodes, from_program):
            return False
        if (
            any(name[:1].isupper() for name in from_program - {self.problem.entry_point})
            or _uses_results_as_objects(tree, from_program)
            or any(not _holds_tests(node) for node in classes)
            or any(f"class {name}" in self.problem.starter for name in free_names(tree))
        ):
            return False
        functions = from_program | {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
        functions -= {node.arg for node in nodes if isinstance(node, ast.arg)} - from_program  # Fixtures.
        calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
        called = {id(call.func) for call in calls}

        def is_code(node: ast.AST) -> bool:
            is_function = isinstance(node, ast.Name) and node.id in functions and id(node) not in called
            return is_function or isinstance(node, ast.Lambda)

        into_program = [call for call in calls if _callee(call) in from_program]
        return not any(is_code(node) for call in into_program for node in ast.walk(call))


def is_data_type(node: ast.stmt, imported: set[str]) -> bool:
    """A named tuple or an enum that needs no more of the setup than its imports."""
    return (
        isinstance(node, ast.ClassDef)
        and any(ast.unparse(base).endswith(("NamedTuple", "Enum")) for base in node.bases)
        and free_names(node) <= imported
    )


def _holds_tests(node: ast.ClassDef) -> bool:
    has_tests = any(getattr(member, "name", "").startswith("test") for member in node.body)
    return has_tests or any("Test" in name for name in (node.name, *map(ast.unparse, node.bases)))


def _looks_past_calls(nodes: list[ast.AST], functions: set[str]) -> bool:
    for node in nodes:
        match node:
            case ast.Attribute(ast.Name(name)) if name in functions:
                return True
            case ast.Name(name) | ast.Attribute(_, name) if name in _SURROUNDINGS - functions:
                return True
            case ast.Return(made) | ast.Yield(made) | ast.Assign([ast.Attribute()], made) if made:
                if _callee(made) in functions and _callee(made)[:1].isupper():  # A fixture makes an object.
                    return True
    return False


def _uses_results_as_objects(tree: ast.Module, functions: set[str]) -> bool:
    """Whether the test calls what a function returns, or wants more of it than the attributes of data."""
    made_by = {
        target.id: _callee(node.value)
        for node in ast.walk(tree)
        if isinstance(node, ast.Assign)
        for target in node.targets
        if isinstance(target, ast.Name)
    }

    def maker(node: ast.expr) -> str:
        return made_by.get(node.id, "") if isinstance(node, ast.Name) else _callee(node)

    for node in ast.walk(tree):
        match node:
            case ast.Call(value) if maker(value) in functions:
                return True
            case ast.Attribute(value, attribute) if maker(value) in functions:
                if maker(value)[:1].isupper() or attribute not in DATA_ATTRIBUTES:
                    return True
    return False


def _callee(node: ast.expr) -> str:
    return node.func.id if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) else ""
