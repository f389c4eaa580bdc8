"""The starter set has the promised make-up, and its tests accept right programs and reject lazy ones."""

from collections import Counter

import pytest

from codegym.judge import Verdict
from codegym.problems import load_problems

PROBLEMS = list(load_problems("starter"))
each_problem = pytest.mark.parametrize("problem", PROBLEMS, ids=lambda problem: problem.id)


def kind(problem):
    if problem.entry_point is None:
        return "stdin"
    return "by example" if problem.entry_point == "f" else "function"


def constant_programs(problem):
    """One program for each distinct expected answer, which gives that answer whatever the input."""
    if problem.entry_point is None:
        return {f"print({test.output!r}, end='')" for test in problem.tests}
    return {f"def {problem.entry_point}(*args):\n    return {test.expected}" for test in problem.tests}


def test_there_are_40_easy_problems_and_then_36_hard_ones():
    assert [problem.difficulty for problem in PROBLEMS] == ["easy"] * 40 + ["hard"] * 36
    assert len({problem.id for problem in PROBLEMS}) == 76


def test_the_split_is_stratified_by_difficulty_and_kind():
    counts = Counter((problem.difficulty, kind(problem), problem.split) for problem in PROBLEMS)
    train_and_test = {
        (difficulty, name): (counts[difficulty, name, "train"], counts[difficulty, name, "test"])
        for difficulty, name, _ in counts
    }
    assert train_and_test == {
        ("easy", "function"): (18, 12),
        ("easy", "by example"): (3, 2),
        ("easy", "stdin"): (3, 2),
        ("hard", "function"): (16, 10),
        ("hard", "by example"): (3, 2),
        ("hard", "stdin"): (3, 2),
    }


@each_problem
def test_a_problem_has_ten_distinct_inputs(problem):
    inputs = [test.args if problem.entry_point else test.input for test in problem.tests]
    assert len(inputs) == len(set(inputs)) == 10


@each_problem
def test_a_problem_is_stated_by_a_short_description_or_three_examples(problem):
    assert len(problem.description.split()) <= 45
    if kind(problem) == "by example":
        assert problem.public == 3
    else:
        assert problem.description


@each_problem
def test_the_reference_solution_passes(problem, judge):
    assert [outcome.verdict for outcome in judge.run(problem, problem.solution)] == [Verdict.PASSED] * 10


@each_problem
def test_no_constant_answer_passes_more_than_half(problem, judge):
    for program in constant_programs(problem):
        passed = sum(outcome.verdict == Verdict.PASSED for outcome in judge.run(problem, program))
        assert 1 <= passed <= 5, program
