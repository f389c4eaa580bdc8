"""How many tests a problem may have, and how large."""

from collections.abc import Sequence

from codegym.problems.problem import CallTest, CodeTest, ProblemError, Test
from codegym.problems.rows import MB

MAX_TESTS = 100_000
MAX_TEST_CHARACTERS = 64 * MB


def check_test_count(count: int) -> None:
    if count > MAX_TESTS:
        raise ProblemError(f"{count:,} tests are more than the {MAX_TESTS:,} a problem may have")


def check_tests(tests: Sequence[Test]) -> None:
    check_test_count(len(tests))
    for number, test in enumerate(tests, 1):
        if _size(test) > MAX_TEST_CHARACTERS:
            raise ProblemError(f"test {number} is larger than the limit of {MAX_TEST_CHARACTERS // MB} MB")


def _size(test: Test) -> int:
    if isinstance(test, CallTest):
        return sum(map(len, test.args)) + len(test.expected or "")
    return len(test.source) if isinstance(test, CodeTest) else len(test.input) + len(test.output)
