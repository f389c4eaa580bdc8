"""Verdicts on programs that define a function."""

import pytest

from codegym.judge import JudgeError, Outcome, Returned, Verdict, grading, session, weak_tests
from codegym.problems import CallTest, CodeTest, Problem, parse_problem

PASSED, WRONG, ERROR, TIMEOUT, SKIPPED = Verdict


def problem(*tests, **fields):
    return parse_problem({"entry_point": "f", "tests": tests, **fields})


def verdicts(judge, problem, program):
    return [outcome.verdict for outcome in judge.run(problem, program)]


def test_every_test_gets_its_own_verdict_and_output(judge):
    program = """
import ctypes, os
def f(n):
    print("working on", n)
    if n == 2: return "two"
    if n == 3: return 1 / 0
    if n == 4: ctypes.string_at(0)
    if n == 5: os._exit(0)
    while n == 6: pass
    return n
"""
    assert judge.run(problem(*(f"assert f({n}) == {n}" for n in range(1, 8)), time_limit=0.1), program) == (
        Outcome(PASSED, "1"),
        Outcome(WRONG, "'two'"),
        Outcome(ERROR, "ZeroDivisionError: division by zero"),
        Outcome(ERROR, "Crash: Segmentation fault"),
        Outcome(ERROR, "SystemExit: 0"),
        Outcome(TIMEOUT, "TimeoutError: took more than 0.1 s"),
        Outcome(PASSED, "7"),
    )


@pytest.mark.parametrize(
    ("result", "expected", "verdict"),
    [
        ("1.0", "1", PASSED),
        ("Counter('aab')", "{'a': 2, 'b': 1}", PASSED),
        ("namedtuple('P', 'x y')(1, 2)", "(1, 2)", PASSED),
        ("{(1, 2): {3}, 4: b'x'}", "{4: b'x', (1, 2): {3}}", PASSED),
        ("[1j, float('inf'), float('nan')]", "[1j, float('inf'), float('nan')]", PASSED),
        ("Fraction(1, 2)", "0.5", PASSED),
        ("10**5000", "1" + "0" * 5000, PASSED),
        ("10**5000 + 1", "1" + "0" * 5000, WRONG),
        ("[1, 2]", "(1, 2)", WRONG),
        ("0.1 + 0.2", "0.3", WRONG),
        ("iter([1])", "[1]", WRONG),
        ("None", "0", WRONG),
    ],
    ids=lambda value: value[:30],
)
def test_results_are_compared_as_python_would(judge, result, expected, verdict):
    program = f"from collections import *\nfrom fractions import *\ndef f(): return {result}"
    assert verdicts(judge, problem(f"assert f() == {expected}"), program) == [verdict]


def test_tolerance_applies_to_expected_floats_only(judge):
    tests = problem("assert f(1) == [1.0]", "assert f(2) == [2]", "assert f(3) == [3.1]", tolerance=1e-3)
    assert verdicts(judge, tests, "def f(n): return [n + 1e-4]") == [PASSED, WRONG, WRONG]


def test_deep_recursion_works_and_endless_recursion_is_an_error(judge):
    outcomes = judge.run(
        problem("assert f(-1) == 0", "assert f(10000) == 10000"), "def f(n): return n and 1 + f(n - 1)"
    )
    assert outcomes[0] == Outcome(ERROR, "RecursionError: maximum recursion depth exceeded")
    assert outcomes[1].verdict is PASSED


def test_a_demo_under_the_main_guard_does_not_run(judge):
    program = "def f(): return 1\nif __name__ == '__main__':\n    input()"
    assert verdicts(judge, problem("assert f() == 1"), program) == [PASSED]


def test_the_entry_point_may_be_a_method_of_solution(judge):
    program = "class Solution:\n    def f(self, n): return n + 1"
    assert verdicts(judge, problem("assert f(1) == 2"), program) == [PASSED]


@pytest.mark.parametrize("name", ["search", "count", "add"])
def test_a_method_comes_before_a_name_that_the_prelude_imports(judge, name):
    starter = f"class Solution:\n    def {name}(self, n):\n"
    task = problem(f"assert {name}(1) == 2", entry_point=name, starter=starter)
    assert verdicts(judge, task, f"{starter}        return n + 1") == [PASSED]


def test_outputs_are_short_and_the_same_on_every_run(judge):
    program = """
import os, random
def f(n): return [random.random(), list({*"abcdefgh"}), map(str, []), "x" * 999 + "a", "x" * 999 + "b"][n]
def g(): open(os.getcwd() + "/absent")
"""
    tests = problem(*(f"assert f({n}) == 0" for n in range(5)), "assert g() == f(0)")
    with type(judge)(workers=1) as other:
        outputs = [[outcome.output for outcome in each.run(tests, program)] for each in (judge, judge, other)]
    assert outputs[0] == outputs[1] == outputs[2]
    assert outputs[0][2] == "<map object>"
    assert len(outputs[0][3]) == 200 and outputs[0][3] != outputs[0][4]
    assert outputs[0][5].endswith("'./absent'")


def test_a_program_that_always_hangs_is_given_up_on(judge):
    tests = problem(*(f"assert f({n}) == 0" for n in range(1000)), time_limit=0.05)
    outcomes = judge.run(tests, "def f(n):\n    while True: pass")
    assert [outcome.verdict for outcome in outcomes] == [TIMEOUT] * 3 + [SKIPPED] * 997
    assert outcomes[-1].output == "Skipped: the program had timed out 3 times"


def test_a_program_that_is_slow_on_every_test_is_given_up_on(judge, monkeypatch):
    monkeypatch.setattr(session, "TIME_LIMITS_IN_ALL", 0.2)
    program = """
import time
def f(n):
    start = time.process_time()
    while time.process_time() - start < 0.005: pass
"""
    outcomes = judge.run(problem(*(f"assert f({n}) == 0" for n in range(1000))), program)
    assert outcomes[-1] == Outcome(SKIPPED, "Skipped: the earlier tests took more than 0.2 s in all")


def test_only_a_program_that_has_failed_is_given_up_on_early(judge, monkeypatch):
    monkeypatch.setattr(grading, "SECONDS_ONCE_FAILED", 0)
    tests = problem(*(f"assert f({n}) == {n}" for n in range(30)))
    assert verdicts(judge, tests, "f = abs") == [PASSED] * 30
    assert verdicts(judge, tests, "f = lambda n: n or 1") == [WRONG] + [PASSED] * 19 + [SKIPPED] * 10


def test_a_sleeping_program_times_out(judge):
    program = "import time\ndef f(): time.sleep(1000)"
    assert verdicts(judge, problem("assert f() == 0", time_limit=0.05), program) == [TIMEOUT]


@pytest.mark.parametrize(
    ("test", "right", "wrong"),
    [
        ("assert f(3 * 5)", "lambda n: __import__('re').match('1', str(n))", "lambda n: []"),
        ("assert not f(1)", "lambda n: ''", "lambda n: 'no'"),
        ("assert f(1) is True", "lambda n: True", "lambda n: 1"),
        ("assert f(2 ** 3) == 8", "lambda n: n", "lambda n: -n"),
        ("assert math.isclose(f(3), 0.3)", "lambda n: n * 0.1", "lambda n: 0.4"),
        ("assert set(f(2)) == {0, 1}", "lambda n: (i for i in range(n))", "lambda n: [0]"),
        ("assert f(n=2) == 2", "lambda n: n", "lambda n: 0"),
        ("assert f(1, int)", "isinstance", "lambda *_: False"),
        ("a = [2, 1]\nf(a)\nassert a == [1, 2]", "list.sort", "sorted"),
        ("a = [1]\nassert f(a) is a", "lambda a: a", "list"),
        ("assert f('A').lower() == 'a'", "str", "lambda text: 'b'"),
        ("try: f('x')\nexcept ValueError: pass\nelse: assert False", "int", "str"),
    ],
)
def test_test_code_runs_out_of_the_programs_reach(judge, test, right, wrong):
    assert weak_tests(problem(test)) == []
    assert verdicts(judge, problem(test), f"f = {right}") == [PASSED]
    assert verdicts(judge, problem(test), f"f = {wrong}") == [WRONG]


@pytest.mark.parametrize(
    ("test", "right", "wrong"),
    [
        ("assert f(Box(1)).size == 1", "lambda box: box", "lambda box: Box(2)"),
        ("box = f(1)\nassert box.size == 1", "Box", "lambda n: Box(2)"),
        ("assert f(1)(2) == 3", "lambda a: lambda b: a + b", "lambda a: lambda b: 0"),
        ("assert f(lambda n: n + 1) > 1", "lambda g: g(1)", "lambda g: g(0)"),
    ],
)
def test_tests_that_need_live_objects_work_and_are_marked_weak(judge, test, right, wrong):
    box = "class Box:\n    def __init__(self, size): self.size = size\n"
    assert weak_tests(problem("assert f() == 0", test)) == [1]
    assert verdicts(judge, problem(test), f"{box}f = {right}") == [PASSED]
    assert verdicts(judge, problem(test), f"{box}f = {wrong}") == [WRONG]


def test_a_setup_may_use_the_programs_classes(judge):
    tests = problem("assert f(root) == 3", setup="root = Node()\nroot.value = 3")
    assert weak_tests(tests) == []
    assert verdicts(judge, tests, "class Node: pass\ndef f(node): return node.value") == [PASSED]


def test_a_checker_accepts_any_right_answer(judge):
    checker = "def check(given, expected, actual):\n    return actual * actual == given[0]"
    tests = problem("assert f(4) == 2", "assert f(9) == 3", "assert f(1) == 1", checker=checker)
    assert verdicts(judge, tests, "def f(n): return {4: -2, 9: 4, 1: 'x'}[n]") == [PASSED, WRONG, WRONG]


def test_missing_expected_values_come_from_the_solution(judge):
    tests = Problem(
        "p", "", (CallTest(("2",), None), CallTest(("3",), None)), "f", solution="f = lambda n: n * n"
    )
    assert verdicts(judge, tests, "f = lambda n: n + n") == [PASSED, WRONG]


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        (Problem("p", "", (), "f"), "no usable test"),
        (Problem("p", "", (CallTest(("(",), "1"),), "f"), "cannot be read"),
        (Problem("p", "", (CallTest(("1",), None),), "f"), "no expected value and no solution"),
        (Problem("p", "", (CallTest(("1",), None),), "f", solution="f = len"), "its solution fails test 1"),
        (Problem("p", "", (CodeTest("assert f(1) > 0"),), "f", setup="1 / 0"), "ZeroDivisionError"),
    ],
)
def test_a_broken_problem_raises_and_scores_nothing(judge, broken, cause):
    with pytest.raises(JudgeError, match=cause):
        judge.run(broken, "def f(n): return 1")


def test_call_returns_values_and_failures(judge):
    results = judge.call("def g(a, b): return {a / b}", "g", [("1", "2"), ("1", "0")])
    assert results == [Returned({0.5}), Outcome(ERROR, "ZeroDivisionError: division by zero")]
