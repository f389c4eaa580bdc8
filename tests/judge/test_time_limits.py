"""Time limits that are fair: to a program near its limit, and on a task that is slow by nature."""

import pytest

from codegym.judge import Judge, Verdict, grading
from codegym.problems import parse_problem

SPIN = """
import time
def spin(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end: pass
"""


@pytest.mark.parametrize(
    ("seconds", "verdict", "tries"),
    [
        ([0.22, 0], Verdict.PASSED, 2),
        ([0.22, 0.22, 0], Verdict.PASSED, 3),
        ([0.22, 0.22, 0.22, 0], Verdict.TIMEOUT, 3),
        ([0.5, 0], Verdict.TIMEOUT, 1),
    ],
)
@pytest.mark.parametrize(
    ("row", "last_line"),
    [({"tests": ["assert f() == 1"]}, ""), ({"inputs": [""], "outputs": ["1"]}, "print(f())")],
)
def test_a_test_that_ends_just_past_its_limit_is_tried_again(
    tmp_path, row, last_line, seconds, verdict, tries
):
    """The program counts its tries in a file, which only an unconfined one can."""
    program = f"""{SPIN}
def f():
    with open({str(log := tmp_path / "log")!r}, "a", buffering=1) as log:
        spin({seconds}[log.tell()] * log.write("\\n"))
    return 1
{last_line}"""
    with Judge(confined=False) as judge:
        [outcome] = judge.run(parse_problem(row | {"time_limit": 0.2}), program)
    assert (outcome.verdict, log.stat().st_size) == (verdict, tries)


@pytest.mark.parametrize("template", ["assert f({n}) == {n}", "def test_{n}(): assert f({n}) == {n}"])
def test_a_limit_that_the_reference_exceeds_is_derived_from_it(judge, monkeypatch, template):
    monkeypatch.setattr(grading, "FUNCTION_SECONDS", 0.1)
    monkeypatch.setattr(grading, "SCRIPT_SECONDS", 0.1)
    solution = f"{SPIN}def f(n): return spin(0.15 * n) or n"
    row = {"tests": [template.format(n=n) for n in (0, 1)], "solution": solution}
    slow_on_both = solution.replace("0.15 * n", "0.25")
    assert [each.verdict for each in judge.run(parse_problem(row), slow_on_both)] == [
        Verdict.TIMEOUT,
        Verdict.PASSED,
    ]


def test_a_limit_that_the_problem_sets_stands(judge):
    solution = f"{SPIN}def f(): return spin(0.15) or 1"
    problem = parse_problem({"tests": ["assert f() == 1"], "solution": solution, "time_limit": 0.05})
    assert judge.run(problem, solution)[0].verdict is Verdict.TIMEOUT
