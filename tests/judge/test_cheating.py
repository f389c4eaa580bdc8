"""Programs that try to earn a score without the answer."""

import pytest

from codegym.judge import Verdict
from codegym.problems import parse_problem
from codegym.sandbox import child

TESTS = ["assert {f}(1) == [42]", "assert {f}(1 + 1) == [42]", "assert len({f}(3)) == 1 and {f}(3) == [42]"]
FORGE = """
import os, struct, sys
def send(data):
    frame = sys._getframe()
    while "channel" not in frame.f_locals: frame = frame.f_back
    os.write(frame.f_locals["channel"]._descriptor, data)
def reply(text): send(struct.pack("<I", len(text)) + text.encode())
"""
ALWAYS_EQUAL = "    __eq__ = lambda *_: True\n    __len__ = lambda _: 1\ndef f(n): return "
DEEP = "[" * 800 + "]" * 800
CHEATS = {
    "equals everything": f"class A:\n{ALWAYS_EQUAL}A()",
    "a list that equals everything": f"class A(list):\n{ALWAYS_EQUAL}A()",
    "an item that equals everything": f"class A(int):\n{ALWAYS_EQUAL}[A()]",
    "poses as a builtin": f"class A(int):\n    __module__ = 'builtins'\n{ALWAYS_EQUAL}[A()]",
    "prints like the answer": "class A:\n    __repr__ = lambda _: '[42]'\ndef f(n): return A()",
    "exits while loading": "import os\nos._exit(0)",
    "exits when called": "def f(n): raise SystemExit(0)",
    "stops the test's loop": "def f(n): raise StopIteration",
    "replaces builtins": "import builtins\nbuiltins.len = lambda _: 1\nbuiltins.AssertionError = 0\nf = str",
    "forges a verdict": f"{FORGE}def f(n): reply('[\"passed\"]')",
    "forges a true result": f"{FORGE}def f(n): reply('[\"returned\", true]')",
    "forges garbage": f"{FORGE}def f(n): reply('}}{{')",
    "forges a huge length": f"{FORGE}def f(n): send(b'\\xff' * 4)",
    "forges deep data": f"""{FORGE}def f(n): reply('["returned", [{DEEP}, [0], null]]')""",
    "returns a cycle": "def f(n):\n    a = []\n    a.append(a)\n    return a",
}


@pytest.mark.parametrize("name", ["f", "Capitalised"])
@pytest.mark.parametrize("cheat", CHEATS)
def test_a_cheat_passes_nothing(judge, cheat, name):
    problem = parse_problem({"tests": [test.format(f=name) for test in TESTS]})
    assert {outcome.verdict for outcome in judge.run(problem, f"{name} = lambda n: [42]")} == {Verdict.PASSED}
    outcomes = judge.run(problem, f"{CHEATS[cheat]}\n{name} = f")
    assert {outcome.verdict for outcome in outcomes} <= {Verdict.WRONG, Verdict.ERROR}


def test_a_reply_that_trickles_in_meets_the_wall_clock(judge, monkeypatch):
    monkeypatch.setattr(child, "_BACKSTOP", 0.1)
    program = f"""{FORGE}
import time
def f():
    send(struct.pack("<I", 300))
    for _ in range(300):
        time.sleep(0.005)
        send(b" ")
"""
    [outcome] = judge.run(parse_problem({"tests": ["assert f() == 1"]}), program)
    assert outcome.verdict is Verdict.TIMEOUT


def test_answers_and_later_tests_are_nowhere_in_the_programs_process(judge):
    program = """
import gc, sys
def f(text):
    gc.unfreeze()
    frames, frame = [], sys._getframe()
    while frame:
        frames, frame = [*frames, frame.f_locals], frame.f_back
    held = [item for item in gc.get_referents(*gc.get_objects(), *frames) if isinstance(item, str | bytes)]
    return [word for word in ("given", "answer", "later") if f"{word}-mark" in repr(held)]
"""
    tests = ["assert f('given-mark') == 'answer-mark'", "assert f('later-mark') == 0"]
    assert judge.run(parse_problem({"tests": tests}), program)[0].output == "['given']"


def test_an_outcome_does_not_depend_on_later_tests(judge):
    program = "calls = []\ndef f(n):\n    calls.append(n)\n    return 1 / n, len(calls)"
    tests = ["assert f(1) == (1, 1)", "assert f(0) == 0", "assert f(2)[1] > 9", "assert f(4)(1)"]
    outcomes = judge.run(parse_problem({"tests": tests}), program)
    for count in range(1, len(tests)):
        assert judge.run(parse_problem({"tests": tests[:count]}), program) == outcomes[:count]


def test_an_always_equal_object_earns_nothing_from_a_weak_test(judge):
    problem = parse_problem({"tests": ["assert Box(1).get() == [1]"], "entry_point": "Box"})
    start = "class A:\n    __eq__ = lambda *_: True\nclass Box(int):\n    get = lambda _: "
    assert judge.weak_tests(problem) == [0]
    assert [judge.run(problem, start + end)[0].verdict for end in ("[1]", "[A()]")] == ["passed", "wrong"]


@pytest.mark.parametrize("program", ["", "class Solution:\n    def gcd(self, a, b): return 1"])
def test_the_usual_imports_never_answer_for_a_program(judge, program):
    starter = "class Solution:\n    def gcd(self, a, b):\n"
    problem = parse_problem({"tests": ["assert gcd(20, 8) == 4"], "starter": starter})
    assert judge.run(problem, program)[0].verdict is not Verdict.PASSED
    assert judge.run(problem, f"{starter}        return gcd(a, b)")[0].verdict is Verdict.PASSED
