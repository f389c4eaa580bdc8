"""The validator, and the benchmarks' own solutions. scripts/check_judge.py runs all of them."""

import pytest

from codegym.judge import Verdict, check_problems
from codegym.problems import Problem, load_problems, parse_problem
from codegym.problems.rows import read_rows

QUIRKS = {
    "humaneval": "HumanEval/10 HumanEval/32 HumanEval/33 HumanEval/38 HumanEval/44 HumanEval/50 HumanEval/53",
    "mbpp": "2 56 82 737 787 794",
    "mbpp-full": "56 349 367 533 596 601 899 927 967",
    "humaneval+": "HumanEval/2 HumanEval/32 HumanEval/38",
    "mbpp+": "Mbpp/2 Mbpp/106 Mbpp/124 Mbpp/252 Mbpp/404 Mbpp/579 Mbpp/737 Mbpp/793",
    "apps": "2401 2402 2404 2408",
}


def test_broken_problems_are_listed_in_order_with_the_reason(judge):
    tests = ["assert f(1) == 1", "assert f(2) == 4"]
    problems = [
        parse_problem({"id": "sound", "tests": tests, "solution": "f = lambda n: n * n"}),
        parse_problem({"id": "wrong", "tests": tests, "solution": "f = lambda n: n"}),
        parse_problem({"id": "no solution", "inputs": ["1"], "outputs": ["1"]}),
        parse_problem({"id": "crashes", "inputs": ["1"], "outputs": ["1"], "solution": "[][0]"}),
        parse_problem({"id": "bad setup", "tests": ["assert f(1) > 0"], "setup": "import absent"}),
        Problem("untested", "", ()),
    ]
    assert [(broken.problem.id, broken.reason) for broken in check_problems(problems, judge)] == [
        ("wrong", "its solution fails 1 of 2 tests; test 2 gives 2"),
        ("crashes", "its solution fails 1 of 1 tests; test 1 ends in IndexError: list index out of range"),
        ("bad setup", "it needs packages that are not installed: pip install absent"),
        ("untested", "it has no usable test"),
    ]


@pytest.mark.parametrize("name", QUIRKS)
def test_solutions_of_the_quirkiest_problems_pass_and_a_stub_does_not(judge, data_dir, monkeypatch, name):
    monkeypatch.setenv("CODEGYM_DATA", str(data_dir))
    by_id = {problem.id: problem for problem in load_problems(name)}
    problems = [by_id[problem_id] for problem_id in QUIRKS[name].split()]
    assert list(check_problems(problems, judge)) == []
    for problem in problems:
        outcomes = judge.run(problem, f"{problem.solution}\ndef {problem.entry_point}(*_): return None")
        assert any(outcome.verdict is not Verdict.PASSED for outcome in outcomes), problem.id


def test_the_example_cases_get_their_scores(judge, data_dir):
    cases = data_dir.parent / "cases"
    if not cases.is_dir():
        pytest.skip("the example cases are absent")
    problems = {problem.id: problem for problem in load_problems(cases / "problems.jsonl")}
    for _, row in read_rows(cases / "samples.jsonl"):
        outcomes = judge.run(problems[row.raw("task_id")], row.raw("solution"))
        passed = sum(outcome.verdict is Verdict.PASSED for outcome in outcomes)
        assert passed / len(outcomes) == row.raw("expected_score"), row.raw("case")
