"""Cuts a task's test code into what all tests share and what each alone needs, so none gives another away."""

import ast
import copy
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from codegym.problems.imports import local_names, names_of_program
from codegym.problems.parsing import parse, parse_expression, parse_starter
from codegym.problems.problem import Problem, Suite, SuiteTest
from codegym.problems.suites.collecting import Item
from codegym.problems.suites.delivery import MAY_ANSWER, Delivery, is_conftest, is_of_tests, words_in
from codegym.problems.suites.units import Unit, Units, decorator_name, written
from codegym.problems.syntax import AnyImport, Function, spelling, used_names

Parts = dict[str, set[Unit]]
"""Some of the statements of each of some files."""


def cut(problem: Problem, suite: Suite, items: Sequence[Item]) -> tuple[Suite, list[SuiteTest]]:
    trees = suite.trees()
    delivery = Delivery(problem, suite, trees)
    # Each comes after the files that it imports.
    order = sorted(trees, key=lambda name: (is_conftest(name), len(delivery.with_needs([name]))))
    aliases = [f"{module.replace('.', '/')}.py" for module in suite.modules]
    helpers = {PurePosixPath(name).stem for name in trees if name not in aliases}
    code = _Code(
        {name: Units(_one_name_each(trees[name], helpers)) for name in order if name not in aliases}, suite
    )
    program = parse_starter(problem.solution or problem.starter)
    bases = code.bases(delivery.given, used_names(program) if suite.shares_names else set())
    texts = {name: written(units) for name, units in bases.items()}
    delivery.words |= {name: words_in(parse(text)) for name, text in texts.items()}

    tests = []
    seen: Counter[object] = Counter()
    for item in items:
        path = item.place[0]
        parts, is_written = code.of_item(item, trees[path])
        own = written(parts.pop(path))
        others = {name: written(parts[name]) for name in order if parts.get(name)}
        shown = (f"# {name}\n{text}" for name, text in others.items() if not MAY_ANSWER.search(name))
        later = ((name, parts[name] - bases[name]) for name in others if name in bases)
        words = set[str]().union(*(words_in(parse(text)) for text in (own, *others.values())))
        test = SuiteTest(
            source="\n\n".join([own, *shown]),
            name="::".join([*item.place[:-1], item.label]),
            place=item.place,
            code=own if is_written else "",
            position=seen[item.place, own] if is_written else item.position,
            files=delivery.with_needs(delivery.named_by(words)),
            inputs=tuple(name for name in delivery.named_by(words) if name not in trees),
            support=tuple((name, written(units)) for name, units in later if units),
        )
        tests.append(test)
        seen[item.place, own] += 1
    shared = delivery.for_all_tests()
    kept = {*shared, *delivery.given}.union(*(test.files for test in tests))
    files = dict(suite.files) | {name: text.encode() for name, text in texts.items()}
    kept_files = tuple((name, data) for name, data in files.items() if name in kept)
    return replace(suite, files=kept_files, given=delivery.given, shared=shared), _together(tests)


class _Code:
    """A task's Python files, apart from the program."""

    def __init__(self, files: Mapping[str, Units], suite: Suite) -> None:
        self._files, self._suite = files, suite
        self._with_fixtures = [name for name in files if name in suite.test_files or is_conftest(name)]
        self._local = local_names(files)
        self._units = [unit for file in files.values() for unit in file.all]
        autouse = {unit.name for unit in self._units if unit.is_fixture and unit.is_implicit}
        for unit in self._units:
            unit.is_implicit |= any(each.member in autouse for each in unit.imports)

    def bases(self, given: Collection[str], used_by_program: set[str]) -> Parts:
        """Of each file that is cut: all but the tests, and the fixtures, helpers and data that tests name."""
        files, test_files = self._files, self._suite.test_files
        imports = [each for unit in self._units for each in unit.imports]
        imported = {word for each in imports for word in each.dotted.split(".")}
        # Code may reach into these without saying for what.
        searched = {
            name for unit in self._units if unit.uses & {"getattr", "vars", "dir"} for name in unit.uses
        }
        opened = {each.module.rpartition(".")[2] for each in imports if each.member == "*"}
        opened |= {each.dotted.rpartition(".")[2] for each in imports if each.bound in searched}
        computes_fixtures = any(".getfixturevalue" in unit.uses for unit in self._units)
        # Another file may inherit an imported file's tests, and the program may import any other module.
        cut = [name for name in test_files if _module_name(name) not in imported]
        helpers = (name for name in files if is_of_tests(name) and name not in (*test_files, *given))
        cut += [name for name in helpers if _module_name(name) not in opened]
        tests = {name: {each for each in files[name].all if each.is_test or each.is_class} for name in cut}
        named = set[Unit]().union(*self._needed(tests, self._with_fixtures).values())
        test_names = {name for part in tests.values() for unit in part if unit.is_test for name in unit.binds}

        def is_shared(name: str, unit: Unit) -> bool:
            if name not in cut or unit.is_class or unit.is_implicit or unit.binds & used_by_program:
                return True
            if isinstance(unit.node, AnyImport):
                return unit not in named or self._local.isdisjoint(each.top for each in unit.imports)
            if unit.is_fixture and (computes_fixtures or unit.owner or name not in self._with_fixtures):
                return True
            if unit.owner and name not in test_files:  # of a class that tests inherit from
                return True
            return unit not in named and not (unit.name and unit.uses & test_names)

        shared = {name: {unit for unit in file.all if is_shared(name, unit)} for name, file in files.items()}
        bases = self._needed(shared, self._with_fixtures)
        return {name: bases[name] for name in cut}

    def of_item(self, item: Item, tree: ast.Module) -> tuple[Parts, bool]:
        """All that it needs, and whether its file spells it out, rather than making or inheriting it."""
        path, *classes, name = item.place
        file = self._files[path]
        above = (str(parent / "conftest.py") for parent in PurePosixPath(path).parents)
        with_fixtures = [path, *above]
        test = file.tests.get(item.definition)
        if test is None or test.name != name:
            units = file.needed(names=[*classes, name])
            return self._needed({path: units}, with_fixtures, f".{name}"), False
        if item.rows:
            test = _narrowed(test, item, file, names_of_program(tree, self._suite.modules))
        return self._needed({path: file.needed([test], classes)}, with_fixtures), True

    def _needed(self, parts: Parts, with_fixtures: Collection[str], *names: str) -> Parts:
        """These, with the fixtures that they ask for and what they import, and so on."""
        while True:
            units = [unit for part in parts.values() for unit in part]
            uses = set(names).union(*(unit.uses for unit in units))
            imports = [each for unit in units for each in unit.imports]
            grown = {}
            for name, file in self._files.items():
                own = [each for each in imports if _module_name(name) in each.dotted.split(".")]
                wanted = {used for used in uses if used[0] == "@" and name in with_fixtures}
                if own:
                    wanted |= {each.member for each in own if each.member}
                    wanted |= {each for used in uses if used[0] in ".@" for each in (used, used[1:])}
                    wanted |= uses if any(each.member == "*" for each in own) else set()
                if own or name in parts or name in with_fixtures:
                    grown[name] = file.needed([*parts.get(name, ()), *file.implicit], wanted)
            if grown == parts:
                return parts
            parts = grown


def _module_name(name: str) -> str:
    path = PurePosixPath(name)
    return path.parent.name if path.name == "__init__.py" else path.stem


def _one_name_each(tree: ast.Module, helpers: set[str]) -> ast.Module:
    """Splits `from helper import a, b`, so that a test which uses one does not bring the other."""
    body: list[ast.stmt] = []
    for node in tree.body:
        if isinstance(node, ast.ImportFrom) and (node.module or "").rpartition(".")[2] in helpers:
            body += (ast.ImportFrom(node.module, [name], node.level) for name in node.names)
        else:
            body.append(node)
    return ast.Module(body, [])


def _narrowed(test: Unit, item: Item, file: Units, of_program: Collection[str]) -> Unit:
    """With the item's own row in each `parametrize`."""
    node = copy.copy(test.node)
    assert isinstance(node, Function)
    node.decorator_list = list(map(copy.copy, node.decorator_list))
    marks = [each for each in node.decorator_list if decorator_name(each) == "parametrize"]
    if len(marks) != len(item.rows):
        return test
    for mark, own_row in zip(marks[::-1], item.rows, strict=True):
        assert isinstance(mark, ast.Call)
        given = dict(zip(("argnames", "argvalues", "indirect"), mark.args, strict=False))
        given |= {each.arg or "": each.value for each in mark.keywords if each.arg != "ids"}
        if "argvalues" in given and (row := _row(given.pop("argvalues"), *own_row, file, of_program)):
            mark.args = [given.pop("argnames"), ast.List([row])]
            mark.keywords = [ast.keyword(name or None, value) for name, value in given.items()]
    return replace(test, node=node)


def _row(
    table: ast.expr, index: int | None, literal: str, file: Units, of_program: Collection[str]
) -> ast.expr | None:
    match [unit.node for unit in file.binders(spelling(table))]:
        case [ast.Assign([ast.Name()], value) | ast.AnnAssign(_, _, ast.expr() as value)]:
            table = value
    rows = table.elts if isinstance(table, ast.List | ast.Tuple) else []
    if rows and index is not None and not any(isinstance(row, ast.Starred) for row in rows):
        return rows[index]
    names = used_names(table).union(*(unit.uses for unit in file.needed(names=used_names(table))))
    # A value that came from the reference solution need not be another program's.
    return parse_expression(literal) if literal and names.isdisjoint(of_program) else None


def _together(tests: list[SuiteTest]) -> list[SuiteTest]:
    """Tests that cannot be told apart by their source follow one another, to be held out as one."""
    first: dict[str, int] = {}
    for position, test in enumerate(tests):
        first.setdefault(test.source, position)
    return sorted(tests, key=lambda test: first[test.source])
