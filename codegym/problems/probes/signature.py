"""A problem's signature, and stock values for it where the visible tests give nothing to change."""

import ast
from typing import Any

from codegym.problems.parsing import try_parse
from codegym.problems.problem import Problem
from codegym.problems.syntax import find_function

Arguments = list[Any]

_STOCK: dict[str, list[Any]] = {
    "int": [4, 12, 7, 30, 9, 2],
    "float": [0.5, 2.0, 3.25, 1.0, 4.5, 2.2],
    "bool": [True, False],
    "str": ["abcab", "ab", "Hello world", "a", "1011", "110"],
    "Any": [3, "a", 2.5, 0, None, "7"],
}
_UNTYPED = [4, "abcab", [4, 12, 7, 30], 12, "Hello world", [2, 9, 2, 1, 2], 30, "ab", [7, 3]]
"""For a parameter with no annotation. Most programs reject a wrong type, so it counts little."""
_STOCK_CALLS = 9


def function_of(problem: Problem) -> ast.FunctionDef | None:
    """The entry point in the starter code, with all that a caller gives by position in `args.args`."""
    tree = try_parse(problem.starter) or try_parse(f"{problem.starter.rstrip()} pass")
    if function := find_function(tree, problem.entry_point or "") if tree else None:
        positional = function.args.posonlyargs + function.args.args
        function.args.posonlyargs = []
        function.args.args = [each for each in positional if each.arg != "self"]
    return function


def stock_calls(parameters: list[ast.arg], examples: list[Arguments]) -> list[Arguments]:
    """Stand-ins, where there is no example or an argument is empty in all of them."""
    columns = [list(column) for column in zip(*examples, strict=True)] or [[] for _ in parameters]
    blank = [place for place, column in enumerate(columns) if all(each in ("", []) for each in column)]
    if not blank or len(parameters) < len(columns):
        return []
    for place in blank:
        stock, seen = _stock(parameters[place].annotation), columns[place]
        if seen and set(map(type, stock)) != {type(seen[0])}:
            stock = _stock(ast.Name(type(seen[0]).__name__))
        shift = place * (3 if stock is _UNTYPED else 1) % max(len(stock), 1)
        columns[place] = stock[shift:] + stock[:shift]
    if not all(columns):
        return []
    return [[column[turn % len(column)] for column in columns] for turn in range(_STOCK_CALLS)]


def _stock(annotation: ast.expr | None) -> list[Any]:
    """Empty for a type that has no literals."""
    match annotation:
        case None:
            return _UNTYPED
        case ast.Name("list" | "List"):
            return _lists(_STOCK["int"])
        case ast.Name(name):
            return _STOCK.get(name, [])
        case ast.BinOp(inner) | ast.Subscript(ast.Name("Optional"), inner):
            return _stock(inner)
        case ast.Subscript(ast.Name("list" | "List" | "Sequence" | "Iterable"), inner):
            return _lists(_stock(inner))
        case ast.Subscript(ast.Name("set" | "Set"), ast.Name() as inner):
            return [set(items) for items in _lists(_stock(inner)) if not isinstance(items[0], list)]
        case ast.Subscript(ast.Name("tuple" | "Tuple"), ast.Tuple([inner, ast.Constant()])):
            return list(map(tuple, _lists(_stock(inner))))
        case ast.Subscript(ast.Name("tuple" | "Tuple"), ast.Tuple(parts)):
            return list(zip(*map(_stock, parts), strict=False))
        case ast.Subscript(ast.Name("dict" | "Dict"), ast.Tuple([ast.Name("int" | "str" as key), inner])):
            return [dict(zip(_STOCK[key], values, strict=False)) for values in _lists(_stock(inner))]
    return []


def _lists(items: list[Any]) -> list[list[Any]]:
    return [items[:4], items[::-1], items[1:] + items[1:3]] if items else []
