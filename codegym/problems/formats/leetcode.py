"""LeetCode contests as DeepSeek-Coder publishes them: a method of `class Solution`, and about 100 asserts."""

import ast
import json
import re
from typing import Any

from codegym.problems import preludes
from codegym.problems.asserts import call_test, parse_code
from codegym.problems.catalog import locate
from codegym.problems.literals import parse_literal
from codegym.problems.problem import CallTest, Problem, ProblemError
from codegym.problems.rows import Row, read_rows

_PROMPT = re.compile(r'\s*"""(.*)"""\n(.*)', re.DOTALL)
_TEST = re.compile(
    r"^test_input = (.*)\nassert (?:_f2\()?my_solution\.\w+\(\*\*test_input\)\)? == (.*)", re.M
)
_EXAMPLE = re.compile(r"Input:?(.*?)Output", re.DOTALL)
_LINKED_ARGUMENT = re.compile(r"_f1\((\[.*?\])\)")

_LINKED_LISTS = """
class ListNode:
    def __init__(self, val=0, next=None):
        self.val, self.next = val, next

def {method}(values):
    node = None
    for value in values[::-1]:
        node = ListNode(value, node)
    node, values = Solution().{method}(node), []
    while node:
        values.append(node.val)
        node = node.next
    return values
"""
"""The judge calls this in the method's place, so the tests hold plain lists, as the statement does."""


def read(row: Row) -> Problem:
    if not (prompt := _PROMPT.fullmatch(row.text("prompt"))):
        raise ProblemError('"prompt" must be a statement in triple quotes, and then the starter code')
    description, starter = prompt[1].strip(), prompt[2].rstrip() + "\n"
    method, parameters = signature(starter)
    code, links = _LINKED_ARGUMENT.subn(r"\1", row.text("test"))
    shown = {_squeezed(example) for example in _EXAMPLE.findall(description)}
    examples: list[CallTest] = []
    others: list[CallTest] = []
    for number, (given, expected) in enumerate(_pairs(code), 1):
        try:
            arguments = _value(given)
            test = call_test([arguments[name] for name in parameters], _value(expected))
        except (ValueError, LookupError, TypeError):
            raise ProblemError(
                f"test {number} must give {method}'s arguments and result as literals"
            ) from None
        as_stated = ",".join(map("{}={}".format, parameters, test.args))
        (examples if _squeezed(as_stated) in shown else others).append(test)
    return Problem(
        id=row.label("task_id") or "",
        description=description,
        tests=(*examples, *others),
        entry_point=method,
        starter=starter,
        public=len(examples),
        split="test",
        difficulty=Row(row.get("meta", dict) or {}).text("difficulty").lower() or None,
        prelude=preludes.LEETCODE + (_LINKED_LISTS.format(method=method) if links else ""),
    )


def question_ids() -> dict[str, str]:
    """The id of each problem of the named set, by LeetCode's `questionId`."""
    rows = (row for path in locate("leetcode") for _, row in read_rows(path))
    return {Row(row.need("meta", dict)).need("questionId", str): row.need("task_id", str) for row in rows}


def signature(starter: str) -> tuple[str, list[str]]:
    match parse_code(f"{starter}        pass", "the starter code").body[-1]:
        case ast.ClassDef("Solution", body=[*_, ast.FunctionDef(name, parameters)]):
            return name, [parameter.arg for parameter in parameters.args[1:]]
    raise ProblemError("the starter code must end with a method of class Solution")


def _pairs(code: str) -> list[tuple[str, str]]:
    pairs = _TEST.findall(code)
    if len(pairs) != len(re.findall(r"\bassert\b.*my_solution", code)):
        raise ProblemError('each assert in "test" must follow a `test_input`, and compare one call with ==')
    return pairs


def _value(source: str) -> Any:
    try:
        return json.loads(source)  # Nearly all are JSON too, which is far quicker to read.
    except ValueError:
        return parse_literal(source)


def _squeezed(text: str) -> str:
    return "".join(text.split()).replace('"', "'").replace("true", "True").replace("false", "False")
