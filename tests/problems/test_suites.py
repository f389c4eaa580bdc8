"""Test code as people write it for pytest, unittest or a `check`, judged in the real sandbox."""

import json

import pytest

from codegym.judge import Verdict
from codegym.judge.errors import BrokenProblemError
from codegym.problems import CallTest, ProblemError, asserts, limits, load_problems, parse_problem

pytestmark = pytest.mark.usefixtures("one_collector")

RIGHT = "def f(n):\n    if n < 0:\n        raise ValueError('negative')\n    return 3 * n\n"
WRONG = "def f(n):\n    return 6\n"
"""Right for 2 alone."""

# Each name ends with the verdicts of WRONG, in the order of the tests.
FILES = {
    "functions +-": "def test_a():\n    assert f(2) == 6\ndef test_b():\n    x = f(1)\n    assert x == 3",
    "an import of the program +-": """
import mine.code as m
from solution import f as g
def test_a(): assert g(2) == 6
def test_b(): assert m.f(1) == 3
""",
    "tests that prove little ++-": """
from task import *
def test_exists(): assert callable(f)
def test_sanity(): assert 1 + 1 == 2
@pytest.mark.skip(reason="later")
def test_skipped(): assert f(1) == 0
@pytest.mark.skipif(False, reason="never")
def test_runs(): assert f(1) == 3
""",
    "parametrize +--+": """
import pytest
CASES = [(2, 6), pytest.param(1, 3, id="one"), pytest.param(1, 0, marks=pytest.mark.xfail)]
@pytest.mark.parametrize("n, expected", CASES)
def test_a(n, expected):
    assert f(n) == expected, n
@pytest.mark.parametrize("input", [0])
@pytest.mark.parametrize(["step"], [(1,), (2,)])
def test_b(input, step):
    assert f(input + step) == 3 * (input + step)
""",
    "computed parameters +---+": """
import pytest
CASES = [(2, 6)]
CASES.append(pytest.param(1, 3))
@pytest.mark.parametrize("n,expected", CASES)
def test_a(n, expected): assert f(n) == expected
@pytest.mark.parametrize("n", range(3))
def test_b(n): assert f(n) == 3 * n
""",
    "raises and approx --": """
from pytest import approx, raises
def test_a():
    with raises(ValueError, match="neg"):
        f(-1)
def test_b(): assert f(0.1) == approx(0.3)
""",
    "fixtures +-": """
import pytest
seen = []
@pytest.fixture(autouse=True)
def ready():
    seen.append(1)
    yield
    seen.clear()
@pytest.fixture
def one(): return seen[0]
@pytest.fixture()
def two(one): return one + 1
def test_a(two): assert f(two) == 6
def test_b(one): assert f(one) == 3
""",
    "a pytest class +-": """
class TestF:
    @classmethod
    def setup_class(cls): cls.times = 3
    def setup_method(self, method): self.n = 2
    @pytest.fixture
    def one(self): return 1
    def test_a(self): assert f(self.n) == self.times * 2
    def test_b(self, one): assert f(one) == 3
""",
    "unittest +---": """
import unittest
class Base(unittest.TestCase):
    @classmethod
    def setUpClass(cls): cls.times = 3
    def setUp(self): self.n = 2
class Checks(Base):
    def test_a(self): self.assertEqual(f(self.n), self.times * 2)
    def test_b(self): self.assertRaises(ValueError, f, -1)
    def test_c(self):
        for n in (1, 2):
            with self.subTest(n=n):
                self.assertEqual(f(n), 3 * n)
    @unittest.expectedFailure
    def test_d(self): self.assertEqual(f(1), 0)
    def test_e(self): self.assertAlmostEqual(f(0.1), 0.3)
if __name__ == "__main__":
    unittest.main()
""",
    "a unittest runner -": """
from unittest import TestCase, TestLoader, TextTestRunner
class T(TestCase):
    def test_a(self): self.assertEqual(f(1), 3)
suite = TestLoader().loadTestsFromTestCase(T)
TextTestRunner().run(suite)
""",
    "a runner that swallows failures +-": """
def test_a(): assert f(2) == 6
def test_b(): assert f(1) == 3
def main():
    for test in (test_a, test_b):
        try: test()
        except AssertionError: print("failed")
if __name__ == "__main__":
    main()
""",
    "one test called and one not -+": """
def test_a(): assert f(1) == 3
def test_b(): assert f(2) == 6
test_a()
""",
    "asserts under a guard -": "if __name__ == '__main__':\n    assert f(2) == 6\n    assert f(1) == 3",
    "an exit status -": "import sys\ndef main(): return int(f(1) != 3)\nsys.exit(main())",
    "a function of any name -": "def verify():\n    assert f(2) == 6\n    assert f(1) == 3",
    "tests in a block and in a nested class +-": """
if True:
    def test_a(): assert f(2) == 6
class TestOuter:
    class TestInner:
        def test_b(self): assert f(1) == 3
""",
    "an async test -": "async def test_a():\n    assert f(1) == 3",
    "a returned verdict -": "def test_a():\n    return f(1) == 3",
    "an assert in brackets -": "assert(f(1) == 3, 'message')",
    "a bare comparison -": "f(1) == 3",
    "an uncalled check +-": "def check(fn):\n    assert fn(2) == 6\n    assert fn(1) == 3",
}
CHECKS = {
    "numpy +--": """
import numpy as np
from numpy.testing import assert_equal as same
def check(candidate):
    np.testing.assert_equal(1, 1)
    np.testing.assert_equal(candidate(2), 6)
    np.testing.assert_allclose(candidate(1), 3)
    result = candidate(3)
    same(result, 9)
""",
    "raise +--": """
def check(candidate):
    if candidate(2) != 6: raise ValueError
    for n in (1, 2):
        if candidate(n) != 3 * n: raise AssertionError(n)
    try: candidate(-1)
    except ValueError: pass
    else: raise RuntimeError
""",
    "helpers +---": """
def same(a, b): assert a == b
def case(n): same(f(n), 3 * n)
def reference(n):
    if n < 0: raise ValueError
    return 3 * n
def check(candidate):
    def inner(n): same(candidate(n), 3 * n)
    print(candidate(2))
    same(candidate(2), 6)
    inner(1)
    case(3)
    expected = reference(4)
    assert candidate(4) == expected
if __name__ == "__main__":
    check(f)
""",
    "a result of a check --": """
def checked(value):
    assert value % 9 == 0
    return value
def check(candidate):
    nine = checked(candidate(3))
    assert nine == 9
""",
    "a returned verdict -": "def check(candidate):\n    if candidate(1) != 3: return False\n    return True",
    "asserts outside +-": "def check(candidate): assert candidate(1) == 3\nassert f(2) == 6\ncheck(f)",
    "no check at all +-": "assert f(2) == 6\nassert f(1) == 3",
    "unittest -": FILES["a unittest runner -"],
}


def verdicts(judge, problem, program):
    return "".join("+" if each.verdict is Verdict.PASSED else "-" for each in judge.run(problem, program))


def assert_judged_as_named(judge, problem, name):
    expected = name.rpartition(" ")[2]
    assert verdicts(judge, problem, RIGHT) == "+" * len(expected)
    assert verdicts(judge, problem, WRONG) == expected
    assert judge.weak_tests(problem) == ([0, 1] if "prove little" in name else [])


def load_row(tmp_path, row):
    (tmp_path / "rows.jsonl").write_text(json.dumps(row))
    return load_problems(tmp_path / "rows.jsonl")[0]


@pytest.fixture(scope="module")
def problems(tmp_path_factory):
    path = tmp_path_factory.mktemp("files") / "rows.json"
    path.write_text(json.dumps([{"id": name, "entry_point": "f", "tests": [FILES[name]]} for name in FILES]))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CODEGYM_CACHE", str(path.parent))
        return {problem.id: problem for problem in load_problems(path)}


@pytest.mark.parametrize("name", FILES)
def test_a_file_of_tests_is_run_as_its_runner_would(judge, problems, name):
    assert_judged_as_named(judge, problems[name], name)


@pytest.mark.parametrize("name", CHECKS)
def test_every_kind_of_check_is_a_test(judge, tmp_path, name):
    row = {"task_id": "t", "prompt": "def f(n):\n", "entry_point": "f", "test": CHECKS[name]}
    assert_judged_as_named(judge, load_row(tmp_path, row), name)


def test_an_entry_point_is_inferred_for_plain_code_alone():
    assert parse_problem({"tests": [FILES["a function of any name -"]]}).entry_point == "f"
    assert parse_problem({"tests": [FILES["functions +-"]]}).entry_point is None
    helper = "def tidy(xs): return sorted(xs)\nassert tidy(f(2)) == [1, 2]"
    assert parse_problem({"tests": [helper], "solution": "def tidy(): ...\ndef f(n): ..."}).entry_point == "f"


def test_asserts_and_files_mix_and_public_counts_texts(judge):
    problem = parse_problem({"tests": [FILES["functions +-"], "assert f(4) == 12"], "public": 1})
    assert (problem.public, verdicts(judge, problem, RIGHT), verdicts(judge, problem, WRONG)) == (
        2,
        "+++",
        "+--",
    )


def test_a_check_may_be_called_in_a_text_of_its_own():
    problem = parse_problem({"entry_point": "f", "tests": [FILES["an uncalled check +-"], "check(f)"]})
    assert problem.tests == (CallTest(("2",), "6"), CallTest(("1",), "3"))


@pytest.mark.parametrize(
    "test",
    [
        "class T(unittest.TestCase):\n def setUp(self): self.s = Box()\n "
        "def test(self): assert self.s.size() == 0",
        "@pytest.fixture\ndef box(): return Box()\ndef test(box): assert box.size() == 0",
    ],
)
def test_a_class_is_tested_through_a_fixture(judge, test):
    problem = parse_problem({"entry_point": "Box", "tests": [test]})
    assert [verdicts(judge, problem, f"class Box:\n def size(self): return {n}") for n in (0, 1)] == [
        "+",
        "-",
    ]


@pytest.mark.parametrize(
    ("test", "cause"),
    [
        ("def test_a(mocker):\n    assert f(1) == 3", "fixture 'mocker'"),
        ("import sklearn\ndef test_a():\n    assert f(sklearn)", "pip install scikit-learn"),
        ("def test_a():\n    import codegym\n    assert f(1)", "codegym, which holds answers"),
        ("def check(n):\n    assert f(n) == 3", "never calls"),
        ("def helper(n):\n    assert f(n) == 3", "never calls"),
        ("def test_a():\n    yield\n    assert f(1) == 3", "'yield'"),
        ("def test_f():\n    assert 'f'", "never use the program"),
        ("@pytest.mark.skipif(True, reason='')\ndef test_a(): assert f(1) == 3", "no usable test"),
        ("def test_a():\n    pytest.skip()\n    assert f(1)", "test_a skips itself as it runs"),
        ("def test_a():\n    socket.socket()\n    assert f(1)", "test_a needs the network"),
        ("def test_a():\n    subprocess.run('true')\n    assert f(1)", "test_a needs other processes"),
    ],
)
def test_a_problem_whose_tests_cannot_run_is_refused_by_name(judge, tmp_path, test, cause):
    with pytest.raises(BrokenProblemError, match=f"Problem odd .*{cause}"):
        judge.run(load_row(tmp_path, {"id": "odd", "entry_point": "f", "tests": [test]}), RIGHT)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"language": "cpp"}, "'cpp', but only Python 3"),
        ({"Language": "Python 2"}, "only Python 3"),
        ({"programming_language": "Java", "test": "class A {}", "tests": None}, "only Python 3"),
    ],
)
def test_a_row_that_cannot_be_judged_is_refused_by_name(tmp_path, fields, cause):
    with pytest.raises(ProblemError, match=f"line 1: problem 'odd': .*{cause}"):
        load_row(tmp_path, {"id": "odd", "entry_point": "f", "tests": ["assert f(1)"]} | fields)


@pytest.mark.parametrize("language", ["python", "Python3", "py", "Python 3.11", "", None])
def test_python_goes_by_many_names(language):
    assert parse_problem({"language": language, "tests": ["assert f(1)"]}).tests


@pytest.mark.parametrize(
    "row",
    [
        {"tests": ["assert f(1) ==", "(", "("]},
        {"test_list": ["(", "(", "("]},
        {"entry_point": "f", "test": "def check(candidate):\n" + "    assert (\n" * 3},
        {"tests": ["@pytest.mark.parametrize('n', [1, 2, 3])\ndef test(n): assert f(n)"]},
    ],
)
def test_too_many_tests_are_counted_before_they_are_parsed(tmp_path, monkeypatch, row):
    monkeypatch.setattr(limits, "MAX_TESTS", 2)
    with pytest.raises(ProblemError, match="3 tests are more than the 2"):
        load_row(tmp_path, row)


def test_a_long_list_of_numbers_reads_as_a_short_one_does(monkeypatch):
    row = {"tests": ["assert f([1,-2.50, [3]],4) == [ 5 ]", "assert f([1,]) == 2", "assert f(1 - 2) == 3"]}
    by_parser = parse_problem(row)
    monkeypatch.setattr(asserts, "_LONG_CHARACTERS", 0)
    assert parse_problem(row) == by_parser
