"""Collects a Minari dataset from an agent, loads it, and replays it on the env that it recovers.

It needs `pip install "minari[create,hdf5]"`, and writes to a temporary folder.
"""

import os
import tempfile

import gymnasium as gym
import minari
import numpy as np

from codegym.env import MaskInObservation
from codegym.study import run_episode
from codegym_agents import REx

with tempfile.TemporaryDirectory() as os.environ["MINARI_DATASETS_PATH"]:
    env = MaskInObservation(gym.make("CodeGym-v1", split="train", visible=0.5))
    collector = minari.DataCollector(env, record_infos=True)
    for seed in range(30):
        run_episode(collector, REx(), seed=seed)
    collector.create_dataset("codegym/rex-v0", eval_env=env, algorithm_name="REx")
    collector.close()

    dataset = minari.load_dataset("codegym/rex-v0")
    print(
        f"In {dataset.total_steps} steps, REx scores {np.mean([each.rewards.sum() for each in dataset]):.2f}"
    )

    recovered = dataset.recover_environment()
    for seed, episode in enumerate(dataset):
        recovered.reset(seed=seed)
        steps = [recovered.step(action) for action in episode.actions]
        np.testing.assert_equal([reward for _, reward, *_ in steps], episode.rewards)
        np.testing.assert_equal([seen["nodes"] for seen, *_ in steps], episode.observations["nodes"][1:])
    print(f"The recovered env repeats all {len(dataset)} episodes.")
