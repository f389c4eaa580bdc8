"""Files that each format version wrote. They must keep opening, so they are never written again."""

import json
import shutil
from pathlib import Path

import pytest

from codegym.cli import main
from codegym.env import CodeGymV1Env
from codegym.judge import Judge
from codegym.study import load_run
from codegym.study.episodes import play
from codegym.study.run_folder import RunFolder
from codegym_agents import PricedPolicy, agent_factory

FIXTURES = Path(__file__).parent / "fixtures" / "v1"


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(FIXTURES, tmp_path / "v1")


@pytest.mark.parametrize("tape", ["starter.tape", "starter.jsonl.gz"])
def test_a_tape_replays_the_run_and_the_policy_plays_as_it_did(stored, tape, monkeypatch):
    def course(row):
        steps = [(step.parent, step.counted_as, step.score, step.tokens) for step in row.steps]
        return row.solution, row.score, row.submitted, steps

    monkeypatch.chdir(stored)
    rows = RunFolder("run").rows()
    assert {row.agent for row in rows} == {"best-of-n", "tot", "wps", "policy.npz"}
    with CodeGymV1Env(tape=tape) as env:
        played = [play(env, agent_factory(row.agent)(), row.agent, row.problem) for row in rows]
    assert list(map(course, played)) == list(map(course, rows))


@pytest.mark.parametrize("run", ["v1/run", "v2/run", "v2/golden/run", "v2/golden/run-on-v0", "v3/run"])
def test_a_run_opens_whole_and_reports(tmp_path, run):
    folder = shutil.copytree(FIXTURES.parent / run, tmp_path / "run")
    stored = list(map(json.loads, (folder / "episodes.jsonl").read_text().splitlines()))
    assert [(row["solution"], len(row["steps"])) for row in load_run(folder).episodes] == [
        (row["solution"], len(row["steps"])) for row in stored
    ]
    assert main(["report", str(folder)]) == 0


def test_a_run_of_the_old_env_is_not_resumed(stored, monkeypatch, capsys):
    monkeypatch.chdir(stored)
    before = Path("run/episodes.jsonl").read_text()
    assert (
        main(["bench", "--limit", "1", "--agents", "best-of-n", "--tape", "starter.tape", "--out", "run"])
        == 1
    )
    assert "was played on CodeGym-v0" in capsys.readouterr().err
    assert Path("run/episodes.jsonl").read_text() == before


def assert_play_as_they_did(tape, agents):
    played = list(map(json.loads, Path("played.jsonl").read_text().splitlines()))
    assert {each["agent"] for each in played} == agents
    for each in played:
        with CodeGymV1Env(tape=tape, **each.get("settings", {"visible": 0.2})) as env:
            row = play(env, agent_factory(each["agent"])(), "", "seats-left", each["repeat"])
        assert [step.model for step in row.steps] == each["models"]
        assert (row.submitted, row.score, row.dollars) == (each["submitted"], each["score"], each["dollars"])


@pytest.mark.parametrize("tape", ["sizes.tape", "sizes.jsonl.gz"])
def test_a_tape_and_a_policy_of_format_2_play_as_they_did_with_no_judge(tmp_path, tape, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FIXTURES.with_name("v2"), tmp_path / "v2"))
    for method in "run", "outputs":
        monkeypatch.delattr(Judge, method)
    assert_play_as_they_did(tape, {"cascade", "vote", "policy.npz"})


def test_a_policy_of_format_3_plays_as_it_did(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FIXTURES.with_name("v3"), tmp_path / "v3"))
    assert_play_as_they_did(shutil.copy(FIXTURES.with_name("v2") / "sizes.tape", "."), {"policy.npz"})


@pytest.mark.parametrize("tape", ["sizes.tape", "sizes.jsonl.gz"])
def test_a_tape_of_format_3_and_a_policy_of_format_4_play_as_they_did(tmp_path, tape, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FIXTURES.with_name("v4"), tmp_path / "v4"))
    assert_play_as_they_did(shutil.copy(FIXTURES.with_name("v3") / tape, "."), {"rex", "policy.npz"})


def test_a_policy_of_format_5_plays_as_it_did(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FIXTURES.with_name("v5"), tmp_path / "v5"))
    assert_play_as_they_did(shutil.copy(FIXTURES.with_name("v3") / "sizes.tape", "."), {"policy.npz"})


def test_a_policy_of_format_2_still_takes_no_notice_of_the_budgets_end_once_saved_again(tmp_path):
    PricedPolicy.load(FIXTURES.with_name("v2") / "policy.npz").save(saved := tmp_path / "policy.npz")
    with CodeGymV1Env(tape=shutil.copy(FIXTURES.with_name("v2") / "sizes.tape", tmp_path), budget=1) as env:
        assert play(env, PricedPolicy.load(saved), "", "seats-left").steps[0].model == "SmolLM2-360M-Instruct"
