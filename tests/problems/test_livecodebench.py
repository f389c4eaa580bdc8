"""LiveCodeBench's row format, on made-up rows."""

import base64
import json
import pickle
import zlib
from pathlib import Path

import pytest

from codegym.env import CodeGymV1Env
from codegym.judge import Verdict
from codegym.problems import CallTest, ProblemError, StdinTest, load_problems, read_samples
from codegym.problems.download import Download
from codegym.problems.formats import livecodebench


def cases(kind, *pairs):
    return json.dumps([{"input": given, "output": output, "testtype": kind} for given, output in pairs])


def packed(value, protocol=4):
    return base64.b64encode(zlib.compress(pickle.dumps(value, protocol))).decode()


STDIN = {
    "question_id": "abc1_a",
    "question_content": "Print n.\n2\n",
    "contest_date": "2024-07-31T23:00:00",
    "starter_code": "",
    "difficulty": "easy",
    "public_test_cases": cases("stdin", ("1", "1\n")),
    "private_test_cases": packed(cases("stdin", ("2\n", "2\n"))),
    "metadata": "{}",
}
FUNCTIONAL = STDIN | {
    "question_id": "3000",
    "contest_date": "2024-08-01T00:00:00",
    "starter_code": "class Solution:\n    def pair(self, xs: List[int], s: str) -> List[int]:\n        ",
    "public_test_cases": cases("functional", ('[1, 1]\n"é"', "[2, 1]")),
    "private_test_cases": cases("functional", ('[]\n""', "[0, 0]")),
    "metadata": '{"func_name": "pair"}',
}


@pytest.fixture
def load(tmp_path):
    def load(*rows, split=None):
        (tmp_path / "test.jsonl").write_text("\n".join(map(json.dumps, rows)))
        return load_problems(tmp_path / "test.jsonl", split)

    return load


def test_both_kinds_of_problem(load, judge):
    script, function = load(STDIN, FUNCTIONAL)
    assert (script.tests, script.public) == ((StdinTest("1\n", "1\n"), StdinTest("2\n", "2\n")), 1)
    assert function.tests == (CallTest(("[1, 1]", "'é'"), "[2, 1]"), CallTest(("[]", "''"), "[0, 0]"))
    for problem, program in (
        (script, "print(reduce(gcd, [int(stdin.read())]))\nreturn"),
        (function, function.starter + "        return Counter(xs)[1], len(s)"),
    ):
        assert [outcome.verdict for outcome in judge.run(problem, program)] == [Verdict.PASSED] * 2


@pytest.mark.parametrize(
    ("expected", "right", "wrong", "statement"),
    [
        ("1 0.5\nYes", ["\n  1.0   0.50 \n Yes"], ["1 0.5 Yes", "1 0.5\nYES", "1 0.5000001\nYes"], ""),
        ("a 1", ["a 1"], ["a  1", "a 1.0"], ""),
        (
            "50000000000000001",
            ["50000000000000001.0"],
            ["50000000000000000", "5e16", "1e99999999999999999999"],
            "",
        ),
        ("0.5", ["0.5000001"], ["0.51"], "The absolute or relative error is at most 10^{-6}."),
    ],
)
def test_printed_text_is_compared_as_its_harness_does(load, judge, expected, right, wrong, statement):
    tests = cases("stdin", *((repr(printed), expected) for printed in right + wrong))
    [problem] = load(
        STDIN | {"question_content": statement, "public_test_cases": tests, "private_test_cases": ""}
    )
    passed = [outcome.verdict is Verdict.PASSED for outcome in judge.run(problem, "print(eval(input()))")]
    assert passed == [True] * len(right) + [False] * len(wrong)


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_private_tests_are_read_in_any_protocol(load, protocol):
    text = cases("stdin", ("é\n" * 40_000, "2"))
    [problem] = load(STDIN | {"private_test_cases": packed(text, protocol)})
    assert problem.tests[1] == StdinTest("é\n" * 40_000, "2")


def test_nothing_that_a_pickle_names_is_run(load, tmp_path):
    class Touching:
        def __reduce__(self):
            return Path.touch, (tmp_path / "touched",)

    with pytest.raises(ProblemError, match=r"abc1_a.*private_test_cases.*instruction"):
        load(STDIN | {"private_test_cases": packed(Touching())})
    assert not (tmp_path / "touched").exists()


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"private_test_cases": packed(" " * 2000)}, "unpack to more than"),
        ({"private_test_cases": STDIN["private_test_cases"][:40]}, "neither JSON nor"),
        ({"private_test_cases": "not base 64!"}, "neither JSON nor"),
        ({"private_test_cases": packed("{")}, "must be a list"),
        (FUNCTIONAL | {"metadata": "{}"}, "func_name"),
        (FUNCTIONAL | {"public_test_cases": cases("functional", ("[1", "1"))}, "argument of test 1"),
    ],
)
def test_a_bad_row_is_refused(load, monkeypatch, fields, cause):
    monkeypatch.setattr(livecodebench, "MAX_PRIVATE_BYTES", 1000)
    with pytest.raises(ProblemError, match=f"line 1: .*{cause}"):
        load(STDIN | fields)


@pytest.mark.parametrize(
    ("window", "ids"),
    [
        ("2024-08-01..2025-01-31", ["3000"]),
        ("..2024-07-31", ["abc1_a"]),
        ("2024-07..2024-07", ["abc1_a"]),
        ("2024..", ["abc1_a", "3000"]),
        ("test", ["abc1_a", "3000"]),
    ],
)
def test_a_window_of_dates_includes_both_ends(load, window, ids):
    assert [problem.id for problem in load(STDIN, FUNCTIONAL, split=window)] == ids


@pytest.mark.parametrize(
    ("row", "window", "cause"),
    [
        (STDIN, "2024-13..", "no window of dates"),
        (STDIN, "2025..2024", "ends before it begins"),
        (STDIN, "2025..", "no problem from a contest in 2025"),
        (STDIN | {"contest_date": "soon"}, "2024..", "must be a date"),
        ({"tests": ["assert f(1)"]}, "2024..", 'no "contest_date"'),
    ],
)
def test_a_window_that_chooses_nothing_says_why(load, row, window, cause):
    with pytest.raises(ProblemError, match=cause):
        load(row, split=window)


def test_by_name_from_local_files_or_only_the_downloads_that_a_window_needs(tmp_path, monkeypatch):
    folder = tmp_path / "livecodebench"
    folder.mkdir()
    (folder / "test.jsonl").write_text(json.dumps(STDIN))
    (folder / "test2.jsonl").write_text(json.dumps(FUNCTIONAL))
    asked = []
    monkeypatch.setattr(Download, "fetch", lambda self, _: asked.append(self.name) or folder / "test2.jsonl")
    monkeypatch.setenv("CODEGYM_DATA", str(tmp_path))
    assert ([problem.id for problem in load_problems("livecodebench")], asked) == (["abc1_a", "3000"], [])
    monkeypatch.delenv("CODEGYM_DATA")
    load_problems("livecodebench", "2024-08..")
    assert asked == ["test3.jsonl", "test4.jsonl", "test5.jsonl", "test6.jsonl"]


@pytest.mark.parametrize(
    ("split", "numbers"),
    [
        ("release_v1", "1"),
        ("Release_V5", "12345"),
        ("release_latest", "123456"),
        ("v2", "2"),
        ("v4_v5", "45"),
        ("..2024-03", "12"),
    ],
)
def test_only_the_files_of_a_release_or_an_early_window_are_fetched(tmp_path, monkeypatch, split, numbers):
    def fetch(download, _):
        row = STDIN | {"question_id": download.name[4].replace(".", "1"), "contest_date": "2023-09-01"}
        (tmp_path / download.name).write_text(json.dumps(row))
        return tmp_path / download.name

    monkeypatch.delenv("CODEGYM_DATA", raising=False)
    monkeypatch.setattr(Download, "fetch", fetch)
    env = CodeGymV1Env("livecodebench", split=split, model="openai:unused")
    assert "".join(env.problem_ids) == numbers


def test_a_split_is_checked_before_any_download_and_a_release_against_local_files(tmp_path, monkeypatch):
    monkeypatch.setenv("CODEGYM_DATA", str(tmp_path))
    monkeypatch.setattr(Download, "fetch", lambda *_: pytest.fail("a file was fetched"))
    for name, splits in ("livecodebench", "test, a window of dates, release_v1"), ("apps", "test, train"):
        with pytest.raises(ProblemError, match=f"no split 'release_v9'. Its splits are {splits}"):
            CodeGymV1Env(name, split="release_v9", model="openai:unused")
    (folder := tmp_path / "livecodebench").mkdir()
    (folder / "test.jsonl").write_text(json.dumps(STDIN))
    (folder / "test2.jsonl").write_text(json.dumps(FUNCTIONAL))
    assert [problem.id for problem in load_problems("livecodebench", "v2")] == ["3000"]
    with pytest.raises(ProblemError, match=r"release_v3 needs test3\.jsonl"):
        load_problems("livecodebench", "release_v3")


def test_programs_with_neither_grades_nor_problems_are_refused():
    with pytest.raises(ProblemError, match="give --problems"):
        read_samples([{"question_id": "a", "code_list": ["x = 1"], "graded_list": []}], None)
