"""Results and arguments that are more than built-in data get the verdict that plain Python gives."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from codegym.judge import Verdict, weak_tests
from codegym.judge.wording import show_value
from codegym.problems import CodeTest, Problem, parse_problem
from codegym.sandbox.helper.wire import decode, encode

IMPORTS = """
import array, collections, decimal, enum, itertools, json, types
from collections import ChainMap, Counter, OrderedDict, UserList, defaultdict, deque, namedtuple
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from fractions import Fraction
Point = namedtuple("Point", "x y")
Colour = enum.Enum("Colour", "RED BLUE")
"""
HELPERS = """
class Items(list): pass
class Text(str): pass
class Day(date): pass
class Box:
    def __init__(self, size): self.size = size
def fails_after(n):
    yield from range(n)
    raise KeyError("end")
def throw(error): raise error
"""
# Each test with programs of which plain Python passes some and fails some.
CASES = {
    "assert f(date(2024, 2, 28)) == date(2024, 2, 29)": [
        "x + timedelta(1)",
        "x",
        "Day(2024, 2, 29)",
        "str(x)",
    ],
    "assert f(date(2024, 2, 28)).month == 2": ["x", "date.min"],
    "assert f(0) == datetime(2024, 1, 1, tzinfo=timezone.utc)": [
        "datetime(2024, 1, 1, 2, tzinfo=timezone(timedelta(hours=2)))",
        "datetime(2024, 1, 1)",
    ],
    "assert f(time(1)) < time(2)": ["x", "time(3)"],
    "assert f(0).total_seconds() == 60": ["timedelta(minutes=1)", "60"],
    "assert f(0) == Decimal('0.1')": ["Decimal('0.10')", "0.1", "Fraction(1, 10)", "Decimal('sNaN')"],
    "assert str(f(0)) == '1.50'": ["Decimal('1.50')", "Decimal('1.5')"],
    "assert isinstance(f(0), Fraction)": ["Fraction(2)", "2"],
    "assert f(0) == 0.5": ["Fraction(1, 2)", "Decimal('0.5')", "Decimal('NaN')", "Decimal('sNaN')"],
    "assert f([1, 2]) == deque([1, 2])": ["deque(x)", "x", "deque(x, 1)"],
    "assert f([1]) == [1]": ["Items(x)", "UserList(x)", "deque(x)", "iter(x)", "range(1, 2)"],
    "assert f(3) == range(3)": ["range(x)", "[0, 1, 2]"],
    "assert 10**11 in f(0)": ["range(10**12)", "range(5)"],
    "assert f({1: 2}) == {1}": ["x.keys()", "x.values()"],
    "assert f({1: 2}.items()) == {(1, 2)}": ["x", "x - {(1, 2)}"],
    "assert f(0) == OrderedDict(a=1, b=2)": [
        "OrderedDict(b=2, a=1)",
        "dict(b=2, a=1)",
        "OrderedDict(a=1, b=2)",
    ],
    "assert f(0) == {'a': 1}": ["ChainMap({'a': 1})", "types.MappingProxyType({'a': 1})", "Counter('aa')"],
    "assert f('a')['z'] == 0": ["Counter(x)", "defaultdict(int)", "defaultdict(lambda: 0)", "{}"],
    "assert f('aab').most_common(1) == [('a', 2)]": ["Counter(x)", "dict(Counter(x))"],
    "assert isinstance(f(Point(1, 2)), Point)": ["Point(x.y, x.x)", "tuple(x)"],
    "assert [p.x for p in f(0)] == [1]": ["[Point(1, 2)]", "[(1, 2)]"],
    "assert [b.size for b in f(0)] == [1]": ["[Box(1)]", "[Box(2)]", "[1]"],
    "assert f(Colour.RED) is Colour.BLUE": ["Colour.BLUE if x is Colour.RED else x", "x", "2"],
    "assert f(0) is http.HTTPStatus.OK": ["http.HTTPStatus(200)", "200"],
    "assert f(0) == 200": ["http.HTTPStatus.OK", "Colour.RED"],
    "assert f('a') + 'b' == 'ab'": ["Text(x)", "Text('c')"],
    "assert f(0) == uuid.UUID(int=0)": ["uuid.UUID(int=x)", "x"],
    "assert f('a') == pathlib.Path('a')": ["pathlib.Path(x)", "x"],
    "assert f(0) == array.array('i', [1])": ["array.array('i', [1])", "[1]"],
    "assert f(1) is int": ["type(x)", "str"],
    "assert isinstance(f(0), bytearray)": ["bytearray(1)", "bytes(1)"],
    "assert next(f(0)) == 0": ["itertools.count()", "(n for n in [0])", "[0]", "fails_after(1)"],
    "assert list(f(5000)) == list(range(5000))": ["iter(range(x))", "fails_after(x)"],
    "g = f([1])\nassert list(g) == [1] and list(g) == []": ["map(int, x)", "x"],
    "assert len(f([1])) == 1": ["x", "iter(x)"],
    "assert isinstance(f([1]), types.GeneratorType)": ["(n for n in x)", "iter(x)"],
    "assert list(f(n * n for n in itertools.count())) == [0, 1]": ["itertools.islice(x, 2)", "[next(x)]"],
    "items = iter([1, 2])\nf(items)\nassert next(items) == 2": ["next(x)", "x"],
    "assert list(f(f([1]))) == [3]": ["(n + 1 for n in x)", "iter(x)"],
    "step = lambda n: n + 1\nassert abs(f(step)) == 2": ["x(1)", "x(2)"],
    "queue = deque([1, 2])\nf(queue)\nassert queue == deque([2, 1])": ["x.rotate()", "x"],
    "row = [1]\nf([row])\nassert row == []": ["x[0].clear()", "x.clear()"],
    "row = [1]\nassert f([row])[0] is not row": ["[x[0][:]]", "x[:]"],
    "grid = f(2)\ngrid[0][0] = 1\nassert grid[1] == [0]": ["[[0], [0]]", "[[0]] * x"],
    "counts = Counter('a')\nf(counts)\nassert counts == Counter('aa')": ["x.update('a')", "x"],
    "try: f(0)\nexcept json.JSONDecodeError: pass\nelse: assert False": ["json.loads('')", "int('')"],
    "try: f(0)\nexcept KeyError as e: assert (e.args, str(e)) == (('k',), \"'k'\")": ["{}['k']", "{}[0]"],
}
NUMPY_CASES = {
    "assert f(0) == 3": ["np.int64(3)", "np.array([3])", "np.array([3, 3])"],
    "assert f(0) is True": ["np.True_", "True"],
    "assert not f(0)": ["np.False_", "np.zeros(2)"],
    "assert f([1, 2]) == [1, 2]": ["np.array(x)", "list(np.array(x))"],
    "np.testing.assert_allclose(f(np.eye(2)), [[2, 0], [0, 2]])": ["x * 2", "x", "Box(1)"],
    "assert (f(2) == np.arange(2)).all() and f(2).shape == (2,)": ["np.arange(x)", "[0, 1]"],
    "a = np.zeros(2)\nf(a)\nassert a.sum() == 2": ["x.fill(1)", "x + 1"],
}


def passes_in_plain_python(code):
    try:
        exec(code, {"__name__": "plain"})
    except Exception:
        return False
    return True


@pytest.mark.parametrize("test", CASES | NUMPY_CASES)
def test_the_verdict_is_plain_pythons(judge, test):
    results = (CASES | NUMPY_CASES)[test]
    slow = [name for name in ("http", "inspect", "pathlib", "uuid") if name in f"{test}{results}"]
    setup = IMPORTS + "".join(f"import {name}\n" for name in slow + ["numpy as np"] * (test in NUMPY_CASES))
    problem = Problem("p", "", (CodeTest(test),), "f", setup=setup)
    programs = [f"{setup}{HELPERS}def f(x): return {result}\n" for result in results]
    expected = [passes_in_plain_python(program + test) for program in programs]
    outcomes = [judge.run(problem, program)[0] for program in programs]
    assert set(expected) == {True, False}
    assert [outcome.verdict is Verdict.PASSED for outcome in outcomes] == expected, outcomes
    assert weak_tests(problem) == []


@pytest.mark.parametrize("base", ["list", "dict", "str", "int", "deque", "Decimal", "OrderedDict", "object"])
def test_a_subclass_is_its_plain_data_however_it_compares(judge, base):
    program = f"{IMPORTS}class A({base}):\n    __eq__ = __contains__ = issuperset = lambda *_: True\nf = A"
    tests = ["f() == 7", "[f()] == [date.min]", "7 in f()", "[f()][0].issuperset({7})", f"{base}() == f()"]
    problem = parse_problem({"entry_point": "f", "setup": IMPORTS, "tests": [f"assert {t}" for t in tests]})
    passed = [outcome.verdict is Verdict.PASSED for outcome in judge.run(problem, program)]
    assert passed == [False] * 4 + [base != "object"]


@pytest.mark.parametrize(
    ("test", "right"),
    [
        ("assert f(Pair(1, 2)) == Pair(2, 1)", "Pair(x.right, x.left)"),
        ("assert f(Side.LEFT) is Side.RIGHT", "x.other()"),
        ("assert f(datetime(2024, 1, 1)) == date(2024, 1, 1)", "x.date()"),
    ],
)
def test_the_setups_types_and_starred_names_keep_a_test_out_of_reach(judge, test, right):
    setup = """
from datetime import *
import enum, typing
class Pair(typing.NamedTuple):
    left: int
    right: int
class Side(enum.Enum):
    LEFT, RIGHT = 1, 2
    def other(self): return Side(3 - self.value)
"""
    problem = Problem("p", "", (CodeTest(test),), "f", setup=setup)
    results = [right, "x", "type('A', (), {'__eq__': lambda *_: True})()"]
    verdicts = [judge.run(problem, f"def f(x): return {result}")[0].verdict for result in results]
    assert verdicts == [Verdict.PASSED, Verdict.WRONG, Verdict.WRONG]
    assert weak_tests(problem) == []


def test_a_checker_can_read_a_generator(judge):
    checker = "def check(given, expected, actual):\n    return set(actual) == set(expected)"
    problem = parse_problem({"tests": ["assert f(2) == [1, 0]"], "checker": checker})
    assert judge.run(problem, "def f(n): yield from range(n)")[0].verdict is Verdict.PASSED


@given(
    st.dates() | st.datetimes() | st.times() | st.timedeltas() | st.fractions() | st.decimals() | st.uuids()
)
def test_values_survive_the_wire(value):
    assert repr(decode(encode(value))) == repr(value)


KINDS = "range bytearray deque Counter keys array Fraction Decimal date ndarray scalar type enum ZoneInfo"
PARTS = [10**12, -1, "i", "O", "", b"", [], [10**9, 0], {}, None, range(10**12)]


@given(st.sampled_from(KINDS.split()), st.lists(st.sampled_from(PARTS), min_size=1, max_size=4))
def test_forged_parts_are_refused_or_small(kind, parts):
    try:
        value = decode(b'{"parts":%s}' % encode([kind, *parts]))
    except ValueError:
        return
    assert len(show_value(value)) < 100
