"""Turns the test files of problems that have been read into their tests."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

from codegym.problems.limits import check_test_count
from codegym.problems.problem import Problem, Suite, SuiteTest, Test
from codegym.problems.rows import located
from codegym.problems.suites.collecting import Collector
from codegym.problems.suites.cutting import cut
from codegym.terminal import progress


def with_items(problems: Sequence[Problem], confined: bool) -> list[Problem]:
    """Each `SuiteTest` that stands for a whole file gives way to the file's items."""
    done = list(problems)
    suites = sorted((each.packages, n, each.suite) for n, each in enumerate(problems) if each.suite)
    if suites:
        with closing(Collector(confined)) as collector, progress("Collecting tests", len(suites)) as advance:
            for _, number, suite in suites:
                with located(f"problem {problems[number].id!r}"):
                    done[number] = _completed(problems[number], suite, collector)
                advance()
    return done


def _completed(problem: Problem, suite: Suite, collector: Collector) -> Problem:
    items = suite.fault or collector.items(problem, suite)
    if isinstance(items, str):
        return replace(problem, tests=(), public=0, suite=replace(suite, files=(), fault=items))
    check_test_count(len(items))
    suite, tests = cut(problem, suite, items)

    def in_place_of(test: Test) -> list[Test]:
        return (
            [each for each in tests if each.place[0] == test.name] if isinstance(test, SuiteTest) else [test]
        )

    groups = list(map(in_place_of, problem.tests))
    public = sum(map(len, groups[: problem.public]))
    return replace(
        problem, tests=tuple(test for group in groups for test in group), public=public, suite=suite
    )
