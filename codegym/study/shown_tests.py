"""A problem's visible tests, as a report shows them beside the verdicts."""

from codegym.problems import CallTest, CodeTest, Problem, StdinTest, Test
from codegym.study.run_folder import ShownTests
from codegym.text import shortened

MAX_CHARACTERS = 400


def shown_tests(problem: Problem, visible: int) -> ShownTests:
    parts = (_parts(test, problem.entry_point) for test in problem.tests[:visible])
    return [
        (shortened(call, MAX_CHARACTERS), expected and shortened(expected, MAX_CHARACTERS))
        for call, expected in parts
    ]


def _parts(test: Test, entry_point: str | None) -> tuple[str, str | None]:
    match test:
        case CallTest(args, expected):
            return f"{entry_point}({', '.join(args)})", expected
        case StdinTest(given, printed):
            return given, printed
        case CodeTest(source):
            return source, None
