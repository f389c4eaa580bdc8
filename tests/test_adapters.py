"""A rollout through each adapter earns what the same replies earn in the text env."""

import json
import os
import random
import runpy
import socket
import subprocess
import threading
from pathlib import Path

import gymnasium as gym
import pytest

from tests.server import KEY, delta, events, serving

EXAMPLES = Path(__file__).parents[1] / "examples"


def needs(group):
    return pytest.mark.skipif(
        os.environ.get("CODEGYM_LIBRARIES") != group, reason="scripts/check_libraries runs it"
    )


def player(observation):
    """The same reply to the same observation: mostly a move, and now and then nonsense."""
    dice, legal = random.Random(observation), observation.rpartition("# Legal actions\n")[2].split("\n")
    action = dice.choice([each for each in legal if "@" in each] or ["stop"])
    return dice.choice([f"<think>stop</think><answer>{action}</answer>", rf"\boxed{{{action}}}"] * 3 + ["Hm"])


def played(env, **start):
    """Each observation that was answered, and the reward for the answer."""
    (observation, _), ended, steps = env.reset(**start), False, []
    while not ended:
        following, reward, ended, _, _ = env.step(player(observation))
        steps.append((observation, reward))
        observation = following
    return steps


@needs("openenv")
def test_openenv_sessions_side_by_side_give_the_text_envs_steps():
    import uvicorn
    from openenv import GenericEnvClient

    app = runpy.run_path(str(EXAMPLES / "codegym_openenv.py"))["app"]
    env, server = gym.make("codegym:CodeGymText-v1", visible=0.5), uvicorn.Server(uvicorn.Config(app))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        (thread := threading.Thread(target=server.run, args=[[listener]], daemon=True)).start()
        url, returns = f"http://127.0.0.1:{listener.getsockname()[1]}", []
        with GenericEnvClient(base_url=url).sync() as client, GenericEnvClient(base_url=url).sync() as other:
            for seed in range(6):
                result, steps = client.reset(seed=seed), []
                other.reset(seed=seed + 1)
                while not result.done:
                    text = result.observation["text"]
                    result = client.step({"message": player(text)})
                    steps.append((text, result.reward))
                assert steps == played(env, seed=seed)
                returns.append(sum(reward for _, reward in steps))
        server.should_exit = True
        thread.join()
    print(returns)
    assert len(set(returns)) > 1


@needs("verifiers")
def test_vf_eval_gives_the_text_envs_returns(tmp_path):
    arguments = {"visible": 0.5, "budget": 3, "dollar_price": 100}

    def answer(body):
        head = {"id": "1", "object": "chat.completion.chunk", "created": 0, "model": "m"}
        return events(head | delta(player(body["messages"][-1]["content"]), "stop", role="assistant"))

    with serving(answer) as server:
        command = ["vf-eval", "codegym_verifiers", "-n", "3", "-m", "m", "--no-push", "--no-rich"]
        command += ["--client.base-url", server.url, "--client.api-key-var", "MADE_UP_KEY"]
        command += ["--env.taskset.arguments", json.dumps(arguments)]
        variables = os.environ | {"PYTHONPATH": str(EXAMPLES), "MADE_UP_KEY": KEY}
        subprocess.run(command, cwd=tmp_path, env=variables, check=True, stdout=subprocess.DEVNULL)
    [file] = tmp_path.rglob("traces.jsonl")
    traces = [trace for line in file.read_text().splitlines() for trace in json.loads(line)["traces"]]
    assert all(each["ok"] for each in traces)
    theirs = {each["task"]["data"]["name"]: each["rewards"]["codegym"]["score"] for each in traces}

    env = gym.make("codegym:CodeGymText-v1", **arguments)
    ours = {
        problem: sum(reward for _, reward in played(env, seed=seed, options={"problem": problem}))
        for seed, problem in enumerate(env.unwrapped.tree_env.problem_ids[:3])
    }
    print(theirs)
    assert theirs == pytest.approx(ours) and len(set(ours.values())) > 1
