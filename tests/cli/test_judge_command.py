import gzip
import json
from pathlib import Path

import pytest

from codegym.cli import main
from codegym.judge import Judge

PROBLEMS = [
    {"id": "double", "starter": "def f(n):\n", "tests": ["assert f(0) == 0", "assert f(2) == 4"]},
    {"id": "echo", "inputs": ["a\n"], "outputs": ["a\n"]},
    {"id": "curried", "tests": ["assert f(1)(2) == 3"]},
    {"id": "untested", "entry_point": "f", "tests": []},
    {"id": "unreferenced", "tests": ["assert f(1) > 0"], "setup": "1 / 0"},
]
SAMPLES = [
    {"task_id": "echo", "solution": "print(input())", "model": "é"},
    {"task_id": "double", "completion": "    return n", "Passed": True},
    {"task_id": "double", "completion": "    return 2 * n"},
    {"task_id": "echo", "solution": "print(input())"},
    {"task_id": "double", "completion": "    return 1 / n"},
]
JUDGE = ["judge", "samples.jsonl", "--problems", "problems.jsonl"]


def write(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))


def read(name):
    return [json.loads(line) for line in Path(name).read_text().splitlines()]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("problems.jsonl", PROBLEMS)
    write("samples.jsonl", SAMPLES)


def test_rows_come_back_in_order_with_their_verdicts():
    assert main([*JUDGE, "--out", "new/out.jsonl"]) == 0
    rows = read("new/out.jsonl")
    assert [(row["passed"], row["score"], row["verdicts"], row["first_failure"]) for row in rows] == [
        (True, 1.0, ["passed"], None),
        (False, 0.5, ["passed", "wrong"], "2"),
        (True, 1.0, ["passed", "passed"], None),
        (True, 1.0, ["passed"], None),
        (False, 0.0, ["error", "wrong"], "ZeroDivisionError: division by zero"),
    ]
    assert rows[0].items() >= SAMPLES[0].items()
    assert "Passed" not in rows[1]


def test_pass_at_k_is_unbiased_and_only_shown_where_it_is_defined(capsys):
    assert main([*JUDGE, "--k", "1", "2", "3"]) == 0
    printed = capsys.readouterr()
    assert printed.out.splitlines() == [
        "3 of 5 samples passed, on 2 of 5 problems",
        "pass@1     0.6667",
        "pass@2     0.8333",
        "mean score 0.7500",
    ]
    assert "No pass@3" in printed.err


def test_identical_programs_are_judged_once(monkeypatch):
    programs, run = [], Judge.run
    monkeypatch.setattr(Judge, "run", lambda self, *job: programs.append(job[1]) or run(self, *job))
    assert main(JUDGE) == 0
    assert len(programs) == len(set(programs)) == 4


def test_weak_tests_are_marked_and_a_gz_name_is_compressed():
    write("samples.jsonl", [{"task_id": "curried", "solution": "f = lambda a: lambda b: a + b"}])
    assert main([*JUDGE, "--out", "out.gz", "--no-sandbox"]) == 0
    row = json.loads(gzip.decompress(Path("out.gz").read_bytes()))
    assert (row["passed"], row["weak_tests"]) == (True, [0])


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--out", "./samples.jsonl"], "one of the input files"),
        (["--out", "problems.jsonl"], "one of the input files"),
        (["--out", "."], "Cannot write"),
        (["--out", "samples.jsonl/out"], "Cannot write"),
        (["--k", "0"], "--k must be 1 or more"),
        (["--workers", "0"], "at least 1 worker"),
    ],
)
def test_bad_flags_are_explained_and_lose_nothing(capsys, flags, cause):
    assert main([*JUDGE, *flags]) == 1
    assert cause in capsys.readouterr().err
    assert (read("samples.jsonl"), read("problems.jsonl")) == (SAMPLES, PROBLEMS)


@pytest.mark.parametrize("broken", ["untested", "unreferenced"])
def test_a_broken_problem_stops_the_run_unless_it_is_skipped(capsys, broken):
    write("samples.jsonl", [*SAMPLES, {"task_id": broken, "solution": "f = abs"}])
    write("out.jsonl", ["earlier"])
    assert main([*JUDGE, "--out", "out.jsonl"]) == 1
    assert f"Problem {broken} cannot be judged" in capsys.readouterr().err
    assert read("out.jsonl") == ["earlier"]
    assert len(list(Path().iterdir())) == 3

    assert main([*JUDGE, "--out", "out.jsonl", "--skip-broken"]) == 0
    assert f"Left out {broken}" in capsys.readouterr().err
    assert len(read("out.jsonl")) == len(SAMPLES)
