"""Writes out how a runner would call one test: its hooks, its fixtures, and each set of parameters."""

import ast
import copy
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from codegym.problems.limits import check_test_count
from codegym.problems.problem import ProblemError
from codegym.problems.suites.checks import Definition, Function, running
from codegym.problems.syntax import bound_names

_AROUND_MODULE = ("setup_module", "teardown_module", "setUpModule", "tearDownModule")
_AROUND_FUNCTION = ("setup_function", "teardown_function")
MODULE_HOOKS = (*_AROUND_MODULE, *_AROUND_FUNCTION)
_LEFT_OUT = {"skip", "xfail", "expectedFailure"}


@dataclass(frozen=True)
class Case:
    function: Function
    classes: Sequence[ast.ClassDef] = ()
    """Its class, and then that one's bases."""

    @staticmethod
    def is_unittest(classes: Sequence[ast.ClassDef]) -> bool:
        return any(ast.unparse(base).endswith("TestCase") for each in classes for base in each.bases)

    @property
    def decorators(self) -> list[ast.expr]:
        return [mark for each in (self.function, *self.classes) for mark in each.decorator_list]


@dataclass(frozen=True)
class _Choice:
    """One value for each name of a `parametrize`, or a loop over values that are known only when it runs."""

    values: dict[str, str]
    loop: str = ""


class Module:
    """What a test file holds besides its tests."""

    def __init__(self, body: list[ast.stmt]) -> None:
        self.code = [each for each in body if not isinstance(each, Definition)]
        self.classes = {each.name: each for each in body if isinstance(each, ast.ClassDef)}
        self.hooks = [each for each in body if getattr(each, "name", "") in MODULE_HOOKS]
        self.fixtures = fixtures_in(body)


def calls_of(case: Case, module: Module) -> Iterator[tuple[list[str], dict[str, str] | None]]:
    """The lines of each call, with its arguments if there is no more to it than those."""
    if _LEFT_OUT & set(map(_name, case.decorators)):
        return
    marks = [mark for mark in case.decorators if isinstance(mark, ast.Call)]
    axes = [_choices(mark, module.code, n) for n, mark in enumerate(marks) if _name(mark) == "parametrize"]
    check_test_count(math.prod(map(len, axes)))
    for choices in itertools.product(*axes):
        values = {name: value for choice in choices for name, value in choice.values.items()}
        loops = [choice.loop for choice in choices if choice.loop]
        lines = _Call(case, module, values).lines()
        is_all = (
            len(lines) == 1
            and not loops
            and isinstance(bare := undecorated(case.function), ast.FunctionDef)
            and not bare.decorator_list
            and {each.arg for each in bare.args.args} == values.keys()
        )
        for loop in loops:
            lines = [loop, *(f"    {line}" for line in lines)]
        yield lines, values if is_all else None


def fixtures_in(body: Sequence[ast.stmt]) -> dict[str, Function]:
    return {each.name: each for each in body if isinstance(each, Function) and _fixture_mark(each)}


def undecorated(statement: ast.stmt) -> ast.stmt:
    """Without pytest's marks. A fixture gets another name, which leaves its own to its value."""
    if not isinstance(statement, Definition):
        return statement
    bare = copy.copy(statement)
    bare.name = f"make_{bare.name}" if _fixture_mark(statement) else bare.name
    bare.decorator_list = [
        mark
        for mark in bare.decorator_list
        if _name(mark) != "fixture" and "mark" not in ast.unparse(getattr(mark, "func", mark)).split(".")
    ]
    if isinstance(bare, ast.ClassDef):
        bare.body = list(map(undecorated, bare.body)) or [ast.Pass()]
    return bare


class _Call:
    def __init__(self, case: Case, module: Module, values: dict[str, str]) -> None:
        self._case, self._module, self._values = case, module, dict(values)
        self._members = [
            member for each in reversed(case.classes) for member in module.classes[each.name].body
        ]
        self._fixtures = module.fixtures | fixtures_in(self._members)
        self._before: list[str] = []
        self._after: list[str] = []

    def lines(self) -> list[str]:
        case, name = self._case, self._case.function.name
        for mark in case.decorators:
            match mark:
                case ast.Call(_, [condition, *_]) if _name(mark) == "skipif":
                    self._before.append(f"if {ast.unparse(condition)}: pytest.skip('it is marked skipif')")
        self._hooks(self._module.hooks, "", _AROUND_MODULE)
        self._hooks(self._module.hooks, "", () if case.classes else _AROUND_FUNCTION)
        is_unittest = Case.is_unittest(case.classes)
        if case.classes:
            self._before.append(f"test_case = {case.classes[0].name}({repr(name) * is_unittest})")
            for scope in ("_class", "_method", ""):
                self._hooks(self._members, "test_case.", [f"setup{scope}", f"teardown{scope}"])
        for fixture in self._unasked_fixtures():
            self._value(fixture)
        call = "unittest.TestSuite([test_case]).debug()" if is_unittest else self._call(case.function, name)
        returned = [node.value for node in running(*case.function.body) if isinstance(node, ast.Return)]
        if any(returned) and not is_unittest:
            call = f"assert {call} is not False"
        return [*self._before, call, *reversed(self._after)]

    def _hooks(self, body: list[ast.stmt], owner: str, names: Sequence[str]) -> None:
        for hook in {each.name: each for each in body if isinstance(each, Function)}.values():
            if hook.name in names and not _fixture_mark(hook):
                call = f"{owner}{hook.name}({', '.join(['None'] * len(_parameters(hook)))})"
                (self._before if hook.name.startswith("set") else self._after).append(call)

    def _unasked_fixtures(self) -> Iterator[str]:
        yield from (
            name for name, fixture in self._fixtures.items() if "autouse=True" in _fixture_mark(fixture)
        )
        for mark in self._case.decorators:
            if isinstance(mark, ast.Call) and _name(mark) == "usefixtures":
                yield from (ast.unparse(name).strip("'") for name in mark.args)

    def _call(self, function: Function, name: str) -> str:
        """An argument that nothing here provides is left out, and the judge then names it."""
        values = {parameter: self._value(parameter) for parameter in _parameters(function)}
        arguments = ", ".join(f"{parameter}={value}" for parameter, value in values.items() if value)
        is_method = function in self._members or (function is self._case.function and self._case.classes)
        call = f"{'test_case.' if is_method else ''}{name}({arguments})"
        return f"asyncio.run({call})" if isinstance(function, ast.AsyncFunctionDef) else call

    def _value(self, name: str) -> str | None:
        if name not in self._values and (fixture := self._fixtures.get(name)):
            self._values[name] = ""  # Ends a cycle.
            made = self._call(fixture, f"make_{name}")
            if any(isinstance(node, ast.Yield) for node in running(*fixture.body)):
                self._before.append(f"{name}_steps = {made}")
                self._after.append(f"next({name}_steps, None)")
                made = f"next({name}_steps)"
            self._before.append(f"{name}_value = {made}")
            self._values[name] = f"{name}_value"
        return self._values.get(name)


def _choices(mark: ast.Call, module: list[ast.stmt], number: int) -> list[_Choice]:
    given = dict(zip(("argnames", "argvalues", "indirect"), mark.args, strict=False))
    given |= {keyword.arg or "": keyword.value for keyword in mark.keywords}
    match given:
        case {"argnames": ast.Constant(str(text)), "argvalues": table} if "indirect" not in given:
            names = text.replace(",", " ").split()
            is_bare = len(names) == 1
        case {"argnames": ast.List(items) | ast.Tuple(items), "argvalues": table} if "indirect" not in given:
            names, is_bare = [ast.unparse(item).strip("'") for item in items], False
        case _:
            names = []
    if not (names and all(map(str.isidentifier, names))):
        raise ProblemError("parametrize needs its names written out, then its values, and no `indirect`")
    table = _written_out(table, module)
    if isinstance(table, ast.List | ast.Tuple):
        rows = [_row(row, is_bare) for row in table.elts if not _is_left_out(row)]
        if all(len(row) == len(names) and not any(isinstance(v, ast.Starred) for v in row) for row in rows):
            return [_Choice(dict(zip(names, map(ast.unparse, row), strict=True))) for row in rows]
    row = f"row_{number}"
    unpacked = f"row.values if hasattr(row, 'marks') else {'[row]' if is_bare else 'row'}"
    loop = f"for {row} in [{unpacked} for row in {ast.unparse(table)}]:"
    return [_Choice({name: f"{row}[{position}]" for position, name in enumerate(names)}, loop)]


def _written_out(table: ast.expr, module: list[ast.stmt]) -> ast.expr:
    """The value of a name that the module gives once, and never changes."""
    if isinstance(table, ast.Name):
        name = table.id
        uses = [each for each in module if any(getattr(node, "id", "") == name for node in running(each))]
        match uses:
            case [ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value)]:
                return value if name in bound_names(target) and isinstance(target, ast.Name) else table
    return table


def _row(row: ast.expr, is_bare: bool) -> list[ast.expr]:
    if isinstance(row, ast.Call) and _name(row) == "param":
        return row.args
    return [row] if is_bare else getattr(row, "elts", [])


def _is_left_out(row: ast.expr) -> bool:
    marks = [keyword.value for keyword in getattr(row, "keywords", ()) if keyword.arg == "marks"]
    return any(getattr(node, "attr", "") in _LEFT_OUT for mark in marks for node in ast.walk(mark))


def _parameters(function: Function) -> list[str]:
    required = function.args.args[: len(function.args.args) - len(function.args.defaults)]
    return [each.arg for each in (*required, *function.args.kwonlyargs) if each.arg not in ("self", "cls")]


def _fixture_mark(definition: Definition) -> str:
    return next((ast.unparse(mark) for mark in definition.decorator_list if _name(mark) == "fixture"), "")


def _name(mark: ast.expr) -> str:
    """`skip` for `pytest.mark.skip(reason="...")`."""
    mark = getattr(mark, "func", mark)
    return getattr(mark, "attr", "") or getattr(mark, "id", "")
