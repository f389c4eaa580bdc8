import json
import shutil
from pathlib import Path

import pytest

from codegym import CodegymError
from codegym.env import CodeGymV1Env
from codegym.problems import CallTest, CodeTest, Problem, StdinTest
from codegym.problems.problem import SuiteTest
from codegym.study import bench, load_run
from codegym.study.episodes import play
from codegym.study.run_folder import RunFolder
from codegym.study.shown_tests import shown_problem
from codegym_agents import BestOfN
from tests.toy import erratic_model, identity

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
    assert [{name: row[name] for name in stored[0]} for row in load_run(folder).episodes] == stored
    details, tests = RunFolder(folder).details(), RunFolder(folder).problems()
    for row in load_run(folder).rows:
        assert len(details[row.steps[0].details]["outcomes"]) == len(tests[row.problem]["tests"])


def test_a_run_of_an_earlier_judge_is_not_resumed_and_stays_whole(folder):
    before = load_run(folder).rows
    with pytest.raises(CodegymError, match="use another folder"):
        bench({"added": BestOfN}, folder, models="SmolLM2-360M-Instruct", limit=3, repeats=2, budget=3)
    assert load_run(folder).rows == before


def test_an_older_episode_gets_its_return_from_the_runs_prices(folder):
    header = json.loads((folder / "settings.json").read_text())
    header["settings"] |= {"dollar_price": 100, "token_price": 0.001, "all_or_nothing": True}
    (folder / "settings.json").write_text(json.dumps(header))
    for row in load_run(folder).rows:
        assert row.earned == pytest.approx((row.score == 1) - 100 * row.dollars - 0.001 * row.tokens)


def test_format_3_opens_whole():
    folder = FIXTURES / "v3" / "run"
    stored, run = RunFolder(folder), load_run(folder)
    lines = [json.loads(line) for line in (folder / "episodes.jsonl").read_text().splitlines()]
    assert [{name: row[name] for name in lines[0]} for row in run.episodes] == lines
    assert {step.details for row in run.rows for step in row.steps} == stored.details().keys()
    assert {each["prefill"][:9] for node in stored.details().values() for each in node["exchanges"]} == {
        "```python"
    }
    assert any(each["failures"] for each in stored.held_out().values())
    assert all(each["statement"] for each in stored.problems().values())
    assert [(each.samples, list(each.at)) for each in stored.pass_rates()] == [(8, [1, 5, 8])]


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


def test_a_folder_keeps_the_statement_and_the_visible_tests_apart_from_those_held_out(tmp_path):
    run = bench({"a": BestOfN}, tmp_path, limit=1, visible=0.5, budget=1)
    [problem] = run.env.setup.problems.values()
    calls = [(f"{problem.entry_point}({', '.join(test.args)})", test.expected) for test in problem.tests]
    visible, [shown] = problem.visible_count(0.5), RunFolder(tmp_path).problems().values()
    assert shown["tests"] == calls[:visible] and problem.description in shown["statement"]
    [verdicts] = RunFolder(tmp_path).held_out().values()
    assert sum(verdicts["counts"].values()) == len(calls) - visible
    assert verdicts["counts"].get("passed", 0) / (len(calls) - visible) == run.rows[0].score
    (tmp_path / "held-out.jsonl").unlink()
    texts = "".join(file.read_text() for file in tmp_path.glob("*.json*"))
    assert not any(json.dumps(call) in texts for call, _ in calls[visible:])


def test_each_kind_of_test_is_shown():
    tests = CallTest(("1", "2"), None), CodeTest("assert f(1) > 0"), StdinTest("x" * 9000, "")
    tests += (SuiteTest("import pytest", "test_a.py::test_b"),)
    assert shown_problem(Problem("p", "", tests, "f"), 4)["tests"] == [
        ("f(1, 2)", None),
        ("assert f(1) > 0", None),
        ("x" * 397 + "...", ""),
        ("test_a.py::test_b", None),
    ]


def test_an_episode_is_written_only_once_the_tapes_file_can_replay_it(tmp_path, monkeypatch):
    arguments = {"problems": [identity("a"), identity("b")], "tape": tmp_path / "a.tape", "budget": 3}
    append, replayed = RunFolder.append, []

    def check_and_append(folder, row, *rest):
        with CodeGymV1Env(**arguments) as env:
            replayed.append(play(env, BestOfN(), row.agent, row.problem, row.repeat) == row)
        append(folder, row, *rest)

    monkeypatch.setattr(RunFolder, "append", check_and_append)
    bench({"wide": BestOfN}, tmp_path / "run", model=erratic_model(), repeats=2, **arguments)
    assert replayed == [True] * 4
