"""Digests of what programs give on inputs that have no expected answer."""

from codegym.judge import digests
from codegym.problems import CallTest, Problem, StdinTest

FUNCTION = Problem("p", "", (CallTest(("1",), "1"),), "f", prelude="from collections import *")
SCRIPT = Problem("p", "", (StdinTest("", ""),))


def groups(found):
    return [None if digest is None else found.index(digest) for digest in found]


def test_equal_results_share_a_digest_and_others_do_not(judge):
    alike = [
        ["1", "1.0", "True", "0.9999999999999", "__import__('fractions').Fraction(1)"],
        ["[0.1 + 0.2]", "[0.3]"],
        ["{8, 0}", "{0.0, 8}", "frozenset({0, 8})"],
        ["{'a': 1, 'b': 2}", "{'b': 2, 'a': 1}", "Counter('abb')"],
        *([each] for each in ("'1'", "(0.3,)", "10**30", "10**30 + 1", "0.3001", "None", "{}", "set()")),
        ["float('nan')", "-float('nan')"],
    ]
    sources = [source for group in alike for source in group]
    program = "class Solution:\n    def f(self, x): return x"
    found = judge.outputs(FUNCTION, program, [(source,) for source in sources])
    assert groups(found) == [sources.index(group[0]) for group in alike for _ in group]


def test_printed_text_is_read_as_the_problems_checker_reads_it(judge):
    inputs = ["1 yes", "1 yes \r\n\n", "1.0000000001 yes", "1\nYES", "", "2"]
    program = "import sys\ntext = sys.stdin.read()\ntext[0]\nprint(text)"
    assert groups(judge.outputs(SCRIPT, program, inputs)) == [0, 0, 0, 3, None, 5]
    by_tokens = Problem("p", "", SCRIPT.tests, checker="tokens")
    assert groups(judge.outputs(by_tokens, program, inputs)) == [0, 0, 0, 0, None, 5]


def test_errors_and_timeouts_give_none_and_time_in_all_is_bounded(judge, monkeypatch):
    monkeypatch.setattr(digests, "FUNCTION_SECONDS", 0.05)
    program = "def f(n):\n    while n < 0: pass\n    return 1 / n"
    inputs = [("1",), ("0",), ("-1",), ("(",), ("1",), *[("-1",)] * 1000, ("1",)]
    assert groups(judge.outputs(FUNCTION, program, inputs)) == [0, None, None, None, 0] + [None] * 1001
    assert judge.outputs(FUNCTION, "not Python", inputs[:2]) == [None, None]
