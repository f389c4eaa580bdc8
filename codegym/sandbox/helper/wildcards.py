"""Keeps an object that equals anything from passing a test that runs beside the program.

Test code is compiled so that what it compares is first tried against values that no answer equals.
"""

import ast
import builtins
import contextlib
import gc
import re
import sys
from collections import deque
from types import CodeType, WrapperDescriptorType
from typing import Any

_PLAIN = {int, float, str, bytes, bool, complex, type(None), type}
_DECOYS = (object(), 7_919_000_104_729)
_ITERABLE_DECOYS = ("\0decoy", ["\0decoy"], ("\0decoy",), {"\0decoy": 0})
_OF_LIBRARIES = re.compile(r"^(numpy|pandas|scipy|sympy|matplotlib|unittest)|\.ApproxNumpy\.")
_COMPARING = re.compile("assert|equal|close|approx", re.IGNORECASE)

_test_files: set[str] = set()


def guard(tree: ast.Module, filename: str) -> ast.Module:
    """Changes the tree in place. Wildcards that this file defines, and its own `mock.ANY`, stay allowed."""
    _test_files.add(filename)
    vars(builtins).update({"@genuine": _genuine, "@own": _own})
    for node in list(ast.walk(tree)):
        match node:
            case ast.Compare(left, operators, others) if not isinstance(operators[0], ast.Is | ast.IsNot):
                node.left, *node.comparators = map(_checked, [left, *others])
            case ast.BinOp(left, ast.Sub(), right):
                node.left, node.right = _checked(left), _checked(right)
            case ast.Call(ast.Name(name) | ast.Attribute(_, name) as callee) if _COMPARING.search(name):
                node.args = list(map(_checked, node.args))
                for keyword in node.keywords:
                    keyword.value = _checked(keyword.value)
                if isinstance(callee, ast.Attribute) and name.startswith("assert_"):  # of a mock
                    callee.value = _checked(callee.value)
    return tree


def compiled(source: str) -> CodeType:
    return compile(guard(claim_any(ast.parse(source)), "<test>"), "<test>", "exec")


def claim_any(tree: ast.Module) -> ast.Module:
    """Gives test code an `ANY` of its own, which can be told from one that the program returns."""
    claimed: ast.Module = _Claimer().visit(tree)
    return claimed


class _Claimer(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> Any:
        match node:
            case ast.Name("ANY", ast.Load()) | ast.Attribute(_, "ANY", ast.Load()):
                return _through("@own", node)
        return self.generic_visit(node)


def _checked(value: ast.expr) -> ast.expr:
    return value if isinstance(value, ast.Constant | ast.Starred) else _through("@genuine", value)


def _through(function: str, value: ast.expr) -> ast.expr:
    name = ast.copy_location(ast.Name(function, ast.Load()), value)
    return ast.copy_location(ast.Call(name, [value], []), value)


def _own(value: Any) -> Any:
    return type("ANY", (type(value),), {})() if type(value).__name__ == "_ANY" else value


def _genuine(value: Any) -> Any:
    pending, seen = [value], set()
    while pending:
        if type(each := pending.pop()) in _PLAIN or id(each) in seen:
            continue
        seen.add(id(each))
        if _equals_anything(each):
            raise AssertionError(f"a {type(each).__name__} object that equals anything is no answer")
        if not set(map(type, parts := _parts(each))) <= _PLAIN:
            pending += parts
    return value


def _parts(value: Any) -> Any:
    """What comparing it may compare in turn."""
    kind = type(value)
    if issubclass(kind, dict):
        return dict.values(value)
    if issubclass(kind, list | tuple | deque):
        return list(value)
    if (mock := sys.modules.get("unittest.mock")) and issubclass(kind, mock.NonCallableMock):
        return value.call_args_list
    return gc.get_referents(value) if _compares_by_own_code(kind) else ()


def _compares_by_own_code(kind: type) -> bool:
    methods = (each for each in (kind.__eq__, kind.__ne__) if not isinstance(each, WrapperDescriptorType))
    return not all(map(_is_trusted, methods))


def _is_trusted(method: Any) -> bool:
    if hasattr(type(method), "assert_called"):  # A mock's, which would record a decoy.
        return method._mock_return_value is sys.modules["unittest.mock"].DEFAULT
    is_of_tests = hasattr(method, "__code__") and method.__code__.co_filename in _test_files
    name = f"{getattr(method, '__module__', '')}.{getattr(method, '__qualname__', '')}"
    return is_of_tests or bool(_OF_LIBRARIES.search(name))


def _equals_anything(value: Any) -> bool:
    kind = type(value)
    if kind.__name__ != "_ANY" and not _compares_by_own_code(kind):
        return False
    # An empty collection that compares with `zip` equals any sequence, and means no harm.
    for decoy in _DECOYS if hasattr(kind, "__iter__") else _DECOYS + _ITERABLE_DECOYS:
        with contextlib.suppress(Exception):
            if value == decoy or not value != decoy:  # noqa: SIM202
                return True
    return False
