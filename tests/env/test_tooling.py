import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from stable_baselines3.common.env_checker import check_env as check_for_stable_baselines
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv

from codegym.search import Action
from tests.fakes import fenced
from tests.server import completion, in_turn, serving
from tests.toy import identity, passing

ID = "codegym:CodeGym-v0"


def test_gymnasiums_checker_has_no_warning():
    env = gym.make(ID, render_mode="ansi")
    with warnings.catch_warnings(action="error"):
        check_env(env)


def test_stable_baselines_checker_remarks_only_that_nodes_have_rows():
    env = gym.make(ID)
    with warnings.catch_warnings(record=True, action="always") as caught:
        check_for_stable_baselines(env)
    assert ["nodes has an unconventional shape" in str(each.message) for each in caught] == [True]


@pytest.fixture
def live():
    """Arguments with which each worker must reach a server and start a sandbox of its own."""
    with serving(in_turn(completion(fenced(passing(7))))) as server:
        yield {"problems": [identity()], "model": "openai:m", "base_url": server.url, "budget": 1}


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_gymnasiums_vector_envs_call_the_model_and_the_judge(live, mode, tmp_path):
    envs = gym.make_vec(ID, 2, mode, tape=tmp_path / "shared.tape", **live)
    envs.reset(seed=0)
    masked = envs.call("encode", Action(0, "modify"))[0]
    assert not envs.call("action_masks")[0][masked]
    *_, info = envs.step(np.array([masked, 0]))
    envs.close()
    assert info["score"].tolist() == [0, 0.7]


def test_stable_baselines_workers_call_the_model_and_the_judge(live):
    envs = make_vec_env(
        ID, 2, env_kwargs=live, vec_env_cls=SubprocVecEnv, vec_env_kwargs={"start_method": "spawn"}
    )
    envs.reset()
    assert [mask[0] for mask in envs.env_method("action_masks")] == [True, True]
    _, rewards, dones, _ = envs.step(np.array([0, 0]))
    envs.close()
    assert (rewards.tolist(), dones.tolist()) == ([0.7, 0.7], [True, True])
