"""A Python file as statements that can be taken one by one, each with those that it needs."""

import ast
import copy
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from codegym.problems.imports import imports_in
from codegym.problems.syntax import (
    AnyImport,
    Definition,
    Function,
    bound_names,
    is_main_guard,
    loaded_names,
    running,
    spelling,
)

_HOOK = re.compile(r"(async)?(set_?up|tear_?down).*|pytest.*|__\w+__", re.IGNORECASE)
_RANDOM = re.compile(r"random|seed|rng", re.IGNORECASE)


@dataclass(eq=False)
class Unit:
    """A statement of the module, or of a class of tests. Names have a prefix: `.attribute` and `@fixture`."""

    node: ast.stmt
    line: int
    """Its place among the file's units."""
    owner: "Unit | None"
    is_class: bool = False
    """Then its members are units of their own."""
    binds: set[str] = field(default_factory=set)
    is_implicit: bool = False
    """It bears on tests that never name it, as `setUp` does."""

    def __post_init__(self) -> None:
        self.uses = _uses(self.node, self.is_class)
        self.imports = [] if self.is_class else list(imports_in(self.node))

    @property
    def name(self) -> str:
        return getattr(self.node, "name", "")

    @property
    def qualified_name(self) -> str:
        return f"{self.owner.qualified_name}.{self.name}" if self.owner else self.name

    @property
    def is_fixture(self) -> bool:
        return any(decorator_name(each) == "fixture" for each in getattr(self.node, "decorator_list", ()))

    @property
    def is_test(self) -> bool:
        return isinstance(self.node, Function) and self.name.startswith("test") and not self.is_fixture


class Units:
    def __init__(self, tree: ast.Module) -> None:
        self.all: list[Unit] = []
        self._binders: dict[str, list[Unit]] = defaultdict(list)
        plain = (each for each in tree.body if not isinstance(each, Definition | AnyImport))
        names = (node for node in running(*plain) if isinstance(node, ast.Name))
        self._variables = {node.id for node in names if isinstance(node.ctx, ast.Store)}
        self._add(tree.body, None)
        self.tests = {unit.qualified_name: unit for unit in self.all if unit.is_test}

    @cached_property
    def implicit(self) -> list[Unit]:
        return [unit for unit in self.all if unit.is_implicit]

    def binders(self, name: str) -> list[Unit]:
        return self._binders.get(name, [])

    def needed(self, units: Iterable[Unit] = (), names: Iterable[str] = ()) -> set[Unit]:
        """These, those that bind the names, and all that they need. A member comes only with its class."""
        chosen: set[Unit] = set()
        waiting: dict[Unit, list[Unit]] = defaultdict(list)
        wanted = set(names)
        pending = [*units, *(unit for name in wanted for unit in self.binders(name))]
        while pending:
            if (unit := pending.pop()) in chosen:
                continue
            if unit.owner and unit.owner not in chosen:
                waiting[unit.owner].append(unit)
                continue
            chosen.add(unit)
            pending += waiting.pop(unit, ())
            pending += (binder for name in unit.uses - wanted for binder in self.binders(name))
            wanted |= unit.uses
        return chosen

    def _add(self, body: list[ast.stmt], owner: Unit | None) -> None:
        for node in body:
            if is_main_guard(node) or isinstance(node, ast.Pass) or _is_docstring(node):
                continue
            members = node.body if isinstance(node, ast.ClassDef) and self._holds_tests(node) else []
            unit = Unit(node, len(self.all), owner, is_class=bool(members))
            names = {unit.name} if unit.name else bound_names(node, top_level=True)
            if not isinstance(node, Definition | AnyImport):
                changed = set(_changed(node))
                names |= changed & self._variables
                is_random = any(map(_RANDOM.search, unit.uses))  # What it draws depends on when it runs.
                unit.is_implicit = is_random or bool(changed - self._variables - {"sys.path"})
            decorators = (
                " ".join(map(ast.unparse, getattr(node, "decorator_list", ()))) if unit.is_fixture else ""
            )
            unit.is_implicit |= "autouse" in decorators or any(map(_HOOK.fullmatch, names)) or "*" in names
            unit.binds = names | {f".{name}" for name in names if owner}
            if unit.is_fixture or isinstance(node, ast.ImportFrom):
                unit.binds |= {f"@{name}" for name in (*names, *re.findall(r"name='(\w+)'", decorators))}
            self.all.append(unit)
            for name in unit.binds:
                self._binders[name].append(unit)
            self._add(members, unit)

    def _holds_tests(self, node: ast.ClassDef) -> bool:
        bases = list(map(spelling, node.bases))
        return (
            any(getattr(member, "name", "").lower().startswith("test") for member in node.body)
            or any(base.endswith("TestCase") for base in bases)
            or any(unit.is_class for base in bases for unit in self.binders(base))
        )


def written(units: Iterable[Unit]) -> str:
    """As source, in the file's order."""
    bodies: dict[Unit | None, list[ast.stmt]] = {None: []}
    for unit in sorted(units, key=lambda each: each.line):
        node = unit.node
        if unit.is_class:
            node = copy.copy(node)
            bodies[unit] = vars(node)["body"] = []
        bodies[unit.owner].append(node)
    for owner, body in bodies.items():
        body += [ast.Pass()] * bool(owner and not body)
    return ast.unparse(ast.Module(bodies[None], []))


def decorator_name(decorator: ast.expr) -> str:
    """`skip` for `pytest.mark.skip(reason="...")`."""
    return spelling(getattr(decorator, "func", decorator)).rpartition(".")[2]


def _uses(node: ast.stmt, is_class: bool) -> set[str]:
    parts: list[ast.AST] = [node]
    if is_class and isinstance(node, ast.ClassDef):
        parts = [*node.bases, *node.keywords, *node.decorator_list]
    names: set[str] = set()
    for each in (inner for part in parts for inner in ast.walk(part)):
        match each:
            case ast.Name(name, ast.Load()):
                names.add(name)
            case ast.Attribute(_, name):
                names.add(f".{name}")
            case ast.arg(name) | ast.Constant(str(name)) if name.isidentifier():
                names.add(f"@{name}")
    if isinstance(node, Function) and not any(isinstance(each, ast.Global) for each in running(*node.body)):
        targets = (target for each in node.body if isinstance(each, ast.Assign) for target in each.targets)
        local = {*map(spelling, targets), *(each.arg for each in node.args.args)}
        names -= local.difference(*map(loaded_names, [node.args, *node.decorator_list]))
    return names


def _changed(statement: ast.stmt) -> Iterator[str]:
    """The name at the root of each call that is made for its effect, and of each item or attribute set."""
    for node in running(statement):
        is_call = isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)
        is_set = isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load)
        if is_call or is_set:
            while not spelling(node) and (
                inner := getattr(node, "value", None) or getattr(node, "func", None)
            ):
                node = inner
            yield "sys.path" if spelling(node).startswith("sys.path") else spelling(node).partition(".")[0]


def _is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
