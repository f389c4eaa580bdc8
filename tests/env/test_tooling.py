import json

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import data_equivalence
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv

from codegym.env import InfoAsArrays
from codegym.search import Action
from codegym.study import import_samples
from tests.fakes import fenced
from tests.server import completion, in_turn, serving
from tests.toy import identity, identity_row, passing

ID = "codegym:CodeGym-v1"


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
    envs.step(np.array([masked, 0]))
    *_, info = envs.step(np.array([masked, masked]))
    envs.close()
    assert info["score"].tolist() == [0, 0.7]


def test_stable_baselines_workers_call_the_model_and_the_judge(live):
    envs = make_vec_env(
        ID, 2, env_kwargs=live, vec_env_cls=SubprocVecEnv, vec_env_kwargs={"start_method": "spawn"}
    )
    envs.reset()
    assert [mask[0] for mask in envs.env_method("action_masks")] == [True, True]
    envs.step(np.array([0, 0]))
    _, rewards, dones, _ = envs.step(np.array([0, 0]))
    envs.close()
    assert (rewards.tolist(), dones.tolist()) == ([0.7, 0.7], [True, True])


@pytest.mark.parametrize("name", ["CodeGym-v1", "CodeGymFlat-v1", "CodeGymText-v1"])
def test_an_env_is_made_again_from_its_spec_as_json(name, tmp_path):
    (problems := tmp_path / "problems.jsonl").write_text(json.dumps(identity_row()))
    import_samples([{"task_id": "identity", "solution": passing(7)}], tape := tmp_path / "a.tape", problems)
    env = InfoAsArrays(gym.make(name, problems=problems, tape=tape, budget=np.int64(3)))
    again = gym.make(EnvSpec.from_json(env.spec.to_json()))
    assert again.spec == env.spec
    first = again.reset(seed=0, options={"minari_autoseed": False})
    assert data_equivalence(first, env.reset(seed=0), exact=True)
    step = again.step("expand" if "Text" in name else 0)
    assert step[-1]["visible_score"] == 0.7
    assert all(isinstance(value, np.ndarray) for info in (first[-1], step[-1]) for value in info.values())
