import sys

import pytest

from codegym import CodegymError
from codegym.env import CodeGymV1Env
from codegym.problems import parse_problem
from codegym.study.episodes import play
from codegym_agents import agent_factory
from codegym_agents.names import AGENTS
from tests.toy import erratic_model, identity

PROBLEMS = [
    identity(),
    parse_problem({"id": "stdin", "description": "Echo.", "inputs": ["1"], "outputs": ["1"]}),
]
CONDITIONS = [
    {"budget": 1},
    {"budget": 25, "append_lines": 1},
    {"budget": 7, "budget_unit": "rollouts", "visible": 0.5, "sample_price": 0.01},
    {"budget": 30, "shape": "expand=2,refine_thought=1,bloat=1/repair=1,modify=1"},
    {"budget": 9, "operators": ["refine_thought", "modify"]},
]


@pytest.fixture(scope="module", params=CONDITIONS, ids=str)
def env(request):
    with CodeGymV1Env(PROBLEMS, model=erratic_model(), **request.param) as env:
        yield env


@pytest.mark.parametrize("name", AGENTS)
def test_an_agent_acts_legally_and_remembers_nothing_past_reset(env, name):
    used = agent_factory(name)()
    for problem in "identity", "stdin", "identity":
        row = play(env, used, name, problem)
        assert row.masked_actions == 0
        assert row == play(env, agent_factory(name)(), name, problem)


@pytest.fixture
def own_agents(tmp_path, monkeypatch):
    (tmp_path / "own_agents.py").write_text("from codegym_agents import REx as Mine\nclass Idle: pass")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


def test_a_users_class_is_found_in_the_current_folder(own_agents):
    assert agent_factory("own_agents:Mine") is AGENTS["rex"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("mcts", "mcts-append"),
        ("absent:A", "No module"),
        ("own_agents:B", "no attribute"),
        ("own_agents:Idle", "act"),
    ],
)
def test_a_bad_name_is_explained(own_agents, name, message):
    with pytest.raises(CodegymError, match=message):
        agent_factory(name)
