"""Splits code that a model wrote into single assignments, each to a variable of its own."""

import ast
import re
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import takewhile

from codegym.problems.parsing import try_parse
from codegym.problems.syntax import loaded_names
from codegym.search.bloat.program import BloatedProgram, Variable
from codegym.search.bloat.renaming import UNWRITABLE, expression_of, renamed, variable, written
from codegym.search.extraction.dependencies import Statement

LAZY_BUILTINS = {"enumerate", "filter", "map", "reversed", "zip"}
CLOCKS = {"now", "today", "utcnow"}
STEPS = ast.Call | ast.Subscript | ast.BinOp | ast.ListComp | ast.JoinedStr
MAX_STATEMENT_LINES = 12
MAX_EXPRESSION_NODES = 200
# Lambdas are written out where they are used, so a chain of them can double a line again and again.
MAX_WRITTEN_OUT_NODES = 1000
# No line has this name, so one that uses it fails.
UNKNOWN = variable("new0")


def single_assignments(
    code: str, program: BloatedProgram, parameters: Sequence[str] = (), with_parts: bool = False
) -> list[Variable]:
    """The lines with which `code` continues `program`, named new1, new2... Loops are skipped.

    `parameters` are the names that `code` has for the program's own.
    `with_parts` gives each step of an expression a line of its own, as any of them may be the answer.
    """
    splitter = _Splitter(program, parameters, with_parts)
    for statement in _statements(code):
        with suppress(*UNWRITABLE):
            splitter.add(statement)
    return splitter.lines


def _statements(code: str) -> Iterator[ast.stmt]:
    """The statements that parse: a broken or cut-off one costs only itself."""
    lines = textwrap.dedent(code).split("\n")
    start = 0
    while start < len(lines):
        ends = range(start + 1, min(start + MAX_STATEMENT_LINES, len(lines)) + 1)
        if re.match(r"(if|for|while|try|with)\b", lines[start]):
            inside = takewhile(lambda end: re.match(r"\s|el|except|$", lines[end]), ends[:-1])
            ends = ends[: len(list(inside)) + 1][::-1]
        attempts = ((end, try_parse("\n".join(lines[start:end]))) for end in ends)
        start, module = next((each for each in attempts if each[1]), (start + 1, None))
        yield from module.body if module else ()


def _operands(expression: ast.expr) -> list[ast.expr]:
    """The parts that are sure to be evaluated, in the same scope."""
    match expression:
        case ast.Call(ast.Attribute(owner), arguments):
            return [owner, *arguments]
        case ast.Call(_, parts) | ast.JoinedStr(parts) | ast.Tuple(parts) | ast.List(parts):
            return parts
        case ast.Subscript(value) | ast.FormattedValue(value) | ast.Starred(value):
            return [value]
        case ast.BinOp(left, _, right):
            return [left, right]
    return []


class _Splitter:
    """Follows assignments, returns, imports and a simple `if`, and forgets what the rest changes."""

    def __init__(self, program: BloatedProgram, parameters: Sequence[str], with_parts: bool) -> None:
        self.lines: list[Variable] = []
        self._with_parts = with_parts
        self._meanings: dict[str, ast.expr] = {each.name: variable(each.name) for each in program.variables}
        for name, parameter in zip(parameters, program.parameters, strict=False):
            self._meanings[name] = variable(parameter.name)
        self._closures: dict[str, set[str]] = {}
        self._early_returns: list[tuple[ast.expr, ast.expr]] = []

    def add(self, statement: ast.stmt) -> None:
        if self._is_usable(statement):
            self._follow(statement)
        else:
            self._skip(statement)

    def _is_usable(self, statement: ast.stmt) -> bool:
        nodes = list(ast.walk(statement))
        binds_or_suspends = (ast.NamedExpr, ast.Yield, ast.YieldFrom, ast.Await)
        if len(nodes) > MAX_EXPRESSION_NODES or any(isinstance(node, binds_or_suspends) for node in nodes):
            return False
        if any(isinstance(node, ast.Attribute) and node.attr in CLOCKS for node in nodes):
            return False  # its value would go into a prompt, and differ on a replay
        meanings = (self._meanings.get(node.id, node) for node in nodes if isinstance(node, ast.Name))
        return sum(1 for meaning in meanings for _ in ast.walk(meaning)) <= MAX_WRITTEN_OUT_NODES

    def _skip(self, statement: ast.stmt) -> None:
        for name in sorted(Statement(statement, "").sets & self._meanings.keys()):
            self._bind(name, UNKNOWN)

    def _follow(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.Lambda() as function):
                # A function has no value to show, so it is written out wherever it is used.
                self._bind(name, renamed(function, self._meanings))
                self._closures[name] = loaded_names(function)
            case ast.Assign(targets=targets, value=value):
                result = self._evaluate(value)
                for target in targets:
                    self._assign(target, result)
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                self._assign(target, self._evaluate(value))
            case ast.AugAssign(target=ast.Name(id=name), op=operator, value=value):
                self._bind(name, self._evaluate(ast.BinOp(variable(name), operator, value)))
            case ast.If(test, [ast.Return(ast.expr() as value)], otherwise):
                self._early_returns.append((renamed(test, self._meanings), renamed(value, self._meanings)))
                for each in otherwise:
                    self._follow(each)
            case ast.If(test, [ast.Assign([ast.Name(name)], value)], []) if name in self._meanings:
                self._bind(name, self._evaluate(ast.IfExp(test, value, variable(name))))
            case ast.If(
                test, [ast.Assign([ast.Name(name)], value)], [ast.Assign([ast.Name(same)], other)]
            ) if same == name:
                self._bind(name, self._evaluate(ast.IfExp(test, value, other)))
            case ast.Return(ast.expr() as value) if self._early_returns:
                self._evaluate(value)  # the model's special cases may be wrong
                result = renamed(value, self._meanings)
                for test, early in reversed(self._early_returns):
                    result = ast.IfExp(test, early, result)
                self._emit(result)
                self._early_returns.clear()
            case ast.Return(value=ast.expr() as value):
                self._evaluate(value)
            case ast.Import(names=aliases):
                for alias in aliases:
                    self._bind(alias.asname or alias.name, variable(alias.name))
            case ast.ImportFrom(module=str(module), names=aliases):
                for alias in aliases:
                    self._bind(
                        alias.asname or alias.name, ast.Attribute(variable(module), alias.name, ast.Load())
                    )
            case _:
                self._skip(statement)

    def _evaluate(self, value: ast.expr) -> ast.expr:
        match value:
            case ast.GeneratorExp(elt=element, generators=generators):
                value = ast.ListComp(element, generators)
            case ast.Call(func=ast.Name(id=name)) if name in LAZY_BUILTINS - self._meanings.keys():
                # Reading an iterator would use it up for every later line.
                value = ast.List([ast.Starred(value, ast.Load())], ast.Load())
        value = renamed(value, self._meanings)
        if self._with_parts:
            self._emit_parts(value)
        return self._emit(value)

    def _emit_parts(self, whole: ast.expr) -> None:
        """The whole stays as it is: a part may be an iterator, or have no value that can be shown."""
        for part in _operands(whole):
            self._emit_parts(part)
            if isinstance(part, STEPS) and loaded_names(part):
                self._emit(part)

    def _assign(self, target: ast.expr, value: ast.expr) -> None:
        match target:
            case ast.Name(id=name):
                self._bind(name, value)
            case ast.Tuple(elts=parts) | ast.List(elts=parts):
                whole = ast.unparse(value)
                star = next((i for i, part in enumerate(parts) if isinstance(part, ast.Starred)), len(parts))
                for i, part in enumerate(parts):
                    index = (
                        i if i < star else i - len(parts) if i > star else f"{i}:{i + 1 - len(parts) or ''}"
                    )
                    item = self._emit(expression_of(f"[*{whole}][{index}]"))
                    self._assign(part.value if isinstance(part, ast.Starred) else part, item)

    def _bind(self, name: str, meaning: ast.expr) -> None:
        self._meanings[name] = meaning
        self._closures.pop(name, None)
        # A lambda looks its names up when it is called, so one that was written out earlier is now stale.
        for function in [function for function, used in self._closures.items() if name in used]:
            self._bind(function, ast.Constant(None))

    def _emit(self, value: ast.expr) -> ast.expr:
        self.lines.append(Variable(f"new{len(self.lines) + 1}", written(value)))
        return variable(self.lines[-1].name)
