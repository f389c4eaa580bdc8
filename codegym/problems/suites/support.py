"""Gives one test function the part of its file that it needs."""

import ast
import copy
from collections import defaultdict
from collections.abc import Iterator

from codegym.problems.parsing import parse, parse_expression
from codegym.problems.suites.calling import Case, Module, calls_of, undecorated
from codegym.problems.suites.checks import Definition, Function
from codegym.problems.syntax import bound_names, used_names


class Support:
    """A test file without its tests."""

    def __init__(self, statements: list[ast.stmt]) -> None:
        self._module = Module(statements)
        self._statements = list(map(undecorated, statements))
        self._uses = list(map(used_names, self._statements))
        self._sources: dict[str, list[int]] = defaultdict(list)
        for position, statement in enumerate(self._statements):
            for name in bound_names(statement, top_level=True) | _changed_names(statement):
                self._sources[name].append(position)

    def pieces(self, case: Case) -> Iterator[ast.Module]:
        test = undecorated(case.function)
        for lines, arguments in calls_of(case, self._module):
            if arguments is not None and (only := _as_one_assert(case.function, arguments)):
                yield ast.Module([*self._needed(only), only], [])
                continue
            call = parse("\n".join(lines)).body
            body = self._needed(test, *call)
            if case.classes:
                body = [_with(test, each) if _is_class(each, case.classes[0]) else each for each in body]
            else:
                body = [*(each for each in body if getattr(each, "name", "") != case.function.name), test]
            yield ast.Module([*body, *call], [])

    def _needed(self, *users: ast.stmt) -> list[ast.stmt]:
        wanted = {"*"}.union(*map(used_names, users))
        needed: set[int] = set()
        while wanted:
            for position in self._sources.get(wanted.pop(), ()):
                if position not in needed:
                    needed.add(position)
                    wanted |= self._uses[position]
        return [self._statements[position] for position in sorted(needed)]


def _changed_names(statement: ast.stmt) -> set[str]:
    """Such as `cases.append(1)` and `random.seed(1)` may change."""
    is_naming = isinstance(statement, ast.Assign) and all(isinstance(t, ast.Name) for t in statement.targets)
    return set() if is_naming or isinstance(statement, Definition) else used_names(statement)


def _is_class(statement: ast.stmt, original: ast.ClassDef) -> bool:
    return isinstance(statement, ast.ClassDef) and statement.name == original.name


def _with(method: ast.stmt, owner: ast.stmt) -> ast.stmt:
    owner = copy.copy(owner)
    assert isinstance(owner, ast.ClassDef)
    owner.body = [*(each for each in owner.body if not isinstance(each, ast.Pass)), method]
    return owner


def _as_one_assert(function: Function, arguments: dict[str, str]) -> ast.Assert | None:
    """A test of one assert becomes that assert, which is clearer to a model and cheaper to judge."""
    match function.body:
        case [ast.Assert(test)] | [ast.Expr(ast.Constant()), ast.Assert(test)] if not bound_names(test):
            names = [node.id for node in ast.walk(test) if isinstance(node, ast.Name)]
            if all(names.count(name) <= 1 for name in arguments):
                return ast.Assert(_Substitution(arguments).visit(copy.deepcopy(test)))
    return None


class _Substitution(ast.NodeTransformer):
    def __init__(self, sources: dict[str, str]) -> None:
        self._sources = sources

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return parse_expression(self._sources[node.id]) if node.id in self._sources else node
