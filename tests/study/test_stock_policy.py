"""Models of Stable-Baselines3 as agents."""

from itertools import product

import gymnasium as gym
import pytest
from gymnasium.wrappers import FlattenObservation
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from codegym import CodegymError
from codegym.cli import main
from codegym.env.sb3 import SB3VecEnv
from codegym.study import bench, load_run

SMALL = {"policy_kwargs": {"net_arch": [8]}}


def model_for(env, algorithm=PPO, seed=0):
    policy = "MultiInputPolicy" if isinstance(env.observation_space, gym.spaces.Dict) else "MlpPolicy"
    return algorithm(policy, env, seed=seed, **SMALL, **{"buffer_size": 10} if algorithm is DQN else {})


def by_the_library(model, env, problem, repeat):
    (observation, info), ended, masked = env.reset(options={"problem": problem, "repeat": repeat}), False, 0
    while not ended:
        masks = {"action_masks": info["action_mask"]} if isinstance(model, MaskablePPO) else {}
        observation, _, ended, _, info = env.step(model.predict(observation, deterministic=True, **masks)[0])
        masked += info["masked"]
    return info["score"], info["prompt_tokens"], info["submitted"], masked


@pytest.mark.parametrize(
    ("algorithm", "name", "wrappers"),
    [
        *product([PPO, DQN, MaskablePPO], ["CodeGym-v1", "CodeGymFlat-v1"], [[]]),
        (MaskablePPO, "CodeGym-v1", [FlattenObservation]),
        (PPO, "CodeGymFlat-v1", [FlattenObservation]),
    ],
)
def test_a_model_and_its_file_play_as_the_library_does(mixed_tape, tmp_path, algorithm, name, wrappers):
    env = gym.make(name, visible=0.5, **mixed_tape)
    env = wrappers[0](env) if wrappers else env
    spent = 0
    for seed in range(3):
        (model := model_for(env, algorithm, seed)).save(file := tmp_path / "model.zip")
        agents = {"object": model, "file": file}
        for row in bench(agents, repeats=2, wrappers=wrappers, concurrency=4, visible=0.5, **mixed_tape).rows:
            played = row.score, row.prompt_tokens, row.submitted, row.masked_actions
            assert played == by_the_library(model, env, row.problem, row.repeat)
            assert not (row.masked_actions and algorithm is MaskablePPO)
            spent += row.samples + row.masked_actions
    assert spent


def test_a_file_resumes_its_objects_run_until_it_is_replaced(mixed_tape, tmp_path):
    env, file, out = gym.make("CodeGymFlat-v1", **mixed_tape), tmp_path / "model.zip", tmp_path / "run"
    (model := model_for(env)).save(file)
    before = bench({"ppo": model}, out, **mixed_tape)
    assert bench({"ppo": str(file)}, out, **mixed_tape).episodes == before.episodes
    model_for(env, seed=1).save(file)
    with pytest.raises(CodegymError, match="weights have changed"):
        bench({"ppo": file}, out, **mixed_tape)


def test_other_spaces_are_an_error_that_gives_both(mixed_tape):
    model = model_for(gym.make("CodeGym-v1", budget=3, **mixed_tape))
    with pytest.raises(CodegymError, match=r"ppo was trained with .*\(4, \d+\).* This env has .*\(9, \d+\)"):
        bench({"ppo": model}, **mixed_tape)


def test_scaled_observations_are_refused(mixed_tape):
    model = model_for(VecNormalize(DummyVecEnv([lambda: gym.make("CodeGymFlat-v1", **mixed_tape)])))
    with pytest.raises(CodegymError, match="norm_obs=False"):
        bench({"ppo": model}, **mixed_tape)


@pytest.mark.parametrize("content", [None, b"", b"PK\x05\x06" + bytes(18)], ids=["absent", "empty", "other"])
def test_a_file_that_holds_no_model_is_explained(tmp_path, capsys, content):
    file = tmp_path / "model.zip"
    if content is not None:
        file.write_bytes(content)
    assert main(["bench", "--agents", str(file)]) == 1
    assert f"Cannot load {file}" in capsys.readouterr().err


@pytest.mark.parametrize("kind", ["CodeGym", "CodeGymFlat"])
def test_the_command_plays_a_file_on_the_env_that_it_was_trained_on(tmp_path, kind):
    env = gym.make(f"{kind}-v1", tape="starter", budget=2)
    model_for(env, MaskablePPO).save(file := tmp_path / "a@b.zip")
    flags = "--tape", "starter", "--budget", 2, "--limit", 1, "--agents", file, "--out", tmp_path / "run"
    assert main(["bench", *map(str, flags)]) == 0
    assert [row["masked_actions"] for row in load_run(tmp_path / "run").episodes] == [0]


@pytest.mark.parametrize("kind", ["CodeGym-v1", "CodeGymFlat-v1", "vector"])
def test_a_model_and_its_file_refuse_the_same_models_in_another_order(mixed_tape, tmp_path, kind):
    arguments = {"models": "small,large", **mixed_tape}
    env = (
        SB3VecEnv(gym.make_vec("CodeGym-v1", 2, **arguments))
        if kind == "vector"
        else gym.make(kind, **arguments)
    )
    (model := model_for(env)).save(file := tmp_path / "model.zip")
    for agent in model, file:
        assert bench({"ppo": agent}, **arguments).rows
        with pytest.raises(
            CodegymError, match="trained on the models small,large, and this env has large,small"
        ):
            bench({"ppo": agent}, **arguments | {"models": "large,small"})


def test_a_model_that_does_not_name_its_models_needs_them_named(mixed_tape):
    model = model_for(env := gym.make("CodeGymFlat-v1", **mixed_tape))
    model.policy.action_space = gym.spaces.Discrete(env.action_space.n)
    with pytest.raises(CodegymError, match=r"does not name its models.* as `models`"):
        bench({"ppo": model}, **mixed_tape)
    assert bench({"ppo": model}, models=env.unwrapped.tree_env.models, **mixed_tape).rows
