"""The examples, and the code in the README and the docs that needs no model."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from codegym.search import Action
from codegym.study.episodes import play
from tests.toy import env_giving

CHECKOUT = Path(__file__).parents[1]


def blocks(document):
    return re.findall(r"^```python\n(.*?)^```", (CHECKOUT / document).read_text(), re.DOTALL | re.MULTILINE)


# RLlib's runs on the cluster of test_ray.py.
EXAMPLES = sorted(path for path in (CHECKOUT / "examples").glob("*.py") if path.name != "rllib_ppo.py")


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_an_example_runs_and_earns_a_score(example):
    out = subprocess.run([sys.executable, example], check=True, stdout=subprocess.PIPE, text=True).stdout
    scores = [float(score) for score in re.findall(r"scores (\S+)", out)]
    assert scores
    assert all(0 < score <= 1 for score in scores)


def test_the_readmes_episode(capsys):
    exec(blocks("README.md")[0], {})
    assert "expand" in capsys.readouterr().out


def test_the_docs_agent_and_operator():
    agent, operator = blocks("docs/agents.md")
    exec(agent + operator, scope := {})
    row = play(env_giving(3, 2, 10), scope["RepairTheBest"](), "mine", "identity")
    assert [(step.parent, step.operator) for step in row.steps] == [
        (0, "expand"),
        (1, "repair"),
        (1, "repair"),
    ]

    env = env_giving(3, 10, operators=[move.operator for move in scope["env"].setup.rules.moves.table])
    env.step(Action(0, "expand"))
    assert env.step(Action(1, "simplify"))[1] == 1
