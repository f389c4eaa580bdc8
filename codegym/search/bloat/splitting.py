"""Splits code that a model wrote into single assignments, each to a variable of its own."""

import ast
import textwrap
from collections.abc import Iterator, Sequence

from codegym.problems.syntax import loaded_names, try_parse
from codegym.search.bloat.program import BloatedProgram, Variable
from codegym.search.bloat.renaming import renamed, variable

LAZY_BUILTINS = {"enumerate", "filter", "map", "reversed", "zip"}
CLOCKS = {"now", "today", "utcnow"}
MAX_STATEMENT_LINES = 12
MAX_EXPRESSION_NODES = 200


def single_assignments(code: str, program: BloatedProgram, parameters: Sequence[str] = ()) -> list[Variable]:
    """The lines with which `code` continues `program`, named new1, new2... Loops and ifs are skipped.

    `parameters` are the names that `code` has for the program's own, if they differ.
    """
    splitter = _Splitter(program, parameters)
    for statement in _statements(code):
        splitter.add(statement)
    return splitter.lines


def _statements(code: str) -> Iterator[ast.stmt]:
    """The statements that parse: a broken or cut-off one costs only itself."""
    lines = textwrap.dedent(code).split("\n")
    start = 0
    while start < len(lines):
        length = 1
        for tried in range(1, MAX_STATEMENT_LINES + 1):
            if module := try_parse("\n".join(lines[start : start + tried])):
                yield from module.body
                length = tried
                break
        start += length


class _Splitter:
    def __init__(self, program: BloatedProgram, parameters: Sequence[str]) -> None:
        self.lines: list[Variable] = []
        self._meanings: dict[str, ast.expr] = {each.name: variable(each.name) for each in program.variables}
        for name, parameter in zip(parameters, program.parameters, strict=False):
            self._meanings[name] = variable(parameter.name)
        self._closures: dict[str, set[str]] = {}

    def add(self, statement: ast.stmt) -> None:
        nodes = list(ast.walk(statement))
        binds_or_suspends = (ast.NamedExpr, ast.Yield, ast.YieldFrom, ast.Await)
        if len(nodes) > MAX_EXPRESSION_NODES or any(isinstance(node, binds_or_suspends) for node in nodes):
            return
        if any(isinstance(node, ast.Attribute) and node.attr in CLOCKS for node in nodes):
            return  # its value would go into a prompt, and differ on a replay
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

    def _evaluate(self, value: ast.expr) -> ast.expr:
        match value:
            case ast.GeneratorExp(elt=element, generators=generators):
                value = ast.ListComp(element, generators)
            case ast.Call(func=ast.Name(id=name)) if name in LAZY_BUILTINS - self._meanings.keys():
                # Reading an iterator would use it up for every later line.
                value = ast.List([ast.Starred(value, ast.Load())], ast.Load())
        return self._emit(renamed(value, self._meanings))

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
                    item = self._emit(ast.parse(f"[*{whole}][{index}]", mode="eval").body)
                    self._assign(part.value if isinstance(part, ast.Starred) else part, item)

    def _bind(self, name: str, meaning: ast.expr) -> None:
        self._meanings[name] = meaning
        self._closures.pop(name, None)
        # A lambda looks its names up when it is called, so one that was written out earlier is now stale.
        for function in [function for function, used in self._closures.items() if name in used]:
            self._bind(function, ast.Constant(None))

    def _emit(self, value: ast.expr) -> ast.expr:
        self.lines.append(Variable(f"new{len(self.lines) + 1}", ast.unparse(value)))
        return variable(self.lines[-1].name)
