"""The examples, and the code in the README and the docs that needs no model.

RLlib's example runs on the cluster of test_ray.py.
"""

import json
import os
import re
import runpy
import sys
from itertools import product
from pathlib import Path

import gymnasium as gym
import pytest

from codegym.env import InfoAsArrays
from codegym.search import Action
from codegym.study.episodes import play
from tests.fakes import fenced
from tests.server import KEY, completion, serving
from tests.toy import PRICES, env_giving, identity_row, passing

CHECKOUT = Path(__file__).parents[1]
heavy = pytest.mark.skipif(not os.environ.get("CODEGYM_LIBRARIES"), reason="scripts/check_libraries runs it")


def blocks(document):
    return re.findall(r"^```python\n(.*?)^```", (CHECKOUT / document).read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture
def example(capsys, monkeypatch):
    """Runs one here, as each new process would import PyTorch again, and gives what it printed."""

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(CHECKOUT / "examples" / name), run_name="__main__")
        print(out := capsys.readouterr().out)
        return out

    return run


def scores(out):
    return [float(score) for score in re.findall(r"scores (\S+)", out)]


def table(out):
    """By agent, the pass fraction."""
    rows = re.findall(r"(?m)^(\S+(?: \$\d+)?) +\d+% .*? (\d\.\d+) ", out)
    return {agent: float(score) for agent, score in rows}


def test_the_cleanrl_loop_learns(example):
    untrained, trained = scores(example("cleanrl_ppo.py"))
    assert trained > untrained + 0.2


@heavy
def test_stock_models_are_trained_and_benchmarked(example):
    results = table(example("flat_ppo_and_dqn.py")) | table(example("maskable_ppo.py"))
    assert results.keys() == {"best-of-n", "ppo", "dqn", "maskable-ppo"}
    assert all(0 < score <= 1 for score in results.values())


@heavy
def test_the_three_vector_envs_give_one_score(example):
    native, sync, in_processes = scores(example("vector_envs.py"))
    assert 0 < native == sync == in_processes


@heavy
def test_torchrl_learns_and_reads_the_whole_info(example, mixed_tape):
    from torchrl.envs import GymWrapper

    first, *_, last = scores(example("torchrl_ppo.py"))
    assert last > first + 0.15
    env = GymWrapper(InfoAsArrays(gym.make("CodeGym-v1", **mixed_tape))).auto_register_info_dict()
    assert env.rollout(100)["next", "submitted"][-1] >= 0


@heavy
def test_minari_recovers_the_env_of_a_dataset(example, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", "")  # so that the example's is undone
    out = example("minari_dataset.py")
    assert scores(out)[0] > 0 and "repeats all 30 episodes" in out


@heavy
def test_a_notebook_shows_a_run_as_its_table():
    from jupyter_client.manager import run_kernel

    cell = "import codegym_agents, codegym.study\n"
    cell += "codegym.study.bench({'mine': codegym_agents.REx}, limit=2, rejudge=True)"
    messages = []
    with run_kernel() as kernel:
        assert kernel.execute_interactive(cell, output_hook=messages.append)["content"]["status"] == "ok"
    [shown] = [each["content"]["data"] for each in messages if each["msg_type"] == "execute_result"]
    assert "<table" in shown["text/html"] and "mine" in table(shown["text/plain"])


def test_samples_become_policies_and_a_figure(example, tmp_path):
    files = {
        "samples.jsonl": [
            {"task_id": task, "model": model, "reply": fenced(passing(tests))}
            for task, (model, pool) in product("ab", {"small": (1, 2), "large": (10, 10)}.items())
            for tests in pool
        ],
        "problems.jsonl": map(identity_row, "ab"),
        "prices.json": [PRICES],
    }
    for name, rows in files.items():
        (tmp_path / name).write_text("\n".join(map(json.dumps, rows)))
    paths = [tmp_path / name for name in (*files, "out")]
    results = table(example("samples_to_figure.py", *paths, "--folds", 2, "--steps", 30_000))
    assert (results["best-of-n@small"], results["best-of-n@large"]) == (0, 1)
    assert max(score for agent, score in results.items() if agent.startswith("learned")) == 1
    assert (tmp_path / "out" / "curves-solved-dollars.pdf").read_bytes().startswith(b"%PDF")


def test_the_docs_language_model_plays_the_text_env(monkeypatch):
    def first_legal_action(body):
        return completion(
            f"So:\n{body['messages'][0]['content'].split('# Legal actions')[1].splitlines()[1]}"
        )

    with serving(first_legal_action) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        exec(blocks("docs/libraries.md")[0], scope := {})
    assert scope["info"]["rollouts"] == len(server.bodies) - 1 > 0


def test_the_readmes_episode_asks_a_model_and_is_the_same_each_time(capsys):
    def printed():
        exec(blocks("README.md")[0], {})
        return capsys.readouterr().out

    first = printed()
    assert "Program of node" in first
    assert printed() == printed() == first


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


def test_the_docs_study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(blocks("docs/studies.md")[0], scope := {})
    assert len(scope["run"].episodes) == 3 * 5 * 2
    assert (tmp_path / "runs/first/report.html").exists()
