"""HumanEval+ and MBPP+: the original tests, then many more inputs whose answers the reference supplies."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from codegym.problems.asserts import example_calls, parse_code, tests_from
from codegym.problems.formats import humaneval, mbpp
from codegym.problems.literals import to_source
from codegym.problems.problem import CallTest, CodeTest, Problem, ProblemError
from codegym.problems.rows import Row

_DEFAULT_TOLERANCE = 1e-6
_SECONDS = 4.0
_SLOW_TASK_SECONDS = {"Mbpp/599": 15.0}
"""Where the reference needs more than a quarter of the usual limit."""

_TUPLE_DEPTHS = {"Mbpp/98": 0, "Mbpp/104": 0, "Mbpp/140": 0, "Mbpp/145": 0, "Mbpp/596": 1, "Mbpp/278": 2}
"""Where EvalPlus passes tuples to fewer levels than the task's own asserts do."""

_ANY_ROOT = """
def check(given, expected, actual):
    return actual == expected or abs(sum(c * actual**power for power, c in enumerate(given[0]))) <= 1e-4
"""
_OR_PADDED_DIGITS = """
def check(given, expected, actual):
    width = max(len(str(number)) for number in given)
    digits = zip(*(map(int, str(number).zfill(width)) for number in given))
    return actual == expected or actual == sum(abs(a - b) for a, b in digits)
"""
_OR_UPRIGHT_HEIGHT = """
def check(given, expected, actual):
    edge, height = given
    return actual == expected or actual == round(edge**2 + 2 * edge * ((edge / 2) ** 2 + height**2) ** 0.5)
"""
_SAME_SET = "def check(given, expected, actual):\n    return set(actual) == set(expected)\n"
_SAME_TRUTH = "def check(given, expected, actual):\n    return bool(actual) == bool(expected)\n"
_CHECKERS = {
    "HumanEval/32": _ANY_ROOT,
    "Mbpp/558": _OR_PADDED_DIGITS,
    "Mbpp/581": _OR_UPRIGHT_HEIGHT,
    **{f"Mbpp/{number}": _SAME_SET for number in (2, 7, 111, 140, 232, 249, 579, 769)},
    **{f"Mbpp/{number}": _SAME_TRUTH for number in (737, 787, 794)},
}


def read(row: Row) -> Problem:
    problem = humaneval.read(row) if "test" in row else _read_mbpp(row)
    types = _ArgumentTypes(problem)
    code = "\n".join(test.source for test in problem.tests if isinstance(test, CodeTest))

    def tests(key: str) -> Iterator[CallTest]:
        for arguments in row.need(key, list) if row.raw(key) else ():
            if not isinstance(arguments, list):
                raise ProblemError(f'"{key}" must be a list of argument lists')
            args = tuple(map(to_source, types.restore(arguments)))
            is_known = code and f"{problem.entry_point}({', '.join(args)})" in code
            if not (is_known or _has_huge_answer(problem.id, arguments)):
                yield CallTest(args, None)

    extra = tuple(tests("plus_input"))
    return replace(
        problem,
        tests=(*problem.tests, *tests("base_input"), *extra),
        hidden=len(extra),
        time_limit=_SLOW_TASK_SECONDS.get(problem.id, _SECONDS),
        tolerance=row.get("atol", float) or _DEFAULT_TOLERANCE,
        checker=_CHECKERS.get(problem.id),
    )


def _has_huge_answer(task_id: str, arguments: list[Any]) -> bool:
    """Five inputs ask for 6 to 128 million items, which is around or far past the limit on a result."""
    match task_id, arguments:
        case "Mbpp/255", [list(colours), int(length)]:
            return len(colours) > 3 and length > 70
    return False


def _read_mbpp(row: Row) -> Problem:
    task_id, entry_point = row.label("task_id") or "", row.need("entry_point", str)
    statement = row.text("prompt").strip().strip('"')
    asserts = parse_code(row.text("assertion"), '"assertion"')
    if _TUPLE_DEPTHS.get(task_id) == 0:
        asserts = _TuplesToLists().visit(asserts)
    return Problem(
        id=task_id,
        description=re.sub(r"(?m)^assert .*", "", statement).strip(),
        tests=tuple(tests_from(asserts, entry_point, split=True)),
        entry_point=entry_point,
        solution=row.text("canonical_solution") or None,
        public=1,
        split=mbpp.split_of(task_id.rpartition("/")[2]),
    )


class _TuplesToLists(ast.NodeTransformer):
    def visit_Tuple(self, node: ast.Tuple) -> ast.List:
        return ast.List(list(map(self.visit, node.elts)), node.ctx)


class _ArgumentTypes:
    """JSON has lost the tuples, sets and complex numbers. The original asserts show where they belong."""

    def __init__(self, problem: Problem) -> None:
        self._depth = _TUPLE_DEPTHS.get(problem.id)
        self._seen: dict[tuple[int, int], set[type]] = defaultdict(set)
        for arguments in example_calls(problem.tests, problem.entry_point or ""):
            for position, value in enumerate(arguments):
                self._note(value, position, 0)
        self._kinds = set[type]().union(*self._seen.values())

    def restore(self, arguments: list[Any]) -> list[Any]:
        return [self._restore(value, position, 0) for position, value in enumerate(arguments)]

    def _note(self, value: Any, position: int, depth: int) -> None:
        self._seen[position, depth].add(type(value))
        if isinstance(value, list | tuple | set | dict):
            for item in value.values() if isinstance(value, dict) else value:
                self._note(item, position, depth + 1)

    def _restore(self, value: Any, position: int, depth: int) -> Any:
        seen = self._seen[position, depth]
        if isinstance(value, str) and depth == 0 and seen and seen <= {int, float, complex}:
            return _number(value)
        if isinstance(value, dict):
            return {key: self._restore(item, position, depth + 1) for key, item in value.items()}
        if not isinstance(value, list) or self._kinds.isdisjoint((tuple, set)) or depth == self._depth:
            return value
        items = [self._restore(item, position, depth + 1) for item in value]
        if set in seen and list not in seen and not any(isinstance(item, list | dict) for item in items):
            return set(items)
        return tuple(items) if self._holds_tuples(position, depth) else items

    def _holds_tuples(self, position: int, depth: int) -> bool:
        """Below the depth that the asserts reach, tuples that hold tuples are taken to go on doing so."""
        levels = [self._seen[position, level] & {list, tuple} for level in range(depth + 1)]
        if levels[-1]:
            return levels[-1] == {tuple}
        return depth > 1 and levels[0] == levels[1] == {tuple}


def _number(text: str) -> float | complex | str:
    try:
        return complex(text) if "j" in text else float(text)
    except ValueError:
        return text
