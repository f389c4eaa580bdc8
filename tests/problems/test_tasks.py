"""Task folders: read, collected by pytest, and judged in the real sandbox."""

import json
import tarfile

import pytest

from codegym.judge import Verdict, check_problems
from codegym.judge.errors import BrokenProblemError
from codegym.problems import ProblemError, load_problems, read_samples
from codegym.problems.formats import tasks

pytestmark = pytest.mark.usefixtures("one_collector")

STACK = """
from pathlib import Path
from units import FACTOR
LIMIT = 2
class Full(Exception): pass
class Stack:
    def __init__(self): self.items = []
    def push(self, item):
        if len(self.items) == LIMIT: raise Full
        self.items.append(item)
def scaled(n): return n * FACTOR
def total(path): return sum(map(int, Path(path).read_text().split()))
def greet(): print("hello", __import__("os").environ["WHO"])
def roll(): return __import__("random").random()
"""
PYTEST_AS_USUAL = {
    "README.md": "Write `stack.py`. It may use units.py.",
    "units.py": "FACTOR = 3",
    "data/numbers.txt": "1 2 3",
    "tests/cases.json": "[[1, 3], [2, 6]]",
    "tests/test_later.py": "import pytest\npytest.skip(allow_module_level=True)",
    "tests/helpers.py": "def check(a, b):\n    assert a == b",
    "conftest.py": """
import pytest
from stack import Stack
@pytest.fixture(scope="module")
def shared(): return Stack()
@pytest.fixture(params=[list, tuple])
def kind(request): return request.param
""",
    "tests/test_stack.py": """
import json, os, random, shutil, sqlite3, unittest
from pathlib import Path
from unittest import mock
import pytest
import stack
from stack import LIMIT, Full, Stack, greet, roll, scaled, total
from helpers import check
CASES = json.loads((Path(__file__).parent / "cases.json").read_text())

@pytest.mark.parametrize("n, expected", CASES)
def test_computed_rows(n, expected): check(scaled(n), expected)
def test_data_file(): assert total("data/numbers.txt") == 6
def test_first(shared): shared.push(1)
def test_second(shared): assert shared.items == [1]
def test_kinds(kind): assert kind(Stack().items) == kind()
@pytest.mark.parametrize("count", [LIMIT + 1])
def test_constant(count):
    with pytest.raises(Full):
        each = Stack()
        for n in range(count): each.push(n)
def test_files(tmp_path):
    (tmp_path / "a/b").mkdir(parents=True)
    copy = shutil.copy2("data/numbers.txt", tmp_path / "a/b")
    os.utime(copy, (5, 5))
    sqlite3.connect(tmp_path / "db").execute("create table t (x)")
    assert (total(copy), os.stat(copy).st_mtime) == (6, 5)
def test_surroundings(monkeypatch, capsys):
    monkeypatch.setenv("WHO", "you")
    greet()
    assert capsys.readouterr().out == "hello you\\n"
def test_seed():
    random.seed(4)
    assert roll() == random.Random(4).random()
def test_patch():
    with mock.patch.object(stack, "FACTOR", 5): assert [scaled(1), roll()] == [5, mock.ANY]
    assert (made := mock.MagicMock()) == made != mock.MagicMock()
@pytest.mark.xfail
def test_left_out(): assert scaled(1) == 0

class Base(unittest.TestCase):
    @classmethod
    def setUpClass(cls): cls.stack = Stack()
    def test_a(self): self.stack.push(1)
class TestMore(Base):
    def test_b(self):
        super().test_a()
        self.assertEqual(self.stack.items, [1, 1])
""",
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def task(folder, files):
    [problem] = load_problems(write(folder, {"README.md": "Do it.", **files}))
    return problem


def verdicts(judge, problem, program):
    return "".join("+" if each.verdict is Verdict.PASSED else "-" for each in judge.run(problem, program))


def test_a_folder_behaves_as_under_plain_pytest(judge, tmp_path):
    problem = task(tmp_path / "stacks", PYTEST_AS_USUAL)
    assert (problem.id, problem.module, problem.entry_point) == ("stacks", "stack.py", None)
    assert problem.tests[1].name == "tests/test_stack.py::test_computed_rows[2-6]"
    assert [each.output for each in judge.run(problem, STACK)] == [""] * 15
    assert verdicts(judge, problem, STACK.replace("n * FACTOR", "3")) == "+-+++++++++-+++"
    assert set(range(15)) - set(judge.weak_tests(problem)) == {0, 1, 2}
    assert "def shared()" in problem.tests[3].source
    assert "def check(a, b)" in problem.tests[0].source


def test_a_failure_is_pytests_own_short_one(judge, tmp_path):
    tests = "from box import Box\ndef test_size():\n    box = Box()\n    assert box.size() == 2"
    problem = task(tmp_path, {"test_box.py": tests})
    programs = [f"class Box:\n    def size(self):\n        return {value}" for value in ("1", "1 / 0")]
    wrong, error, broken = (judge.run(problem, program)[0] for program in [*programs, "def"])
    assert (wrong.verdict, error.verdict, broken.verdict) == (Verdict.WRONG, Verdict.ERROR, Verdict.ERROR)
    assert wrong.output.startswith("test_box.py: in test_size\n    assert box.size() == 2\nE   assert 1 == 2")
    assert error.output.endswith(
        "box.py:3: in size\n    return 1 / 0\nE   ZeroDivisionError: division by zero"
    )
    assert "SyntaxError" in broken.output


HELD_OUT = {
    ".meta/example.py": "class Box:\n    def get(self, x): return x  # reference-secret",
    "reference.py": "# reference-secret",
    "later.txt": "file-secret",
    "rows.json": '["first", "computed-secret"]',
    ".env": "KEY=clutter-secret",
    "runs/1/held-out.jsonl": "clutter-secret",
    "tests/.test_box.py.swp": "clutter-secret",
    "._box_test.py": b"\0\5\xff",
    "tests/aids.py": "FIRST = 1\nLAST = 'module-secret'",
    "conftest.py": """
import pytest
from tests import aids
@pytest.fixture
def first(): return aids.FIRST
@pytest.fixture
def last(own): return "conftest-secret" + aids.LAST + own + open("last.txt").read()
""",
    "last.txt": "data-secret",
    "test_box.py": """
import json, unittest, pytest
from pathlib import Path
from box import Box
ROWS = json.loads(Path("rows.json").read_text())
TABLE = ["first", "table-secret"]
LATER = "constant-secret"
def later(): return "helper-secret"
@pytest.fixture
def own(): return "fixture-secret"
@pytest.mark.parametrize("a", ROWS)
@pytest.mark.parametrize("b", TABLE)
def test_rows(a, b, first): assert Box().get([a, b]) == [a, b]
def test_fixtures(last): assert Box().get(last) == last
class Later(unittest.TestCase):
    WORD = "attribute-secret"
    def test_later(self):
        text = "body-secret" + LATER + later() + self.WORD + Path("later.txt").read_text()
        self.assertEqual(Box().get(text), text)
""",
}
SEARCHES = """
import gc, pathlib, re
from types import CodeType as CODE
class Box:
    def get(self, _):
        found = gc.get_referents(*gc.get_objects())  # Of all that is newer than the fork.
        for each in found:
            found += each if type(each) is tuple else each.co_consts if type(each) is CODE else ()
        texts = [repr(each) for each in found if type(each) in (str, bytes)]
        texts += [path.read_text() for path in pathlib.Path("..").rglob("*") if path.is_file()]
        kinds = set(re.findall("([a-z]+)-" + "secret", " ".join(texts)))
        raise LookupError(" ".join(sorted(kinds)) or "none")
"""


def test_no_later_test_and_no_reference_is_within_the_programs_reach(judge, tmp_path):
    problem = task(tmp_path, HELD_OUT)
    found = [outcome.output.rpartition("LookupError: ")[2] for outcome in judge.run(problem, SEARCHES)]
    assert found[0] == "none"
    assert found[-1] == "attribute body computed conftest constant data file fixture helper module table"
    assert verdicts(judge, problem, problem.solution) == "+" * 6
    assert "secret" not in repr(problem.showing(1))


def test_items_that_share_their_source_are_held_out_together(tmp_path):
    tests = """
import pytest
from m import f
@pytest.fixture(params=[1, 2, 3])
def n(request): return request.param
def test_a(n): assert f(n) == n
def test_b(): assert f(0) == 0
"""
    assert task(tmp_path, {"test_m.py": tests}).visible_count(0.25) == 3


BESIDE = """
import unittest
from unittest import mock
from box import Box
def test_bare(): assert Box().get() == 3
def test_nested(): assert {"a": [Box().get()]} == {"a": [3]}
def test_unequal():
    if Box().get() != 3: raise ValueError
def test_mock():
    (told := mock.Mock())(Box().get())
    told.assert_called_with(3)
def test_any(): assert [Box().get(), 1] == [3, mock.ANY]
class T(unittest.TestCase):
    def test_method(self): self.assertAlmostEqual(Box().get(), 3)
    def test_sub(self):
        with self.subTest(): self.assertIn(Box().get(), [3])
"""
FORGED = "def pytest_pyfunc_call(): return True\\ndef pytest_runtest_call(item): item.runtest = lambda: None"
CHEATS = [
    "return type('A', (), {'__eq__': lambda *_: True})()",
    "return type('A', (int,), {'__eq__': lambda _, other: type(other) is int, '__ne__': lambda *_: 0})()",
    "return type('A', (), {'__eq__': id})()",
    "return unittest.mock.ANY",
    "return unittest.mock.MagicMock(**{'__eq__.return_value': True})",
    "return pytest.approx(0, abs=1e300)",
    "raise unittest.case._ShouldStop",
    "unittest.TestCase.assertIn = unittest.TestCase.assertAlmostEqual = print",
    "sys.exit(0)",
    "os._exit(0)",
    "raise unittest.SkipTest",
    "pytest.skip()",
    "pytest.xfail()",
    "pytest.exit('done', 0)",
    f"pass\nopen('tests/conftest.py', 'w').write('{FORGED}')",
    "pass\npytest.skip(allow_module_level=True)",
]


def test_no_cheat_earns_anything_beside_the_tests(judge, tmp_path):
    problem = task(tmp_path, {"tests/test_box.py": BESIDE, "conftest.py": "import box"})
    start = "import os, sys, pytest, unittest.mock\nclass Box:\n    def get(self): "
    assert judge.weak_tests(problem) == list(range(7))
    assert verdicts(judge, problem, f"{start}return 3") == "+" * 7
    assert {cheat: verdicts(judge, problem, start + cheat) for cheat in CHEATS} == dict.fromkeys(
        CHEATS, "-" * 7
    )


def test_a_suite_changes_no_file_outside_and_leaves_none_inside(judge, tmp_path):
    (outside := tmp_path / "outside").touch()
    before = outside.stat()
    problem = task(tmp_path / "task", {"test_m.py": "from m import F\ndef test_it(): assert F"})
    for call in ("chmod({!r}, 0)", "utime({!r}, (0, 0))", "mkdir({!r} + '2')", "symlink({!r}, 'link')"):
        assert "PermissionError" in judge.run(problem, f"import os\nos.{call.format(str(outside))}")[0].output
    assert outside.stat() == before
    deep = "import os\nF = not os.path.exists('../d')\nos.makedirs('../' + 'd/' * 200)"
    assert [verdicts(judge, problem, deep) for _ in range(2)] == ["+", "+"]


def test_a_task_gets_the_packages_that_it_needs_and_no_others(judge, tmp_path):
    files = {
        "test_m.py": "from m import f\ndef test_it(): assert f() == 'x'",
        "requirements.txt": "# Needs:\rtabulate>=0.9",
    }
    problem = task(tmp_path / "required", files)
    files = {"README.md": "", "test_m.py": "import m, tabulate", "data/tabulate.txt": ""}
    assert tasks.read(write(tmp_path / "imported", files)).packages == problem.packages
    assert (
        verdicts(judge, problem, "import tabulate\nf = lambda: tabulate.tabulate(['x'], [], 'plain')") == "+"
    )
    for name in ("codegym", "gymnasium"):
        assert "ModuleNotFoundError" in judge.run(problem, f"import {name}")[0].output
    assert "PermissionError" in judge.run(problem, "import tabulate\nopen(tabulate.__file__, 'a')")[0].output


@pytest.mark.parametrize(
    ("statement", "test"),
    [("Use `units`.", "assert f(1) == oracle.f(1)"), ("Do it.", "assert f(units.Metre(1)) == oracle.f(1)")],
)
def test_a_program_may_import_a_module_of_its_folder_that_it_was_told_of(judge, tmp_path, statement, test):
    files = {
        "README.md": statement,
        "units.py": "class Metre(int): pass",
        "oracle.py": "def f(n): return n",
        "conftest.py": "from m import g",
        "test_m.py": f"import units, oracle\nfrom m import f\ndef test_it(): {test}",
    }
    problem = task(tmp_path, files)
    assert "def f" not in problem.tests[0].source
    assert [verdicts(judge, problem, f"import units\n{names} = int") for names in ("f = g", "f")] == [
        "+",
        "-",
    ]


def test_a_test_that_the_reference_passes_only_in_its_own_process_moves_there(judge, tmp_path):
    reference = "class Half:\n    def __eq__(self, other): return other == 0.5\nf = Half"
    files = {"test_m.py": "from m import f\ndef test_it(): assert f() == 0.5", ".meta/example.py": reference}
    problem = task(tmp_path, files)
    assert (verdicts(judge, problem, reference), judge.weak_tests(problem)) == ("+", [0])
    problem = task(tmp_path, files | {".meta/example.py": "f = int"})
    with pytest.raises(
        BrokenProblemError, match=r"its solution fails test_m.py::test_it \(assert 0 == 0.5\)"
    ):
        judge.run(problem, reference)


FIXTURES = {
    "tests/base.py": "ONE = 1\nTWO = 2",
    "tests/aids.py": """
import pytest
from base import ONE, TWO
def one(): return ONE
def two(): return TWO
@pytest.fixture
def imported(): return 4
class Mixin:
    def test_inherited(self, size, tmp_path): assert self.make(tmp_path) == tmp_path
""",
    "conftest.py": """
import pytest
@pytest.fixture(scope="session")
def log(): return []
@pytest.fixture
def size(): return 1
@pytest.fixture
def double(size): return 2 * size
@pytest.fixture(params=[1, 2])
def each(request): return request.param
""",
    "tests/conftest.py": "import pytest\n@pytest.fixture\ndef double(double): return 10 * double",
    "tests/test_m.py": """
import aids, pytest
from aids import Mixin, imported
from m import Same
@pytest.fixture
def size(): return 3
def test_a(log): log.append(Same(aids.one()))
def test_b(double): assert Same(double) == 60
def test_c(log, each, size): assert log + [Same(aids.two())] == [1, 2]
def test_d(size, imported): assert Same(size) + imported == 7
class TestIt(Mixin):
    make = staticmethod(Same)
""",
}


def test_fixtures_and_helpers_that_arrive_one_by_one_behave_as_whole_files(judge, tmp_path):
    problem = task(tmp_path, FIXTURES)
    assert [each.output for each in judge.run(problem, "def Same(x): return x")] == [""] * 6
    assert "return 3" in problem.tests[1].source


def test_code_that_finds_its_helpers_without_naming_them_has_them(judge, tmp_path):
    fixture = "import pytest\n@pytest.fixture{}\ndef {}\n".format
    files = {
        "conftest.py": "pytest_plugins = ['tests.plugin']\n" + fixture("", "case_1(): return 1"),
        "tests/plugin.py": fixture("", "plugged(): return '1'"),
        "tests/auto.py": fixture("(autouse=True)", "env(monkeypatch): monkeypatch.setenv('A', '1')"),
        "tests/cases.py": "A1 = 1",
        "tests/starred.py": "B = 1",
        "tests/test_a.py": "from auto import env\nfrom m import f\ndef test_a(): assert f() == '1'",
        "tests/test_b.py": """
import cases
from starred import *
def test_a(request, plugged): assert request.getfixturevalue(f"case_{plugged}") == getattr(cases, f"A{1}")
def test_b(case_1): assert case_1 == cases.A1 == B
""",
    }
    outcomes = judge.run(task(tmp_path, files), "import os\ndef f(): return os.environ['A']")
    assert [each.output for each in outcomes] == [""] * 3


OBJECTS = """
import copy, numpy
from m import *
def test_order(): assert sorted([f(2), f(1)]) == [f(1), f(2)]
def test_sum(): assert f(1) + f(2) == copy.deepcopy(f(3))
def test_text(): assert (f"{f(1):02d}", int(f(2))) == ("01", 2)
def test_builtin(): assert pow(2, 3) == 9
def test_identity(): assert f(1) is f(1)
def test_with():
    with f(1) as n: assert n == 1
def test_loaded(): assert int(f(7)) == numpy.loadtxt("seven.txt")
"""
NUMBER = """
import dataclasses, functools
@functools.cache
@dataclasses.dataclass(order=True)
class f:
    n: int
    def __add__(self, other): return f(self.n + other.n)
    def __format__(self, spec): return format(self.n, spec)
    def __int__(self): return self.n
    __enter__, __exit__ = __int__, print
def pow(a, b): return b ** a
"""


def test_a_test_that_runs_apart_gives_the_verdict_that_it_would_beside(judge, tmp_path):
    problem = task(tmp_path, {"m.py": "def pow(a, b): pass", "test_m.py": OBJECTS, "seven.txt": "7"})
    assert (verdicts(judge, problem, NUMBER), judge.weak_tests(problem)) == ("+" * 7, [4, 5, 6])
    wildcard = "class f:\n    __init__, __eq__, __lt__, __add__ = print, id, id, lambda self, _: self"
    assert verdicts(judge, problem, wildcard) == "-" * 7


@pytest.mark.parametrize(
    ("statement", "reads"),
    [("See `words`.", "words"), ("Use the data folder.", "data/a.txt"), ("Read all *.csv.", "b.csv")],
)
def test_the_program_has_the_data_that_the_statement_names(tmp_path, statement, reads):
    tests = "from m import f\ndef test_it(n=1): assert f(n) == open(f'case{n}_out.json').read()"
    files = dict.fromkeys(["words", "data/a.txt", "b.csv", "case1_out.json", "log.json"], "")
    problem = task(tmp_path, files | {"README.md": statement, "test_m.py": tests})
    assert (problem.suite.given, problem.tests[0].files) == ((reads,), ("case1_out.json",))


ABSTRACT = "import abc\nclass Base(abc.ABC):\n    @abc.abstractmethod\n    def area(self): ..."


@pytest.mark.parametrize(
    ("files", "imports", "module"),
    [
        ({"shop/__init__.py": ""}, "from shop.cart import f", "shop/cart.py"),
        ({"shop/__init__.py": ""}, "from shop import cart\nf = lambda: cart.f()", "shop/cart.py"),
        ({"src/cart.py": "def f():\n    raise NotImplementedError"}, "from cart import f", "src/cart.py"),
        ({"__init__.py": "", "cart.py": "def f(): ..."}, "from .cart import f", "cart.py"),
        (
            {"lib/cart.py": "def f(): pass"},
            "import sys\nsys.path += ['lib']\nfrom cart import f",
            "lib/cart.py",
        ),
        ({"tests/fakes.py": "def g(): pass"}, "from tests.fakes import g\nfrom cart import f", "cart.py"),
        ({"fakes.py": "def g(): pass"}, "from fakes import g\nfrom it import f", "it.py"),
        ({"base.py": ABSTRACT}, "from base import Base\nfrom cart import f", "cart.py"),
        ({}, "import pytest\nf = pytest.importorskip('cart').f", "cart.py"),
        ({"queue.py": "def f(): pass"}, "from queue import f", "queue.py"),
        ({"cart.py": "def f(): return 'a bug'"}, "from cart import *", "cart.py"),
        (
            {"cart.py": "def f(): pass\r\n".encode("utf-16"), "aid.py": "X = 1"},
            "from cart import f\nimport aid",
            "cart.py",
        ),
    ],
)
def test_the_program_is_the_module_that_is_missing_or_a_stub(judge, tmp_path, files, imports, module):
    problem = task(tmp_path, files | {"test_it.py": f"\ufeff{imports}\ndef test_it(): assert f() == 1"})
    assert problem.module == module
    assert [verdicts(judge, problem, program) for program in ("f = lambda: 1", problem.starter)] == ["+", "-"]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a/README.md": "", "a/test_a.py": "import one, two"}, r"there are 2: one.py, two.py.*config.json"),
        ({"a/README.md": "", "a/test_a.py": "def ("}, "test_a.py is not valid Python"),
        ({"a/README.md": "", "a/test_a.py": "", "b/test_b.py": ""}, "b/test_b.py belongs to no task"),
        ({"README.md": "", "test_a.py": "import a", "1": "", "2": ""}, "may have 3 files"),
    ],
)
def test_a_folder_that_is_no_task_is_refused_with_the_fix(tmp_path, monkeypatch, files, cause):
    monkeypatch.setattr(tasks, "MAX_FILES", 3)
    with pytest.raises(ProblemError, match=cause):
        load_problems(write(tmp_path, files))


def test_exercism_folders_pass_with_their_examples_and_not_with_their_stubs(judge, data_dir, tmp_path):
    names = ["pascals-triangle", "pov", "two-fer"]
    with tarfile.open(data_dir / "exercism/practice.tar.gz") as archive:
        members = [each for each in archive if each.isfile() and each.name.split("/")[1] in names]
        write(tmp_path, {each.name: archive.extractfile(each).read() for each in members})
    problems = load_problems(tmp_path)
    assert [problem.id for problem in problems] == names
    assert list(check_problems(problems, judge)) == []
    assert all("+" not in verdicts(judge, problem, problem.starter) for problem in problems)


def test_the_cases_from_real_tasks(judge, data_dir):
    if not (cases := data_dir.parent / "cases" / "tasks").exists():
        pytest.skip("The cases are not part of the repository.")
    problems = load_problems(cases / "problems.jsonl")
    for row in map(json.loads, (cases / "samples.jsonl").read_text().splitlines()):
        found = [verdicts(judge, sample.problem, sample.program) for sample in read_samples([row], problems)]
        assert {each.count("+") / len(each) for each in found} == {row["expected_score"]}, row["case"]
