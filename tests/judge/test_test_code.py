"""Test code that uses a framework, and test code that tests nothing."""

import pytest

from codegym.judge import Verdict, weak_tests
from codegym.judge.errors import BrokenProblemError
from codegym.problems import CodeTest, Problem

UNITTEST = """
import unittest
class Checks(unittest.TestCase):
    def test_it(self):
        {}
Checks("test_it").debug()
"""
ALWAYS_EQUAL = "class A:\n    __eq__ = lambda *_: True\n    difference = lambda *_: set()\nf = lambda _: A()"
SKIPS = "import unittest\ndef f(_): raise unittest.SkipTest"


def problem(test, **fields):
    return Problem("p", "", (CodeTest(test),), "f", **fields)


@pytest.mark.parametrize(
    ("test", "right", "wrong"),
    [
        ("import pytest\nassert f(3) == pytest.approx([0.3])", "lambda n: [n * 0.1]", "lambda n: [0.4]"),
        ("import pytest\nwith pytest.raises(ValueError, match='literal'): f('x')", "int", "float"),
        ("import pytest\nwith pytest.raises(SystemExit): f(1)", "exit", "str"),
        ("from solution import f\nassert f(-1) == 1", "abs", "int"),
        (UNITTEST.format("self.assertEqual(f([1]), {1})"), "set", "list"),
        (UNITTEST.format("self.assertSetEqual(f([1]), {1})"), "set", "lambda _: {2}"),
        (UNITTEST.format("self.assertRaises(ValueError, lambda: f('x'))"), "int", "str"),
        (UNITTEST.format("self.assertRaises(ValueError, f, 'x')"), "int", "str"),
    ],
)
def test_frameworks_run_out_of_the_programs_reach(judge, test, right, wrong):
    programs = (f"f = {right}", f"f = {wrong}", ALWAYS_EQUAL, SKIPS)
    passed = [judge.run(problem(test), program)[0].verdict is Verdict.PASSED for program in programs]
    assert passed == [True, False, False, False]
    assert weak_tests(problem(test)) == []


@pytest.mark.parametrize(
    ("test", "right", "wrong"),
    [
        ("import pytest\nwith pytest.raises(Odd): f()", "raise Odd", "pass"),
        (
            "with contextlib.redirect_stdout(io.StringIO()) as out: f()\nassert out.getvalue() == '1\\n'",
            "print(1)",
            "print(2)",
        ),
        ("open('a', 'w').write('1')\nassert f() == '1'", "return open('a').read()", "return ''"),
    ],
)
def test_a_test_that_needs_the_programs_process_is_weak(judge, test, right, wrong):
    programs = [f"class Odd(Exception): pass\ndef f(): {body}" for body in (right, wrong)]
    assert [judge.run(problem(test), each)[0].verdict for each in programs] == [Verdict.PASSED, Verdict.WRONG]
    assert weak_tests(problem(test)) == [0]


@pytest.mark.parametrize(
    ("test", "setup", "fault"),
    [
        ("def test():\n    assert f(1) == 2", "", "never calls"),
        ("def test():\n    assert f(Box(1)) == 2", "", "never calls"),
        ("def test():\n    assert f(box) == 2", "box = Box()", "never calls"),
        ("for n in []:\n    assert f(Box(n))", "", "never calls"),
        ("for n in []:\n    assert f(n)", "", "never calls"),
        ("assert callable(f)", "", "never calls"),
        ("assert True or f(1)", "", "never calls"),
        ("def f(n): return 2\nassert f(1) == 2", "", "never calls"),
        (UNITTEST.format("f(1)").replace('Checks("test_it").debug()', ""), "", "never calls"),
        ("import absent\nassert f(1)", "", "fails before it calls the program .*'absent'"),
    ],
)
@pytest.mark.parametrize("program", ["f = abs", "not Python"])
def test_a_problem_whose_test_never_calls_the_program_is_refused(judge, test, setup, fault, program):
    with pytest.raises(BrokenProblemError, match=f"Problem p .*test 1 {fault}"):
        judge.run(problem(test, setup=setup), program)
