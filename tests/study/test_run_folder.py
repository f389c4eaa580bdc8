import json
import shutil
from pathlib import Path

import pytest

from codegym import CodegymError
from codegym.problems import CallTest, CodeTest, Problem, StdinTest
from codegym.study import bench, load_run
from codegym.study.run_folder import RunFolder
from codegym.study.shown_tests import shown_tests
from codegym_agents import BestOfN

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FIXTURES / "v2" / "run", tmp_path / "run")


def edit_first_line(path, edit):
    first, rest = path.read_text().split("\n", 1)
    edit(value := json.loads(first))
    path.write_text(f"{json.dumps(value)}\n{rest}")


def test_format_2_opens_whole(folder):
    stored = [json.loads(line) for line in (folder / "episodes.jsonl").read_text().splitlines()]
    assert load_run(folder).episodes == stored
    details, tests = RunFolder(folder).details(), RunFolder(folder).tests()
    for row in load_run(folder).rows:
        assert len(details[row.steps[0].details]["outcomes"]) == len(tests[row.problem])


def test_format_2_resumes_and_takes_another_agent(folder):
    before = load_run(folder).rows
    (folder / "episodes.jsonl").write_text((folder / "episodes.jsonl").read_text().partition("\n")[2])
    arguments = {"tape": "starter", "limit": 3, "repeats": 2, "budget": 3, "visible": 0.5}
    bench({"best-of-n": BestOfN, "added": BestOfN}, folder, **arguments)
    after = load_run(folder)
    assert after.comparison.agents == ["best-of-n", "rex", "added"]
    assert {row.key: row for row in after.rows if row.agent != "added"} == {row.key: row for row in before}


@pytest.mark.parametrize(
    "change",
    [
        {"score": None},
        {"score": float("nan")},
        {"score": 2},
        {"agent": 5},
        {"samples": 10**400},
        {"steps": [3]},
        {"submitted": 99},
        {"mine": 1},
    ],
)
def test_a_damaged_episode_is_named_by_its_line(folder, change):
    edit_first_line(folder / "episodes.jsonl", lambda row: row.update(change))
    with pytest.raises(CodegymError, match=r"episodes\.jsonl, line 1, is damaged"):
        load_run(folder)


@pytest.mark.parametrize("change", [{"parent": 1}, {"choice": 2}, {"dollars": "1"}, {"prompt_tokens": None}])
def test_so_is_a_damaged_step(folder, change):
    edit_first_line(folder / "episodes.jsonl", lambda row: row["steps"][0].update(change))
    with pytest.raises(CodegymError, match=r"episodes\.jsonl, line 1, is damaged"):
        load_run(folder)


def test_so_are_damaged_nodes_and_settings(folder):
    edit_first_line(folder / "nodes.jsonl", lambda line: line["node"].pop("program"))
    with pytest.raises(CodegymError, match=r"nodes\.jsonl, line 1, is damaged"):
        RunFolder(folder).details()
    header = json.loads((folder / "settings.json").read_text())
    header["settings"]["agents"] = None
    (folder / "settings.json").write_text(json.dumps(header))
    with pytest.raises(CodegymError, match=r"settings\.json is damaged"):
        load_run(folder)


def test_a_lone_surrogate_is_no_damage(folder):
    edit_first_line(folder / "episodes.jsonl", lambda row: row.update(solution="\ud800"))
    edit_first_line(folder / "nodes.jsonl", lambda line: line["node"].update(program="\ud800"))
    assert load_run(folder).rows[0].solution == next(iter(RunFolder(folder).details().values()))["program"]


def test_a_folder_keeps_the_visible_tests_and_no_other(tmp_path):
    run = bench({"a": BestOfN}, tmp_path, limit=1, visible=0.5, budget=1)
    [problem] = run.env.setup.problems.values()
    calls = [(f"{problem.entry_point}({', '.join(test.args)})", test.expected) for test in problem.tests]
    assert RunFolder(tmp_path).tests() == {problem.id: calls[: problem.visible_count(0.5)]}
    assert not any(json.dumps(calls[-1][0]) in file.read_text() for file in tmp_path.glob("*.json*"))


def test_each_kind_of_test_is_shown():
    tests = CallTest(("1", "2"), None), CodeTest("assert f(1) > 0"), StdinTest("x" * 9000, "")
    assert shown_tests(Problem("p", "", tests, "f"), 3) == [
        ("f(1, 2)", None),
        ("assert f(1) > 0", None),
        ("x" * 397 + "...", ""),
    ]
