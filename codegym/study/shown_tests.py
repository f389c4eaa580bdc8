"""A problem's statement and tests, as a report shows them beside the verdicts."""

from collections import Counter
from typing import NotRequired, TypedDict

from codegym.judge import Verdict
from codegym.problems import CallTest, CodeTest, Problem, StdinTest, Test
from codegym.problems.problem import SuiteTest
from codegym.tape.executions import VERDICTS, Judged
from codegym.text import shortened

MAX_CHARACTERS = 400

ShownTest = tuple[str, str | None]
"""Its call, and what it expects. That is None where the test does not state a value."""


class ShownProblem(TypedDict):
    tests: list[ShownTest]
    """The visible ones."""
    statement: NotRequired[str]


class Failure(TypedDict):
    number: int
    """Among the held-out tests, from 1."""
    verdict: str
    test: ShownTest
    output: str | None
    """None where the tape does not keep it."""


class HeldOut(TypedDict):
    counts: dict[str, int]
    """By verdict."""
    failures: list[Failure]
    """The first of each kind."""


def shown_problem(problem: Problem, visible: int) -> ShownProblem:
    return {
        "tests": [_shown(test, problem) for test in problem.tests[:visible]],
        "statement": "\n\n".join(filter(None, (problem.description.strip(), problem.starter.rstrip()))),
    }


def held_out(problem: Problem, visible: int, judged: Judged) -> HeldOut:
    counts = Counter(judged.verdicts[visible:])
    firsts = {VERDICTS[letter]: judged.verdicts.index(letter, visible) for letter in counts}
    return {
        "counts": {VERDICTS[letter].value: count for letter, count in counts.items()},
        "failures": [
            {
                "number": place - visible + 1,
                "verdict": verdict.value,
                "test": _shown(problem.tests[place], problem),
                "output": judged.outputs[place] if place < len(judged.outputs) else None,
            }
            for verdict, place in firsts.items()
            if verdict not in (Verdict.PASSED, Verdict.SKIPPED)
        ],
    }


def _shown(test: Test, problem: Problem) -> ShownTest:
    call, expected = _parts(test, problem.entry_point)
    return shortened(call, MAX_CHARACTERS), expected and shortened(expected, MAX_CHARACTERS)


def _parts(test: Test, entry_point: str | None) -> ShownTest:
    match test:
        case CallTest(args, expected):
            return f"{entry_point}({', '.join(args)})", expected
        case StdinTest(given, printed):
            return given, printed
        case SuiteTest(name=name):  # its source begins with all that it imports
            return name, None
        case CodeTest(source):
            return source, None
