"""Cuts test files into what all tests share and what each alone needs, so that one gives away no other."""

import ast
import copy
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from codegym.problems.checks import Function
from codegym.problems.imports import imports_in, names_of_program, spelling
from codegym.problems.parsing import parse, parse_expression, try_parse
from codegym.problems.problem import Problem, Suite, SuiteTest
from codegym.problems.suites.collecting import Item
from codegym.problems.suites.delivery import MAY_ANSWER, Delivery, words_in
from codegym.problems.suites.units import Unit, Units, decorator_name, written
from codegym.problems.syntax import used_names


def cut(problem: Problem, suite: Suite, items: Sequence[Item]) -> tuple[Suite, list[SuiteTest]]:
    files = dict(suite.files)
    trees = {
        name: try_parse(data) or ast.Module([], []) for name, data in files.items() if name.endswith(".py")
    }
    delivery = Delivery(problem, suite, trees)
    aliases = [f"{module.replace('.', '/')}.py" for module in suite.modules]
    support = {name: Units(tree) for name, tree in trees.items() if name not in (*suite.test_files, *aliases)}
    program = try_parse(problem.solution or problem.starter) if suite.shares_names else None
    imported = {
        word for tree in trees.values() for each in imports_in(tree) for word in each.dotted.split(".")
    }
    tests: list[SuiteTest] = []
    shared: set[str] = set()
    for path in suite.test_files:
        file = _TestFile(trees[path], suite, is_imported=PurePosixPath(path).stem in imported)
        base = written(file.base(used_names(program) if program else set()))
        files[path] = base.encode()
        shared |= {path, *delivery.needed_by(words_in(parse(base)))}
        for item, code, units, position in file.pieces([item for item in items if item.place[0] == path]):
            source = "\n\n".join([written(units), *_from_other_files(path, units, support)])
            words = words_in(parse(source))
            name = "::".join([*item.place[:-1], item.label])
            needs = delivery.needed_by(words), delivery.named_by(words)
            tests.append(SuiteTest(source, name, item.place, code, position, *needs))
    shared.update(delivery.for_all_tests)
    kept = shared.union(delivery.given, *(test.files for test in tests))
    kept_files = tuple((name, data) for name, data in files.items() if name in kept)
    return replace(suite, files=kept_files, given=delivery.given, shared=tuple(sorted(shared))), _together(
        tests
    )


class _TestFile:
    def __init__(self, tree: ast.Module, suite: Suite, is_imported: bool) -> None:
        self._units, self._is_imported = Units(tree), is_imported
        self._tests = {unit.qualified_name: unit for unit in self._units.all if unit.is_test}
        self._of_program = names_of_program(tree, suite.modules).keys()
        self._local = {part for name, _ in suite.files for part in PurePosixPath(name).with_suffix("").parts}

    def base(self, used_by_program: set[str]) -> set[Unit]:
        """All but the tests, and the helpers and data that only tests use."""
        units = self._units
        if self._is_imported:  # Another file may inherit its tests.
            return set(units.all)
        classes = [unit for unit in units.all if unit.is_class]
        of_tests = units.needed([*classes, *(unit for unit in units.all if unit.is_test)])
        asked = {name for unit in units.all for name in unit.uses if name.startswith("@")}
        runners = {name for unit in self._tests.values() for name in unit.binds}

        def is_shared(unit: Unit) -> bool:
            if isinstance(unit.node, ast.Import | ast.ImportFrom):
                is_helper = any(each.top in self._local for each in imports_in(unit.node))
                return not is_helper or unit.is_implicit or bool(unit.binds & asked)
            is_unnamed = unit not in of_tests and not (unit.name and unit.uses & runners)
            return unit.is_class or unit.is_fixture or unit.is_implicit or is_unnamed

        return units.needed(filter(is_shared, units.all), used_by_program)

    def pieces(self, items: list[Item]) -> Iterator[tuple[Item, str, set[Unit], int]]:
        """Each item with its code, the units of that, and its position among the code's items."""
        seen: Counter[object] = Counter()
        for item in items:
            _, *classes, name = item.place
            test = self._tests.get(item.definition)
            if test is None or test.name != name:  # Made or inherited as the file runs, so the base has it.
                yield item, "", self._units.needed(self._units.implicit, [*classes, name]), item.position
                continue
            units = self._units.needed([self._narrowed(test, item), *self._units.implicit], classes)
            code = written(units)
            yield item, code, units, seen[item.place, code]
            seen[item.place, code] += 1

    def _narrowed(self, test: Unit, item: Item) -> Unit:
        """With the item's own row in each `parametrize`."""
        if not item.rows:
            return test
        node = copy.copy(test.node)
        assert isinstance(node, Function)
        node.decorator_list = list(map(copy.copy, node.decorator_list))
        marks = [each for each in node.decorator_list if decorator_name(each) == "parametrize"]
        for mark, (index, literal) in (
            zip(marks[::-1], item.rows, strict=True) if len(marks) == len(item.rows) else ()
        ):
            assert isinstance(mark, ast.Call)
            given = dict(zip(("argnames", "argvalues", "indirect"), mark.args, strict=False))
            given |= {each.arg or "": each.value for each in mark.keywords if each.arg != "ids"}
            if "argvalues" in given and (row := self._row(given.pop("argvalues"), index, literal)):
                mark.args = [given.pop("argnames"), ast.List([row])]
                mark.keywords = [ast.keyword(name or None, value) for name, value in given.items()]
        return replace(test, node=node)

    def _row(self, table: ast.expr, index: int | None, literal: str) -> ast.expr | None:
        match [unit.node for unit in self._units.binders(spelling(table))]:
            case [ast.Assign([ast.Name()], value) | ast.AnnAssign(_, _, ast.expr() as value)]:
                table = value
        rows = table.elts if isinstance(table, ast.List | ast.Tuple) else []
        if rows and index is not None and not any(isinstance(row, ast.Starred) for row in rows):
            return rows[index]
        names = used_names(table).union(*(unit.uses for unit in self._units.needed(names=used_names(table))))
        # A value that came from the reference solution need not be another program's.
        return parse_expression(literal) if literal and names.isdisjoint(self._of_program) else None


def _from_other_files(path: str, units: set[Unit], support: dict[str, Units]) -> Iterator[str]:
    """The fixtures and helpers that a test uses, each under the name of its file."""
    parents = PurePosixPath(path).parents
    conftests = [name for parent in parents if (name := str(parent / "conftest.py")) in support]
    units = set(units)
    for name in [*conftests, *(name for name in support if not name.endswith("conftest.py"))]:
        uses = {used for unit in units for used in unit.uses}
        imports = [each for unit in units for each in imports_in(unit.node)]
        if name in conftests:
            wanted = {used for used in uses if used.startswith("@")}
        elif MAY_ANSWER.search(name):  # A test may compare the program with it, but no model may see it.
            continue
        elif own := [each for each in imports if PurePosixPath(name).stem in each.dotted.split(".")]:
            members = {each.member for each in own if each.member and each.bound in uses}
            wanted = members | {used.lstrip(".") for used in uses if used[0] in ".@"}
            wanted |= uses if any(each.member == "*" for each in own) else set()
        else:
            continue
        if found := support[name].needed(support[name].implicit, wanted):
            units |= found
            yield f"# {name}\n{written(found)}"


def _together(tests: list[SuiteTest]) -> list[SuiteTest]:
    """Tests that cannot be told apart by their source follow one another, to be held out as one."""
    first: dict[str, int] = {}
    for position, test in enumerate(tests):
        first.setdefault(test.source, position)
    return sorted(tests, key=lambda test: first[test.source])
