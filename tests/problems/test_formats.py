"""Each benchmark's layout, on small made-up rows, and then the counts of the real files."""

import json
import shutil

import pytest

from codegym.problems import CallTest, CodeTest, ProblemError, StdinTest, load_problems, parse_problem


@pytest.fixture
def load(tmp_path):
    def load(row, name="rows.jsonl"):
        (tmp_path / name).write_text(json.dumps(row))
        [problem] = load_problems(tmp_path / name)
        return problem

    return load


def test_constant_and_repeated_asserts_are_dropped():
    tests = ["assert True", "assert 1 < 2", "assert f(1) == f(1)", "assert f(1) == 2", "assert 2 == f( 1 )"]
    assert parse_problem({"tests": tests}).tests == (CallTest(("1",), "2"),)
    with pytest.raises(ProblemError, match="no usable test"):
        parse_problem({"entry_point": "f", "tests": tests[:3]})


def test_tests_that_the_statement_shows_come_first_and_stay_visible():
    tests = [f"assert f({n}) == {n}" for n in range(4)]
    problem = parse_problem({"description": "So f(3) is 3, f(2) is 2 and f(1) is 1.", "tests": tests})
    assert [test.expected for test in problem.tests] == ["1", "2", "3", "0"]
    assert [problem.visible_count(share) for share in (0.1, 0.99, 1)] == [3, 3, 4]


def test_values_that_the_statement_holds_by_chance_make_no_test_public():
    tests = ["assert f(0, 0) == 0", "assert f(1.5, 1.5) == 3", "assert f(1.5, 2.5) == 4"]
    problem = parse_problem({"description": "Of 3 examples, one: 1.5 and 2.5 give 4.", "tests": tests})
    assert ([test.expected for test in problem.tests], problem.public) == (["4", "3", "0"], 1)


def test_probes_are_inputs_of_the_problems_own_kind():
    function, script = {"tests": ["assert f(1)"]}, {"inputs": ["1"], "outputs": ["1"]}
    assert parse_problem(function | {"probes": [{"args": ["a", 2]}]}).probes == (("'a'", "2"),)
    assert parse_problem(script | {"probes": [{"stdin": "2\r\n"}]}).probes == ("2\n",)
    with pytest.raises(ProblemError, match='"args" is missing'):
        parse_problem(function | {"probes": [{"stdin": "2"}]})


def test_the_fingerprint_follows_the_tests_and_not_the_wording():
    row = {"tests": ["assert f(1) == 2"]}
    fingerprint = parse_problem(row).fingerprint
    assert parse_problem(row | {"id": "other", "description": "Reworded."}).fingerprint == fingerprint
    for change in (
        {"tests": ["assert f(1) == 3"]},
        {"time_limit": 2},
        {"tolerance": 0.1},
        {"setup": "x = 1"},
    ):
        assert parse_problem(row | change).fingerprint != fingerprint


def test_humaneval(load):
    check = """
def check(candidate):
    assert True, "never fails"
    assert candidate(1) == 2, "message"
    limit = 3
    for n in range(limit):
        assert candidate(n) > n
"""
    prompt = "def inc(n):\n"
    problem = load(
        {
            "task_id": "H/0",
            "prompt": prompt,
            "entry_point": "inc",
            "canonical_solution": " pass",
            "test": check,
        }
    )
    assert (problem.starter, problem.solution) == (prompt, f"{prompt} pass")
    assert problem.tests == (
        CallTest(("1",), "2"),
        CodeTest("limit = 3\nfor n in range(limit):\n    assert inc(n) > n"),
    )


def test_mbpp_finds_the_entry_point_and_the_split(load):
    code = "def helper(): pass\r\ndef sum(n): pass"
    problem = load({"task_id": 11, "text": "Sum.", "code": code, "test_list": ["assert set(sum(1)) == {1}"]})
    assert (problem.id, problem.entry_point, problem.split) == ("11", "sum", "test")
    assert "\r" not in problem.solution


def test_evalplus_inputs_are_held_out_and_get_their_types_back(load):
    row = {
        "task_id": "Mbpp/1000",
        "prompt": '"""\nPair.\nassert f((1, 2), 1j, [1]) == 0\n"""',
        "entry_point": "f",
        "assertion": "assert f((1, 2), 1j, [1]) == 0",
        "base_input": [[[1, 2], "1j", [1]]],
        "plus_input": [[[3], "2j", ["j"]]],
    }
    problem = load(row)
    assert problem.description == "Pair."
    assert problem.tests == (CallTest(("(1, 2)", "1j", "[1]"), "0"), CallTest(("(3,)", "2j", "['j']"), None))
    assert problem.visible_count(1) == 1


@pytest.mark.parametrize(
    ("tests", "expected"),
    [
        ({"inputs": [["1", "2"]], "outputs": ["3"]}, (StdinTest("1\n2\n", "3"),)),
        ({"fn_name": "f", "inputs": [['"a"']], "outputs": [[False]]}, (CallTest(("'\"a\"'",), "False"),)),
        ({"fn_name": "f", "inputs": [[]], "outputs": [[1, 2]]}, (CallTest((), "[1, 2]"),)),
        ({"inputs": ["1"], "outputs": []}, ()),
        ({"inputs": ["1"], "outputs": [None]}, ()),
    ],
)
def test_apps_rows(load, tests, expected):
    row = {"id": 5, "question": "Q", "input_output": json.dumps(tests), "solutions": '["return 1", "pass"]'}
    problem = load(row, "test.jsonl")
    assert (problem.id, problem.split, problem.solution, problem.tests) == (
        "test/5",
        "test",
        "pass",
        expected,
    )


@pytest.mark.parametrize("packing", [None, "gztar", "zip"])
def test_apps_and_prose_folders(tmp_path, packing):
    files = {
        "APPS/train/0007/question.txt": "Echo.",
        "APPS/train/0007/input_output.json": '{"inputs": ["1"], "outputs": ["1"]}',
        "PROSE/Name.1/spec.json": '\ufeff{"Examples": [{"Input": ["a", null], "Output": null}]}',
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")

    def only_problem(name):
        folder = tmp_path / name
        [problem] = load_problems(shutil.make_archive(folder, packing, tmp_path, name) if packing else folder)
        return problem.id, problem.split, problem.tests

    assert only_problem("APPS") == ("7", "train", (StdinTest("1\n", "1"),))
    assert only_problem("PROSE") == ("Name.1", None, (CallTest(("'a'", "None"), "None"),))


def test_codecontests(load):
    row = {
        "name": "1_A",
        "description": "The absolute or relative error must not exceed 10 - 4.",
        "public_tests": {"input": ["1"], "output": ["1"]},
        "private_tests": {"input": ["1\n", "2"], "output": ["1 \n", "2"]},
        "solutions": {"language": [1, 3], "solution": ["print 1", "print(1)"]},
        "time_limit": {"seconds": 6, "nanos": 0},
    }
    problem = load(row, "valid-00000.jsonl")
    assert problem.tests == (StdinTest("1\n", "1"), StdinTest("2\n", "2"))
    assert (problem.public, problem.solution, problem.split) == (1, "print(1)", "validation")
    assert (problem.time_limit, problem.tolerance) == (6, 1e-4)


@pytest.mark.parametrize(
    ("source", "count", "untested"),
    [
        ("humaneval", 164, 0),
        ("mbpp", 427, 0),
        ("apps", 150, 0),
        ("codecontests", 300, 0),
        ("prose", 354, 0),
        ("apps/apps_native_folders_5.tar.gz", 5, 0),
        ("apps/apps_selected.json.gz", 150, 0),
        ("apps/selected150.jsonl.gz", 128, 79),
        ("codecontests/code_eval_code_contests.jsonl.gz", 20, 0),
    ],
)
def test_the_real_files(data_dir, monkeypatch, source, count, untested):
    monkeypatch.setenv("CODEGYM_DATA", str(data_dir))
    problems = load_problems(data_dir / source if "/" in source else source)
    assert (len(problems), sum(not problem.tests for problem in problems)) == (count, untested)
