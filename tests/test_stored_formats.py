"""Files that format version 1 wrote. They must keep opening, so they are never written again."""

import shutil
from pathlib import Path

import pytest

from codegym.cli import main
from codegym.env import CodeGymEnv
from codegym.study.episodes import play
from codegym.study.run_folder import RunFolder
from codegym_agents import agent_factory

FIXTURES = Path(__file__).parent / "fixtures" / "v1"


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(FIXTURES, tmp_path / "v1")


@pytest.mark.parametrize("tape", ["starter.tape", "starter.jsonl.gz"])
def test_a_tape_replays_the_run_and_the_policy_plays_as_it_did(stored, tape, monkeypatch):
    monkeypatch.chdir(stored)
    rows = RunFolder("run").rows()
    assert {row.agent for row in rows} == {"best-of-n", "tot", "wps", "policy.npz"}
    with CodeGymEnv(tape=tape) as env:
        assert [play(env, agent_factory(row.agent)(), row.agent, row.problem) for row in rows] == rows


def test_a_run_resumes_and_reports(stored, monkeypatch):
    monkeypatch.chdir(stored)
    episodes = Path("run/episodes.jsonl")
    whole = episodes.read_text()
    episodes.write_text(whole.partition("\n")[2])
    flags = "--limit 1 --seed 0 --agents best-of-n,tot,wps,policy.npz --tape starter.tape --out run"
    assert main(["bench", *flags.split()]) == main(["report", "run"]) == 0
    assert episodes.read_text() == whole
    assert "The idea is to" in Path("run/report.html").read_text()
