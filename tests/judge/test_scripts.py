"""Verdicts on programs that read standard input."""

import pytest

from codegym.judge import Outcome, Verdict
from codegym.problems import parse_problem

SUM = parse_problem({"inputs": ["1 2\n", "30 40\n"], "outputs": ["3\n", "70\n"], "time_limit": 1})

BUFFERED = """
import io, os, sys
class Fast(io.IOBase):
    text = ""
    def write(self, text): self.text += text
    def flush(self):
        os.write(1, self.text.encode())
        self.text = ""
"""


@pytest.mark.parametrize(
    "program",
    [
        "print(sum(map(int, input().split())))",
        "import sys\nprint(sum(map(int, sys.stdin.buffer.read().split())))",
        "print(sum(map(int, open(0).read().split())))",
        "print(sum(map(int, open('/dev/stdin').read().split())))",
        "import os\nos.write(1, b'%d' % sum(map(int, os.read(0, os.fstat(0).st_size).split())))",
        "if __name__ == '__main__':\n    print(sum(map(int, input().split())))\n    exit()",
        "import os\nprint(sum(map(int, input().split())), flush=True)\nos._exit(0)",
        "import atexit\natexit.register(print, sum(map(int, input().split())))",
        "out = open(1, 'w')\nout.write(str(sum(map(int, input().split()))))",
        "import sys\nprint('note', file=sys.stderr)\nprint(sum(map(int, input().split())))",
        "import threading\nthreading.stack_size(2**28)\n"
        "threading.Thread(target=lambda: print(sum(map(int, input().split())))).start()",
        f"{BUFFERED}sys.stdout = Fast()\nprint(sum(map(int, input().split())))",
        f"out = None\n{BUFFERED}out = Fast()\nprint(sum(map(int, input().split())), file=out)",
    ],
    ids=lambda program: program[-50:],
)
def test_every_way_to_read_and_print_works(judge, program):
    assert judge.run(SUM, program) == (Outcome(Verdict.PASSED, "3"), Outcome(Verdict.PASSED, "70"))


@pytest.mark.parametrize(
    ("program", "outcome"),
    [
        ("raise SystemExit(0)", Outcome(Verdict.WRONG, "")),
        ("print(3)\nprint(3)", Outcome(Verdict.WRONG, "3\n3")),
        ("print(3)\nexit(2)", Outcome(Verdict.ERROR, "SystemExit: 2")),
        ("print(3)\ninput()\ninput()", Outcome(Verdict.ERROR, "EOFError: EOF when reading a line")),
        ("import os\nos.write(1, b'\\xff')", Outcome(Verdict.WRONG, "\ufffd")),
        ("while True: print('x' * 2**20)", Outcome(Verdict.ERROR, "OutputError: printed more than 64 MB")),
    ],
)
def test_failures_say_what_happened(judge, program, outcome):
    assert judge.run(SUM, program)[0] == outcome


def test_each_test_has_a_fresh_process_and_folder(judge):
    program = "import os, sys\nprint(os.listdir(), hasattr(sys, 'mark'))\nopen('left', 'w')\nsys.mark = 1"
    assert [outcome.output for outcome in judge.run(SUM, program)] == ["[] False"] * 2


def test_one_hanging_test_leaves_the_others_their_verdicts(judge):
    problem = parse_problem({"inputs": ["1", "0"], "outputs": ["1", "0"], "time_limit": 0.1})
    outcomes = judge.run(problem, "n = int(input())\nwhile n: pass\nprint(n)")
    assert [outcome.verdict for outcome in outcomes] == [Verdict.TIMEOUT, Verdict.PASSED]


def test_a_checker_sees_the_input_and_both_outputs(judge):
    checker = "def check(given, expected, actual):\n    return sum(map(int, actual.split())) == int(given)"
    problem = parse_problem({"inputs": ["5", "6"], "outputs": ["1 4", "1 5"], "checker": checker})
    assert [outcome.verdict for outcome in judge.run(problem, "print(2, 3)")] == [
        Verdict.PASSED,
        Verdict.WRONG,
    ]


def test_the_codecontests_checker_ignores_case_and_the_form_of_a_number(judge):
    problem = parse_problem({"inputs": ["1"], "outputs": ["Alice 20"], "checker": "codecontests"})
    assert judge.run(problem, "print('ALICE', 20.0)")[0].verdict is Verdict.PASSED


def test_a_script_runs_on_a_python_without_memfd_create(judge, monkeypatch):
    monkeypatch.delattr("os.memfd_create", raising=False)
    problem = parse_problem({"inputs": ["1"], "outputs": ["1"]})
    assert judge.run(problem, "print(open('/dev/stdin').read())")[0].verdict is Verdict.PASSED
