"""`codegym train` beside stock MaskablePPO, on the same steps."""

import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from sb3_contrib import MaskablePPO

from codegym import show
from codegym.cli import run_command
from codegym.env.sb3 import SB3VecEnv
from codegym.problems import load_problems
from codegym.study import bench, make_env, markdown_table, paired_difference
from codegym_agents.training import train


@dataclass
class CompareTrainers:
    """Both train on every other LeetCode problem and play the rest. MaskablePPO learns one price alone."""

    dollar_price: float = 10
    steps: int = 400_000
    seeds: int = 3
    learning_rates: tuple[float, ...] = (0.0003, 0.003)
    """MaskablePPO's."""

    def run(self) -> None:
        torch.set_num_threads(1)
        self._arguments: dict[str, Any] = {
            "tape": "adaptivellm-leetcode",
            "all_or_nothing": True,
            "dollar_price": self.dollar_price,
        }
        env = make_env(**self._arguments)
        self._known, self._unseen = env.on(env.problem_ids[::2]), env.on(env.problem_ids[1::2])
        problems = [each for each in load_problems("leetcode") if each.id in self._known.problem_ids]
        self._envs = SB3VecEnv(gym.make_vec("CodeGym-v1", 256, problems=problems, **self._arguments))

        trainers = {"codegym train": self._ours}
        trainers |= {f"MaskablePPO at {rate}": partial(self._ppo, rate) for rate in self.learning_rates}
        results = {name: self._returns(trainer) for name, trainer in trainers.items()}
        lines = []
        for name, (returns, seconds) in results.items():
            lead = paired_difference(returns, results["codegym train"][0], bounds=None)
            lines.append([name, f"{np.mean(returns):.3f}", f"{lead:+.3f}", f"{seconds:.0f}"])
        show(markdown_table(["trainer", "return", "vs codegym train", "CPU seconds"], lines))

    def _returns(self, trainer: Callable[[int], Any]) -> tuple[list[float], float]:
        """By problem, and the time for one policy."""
        started = time.process_time()
        agents = {str(seed): trainer(seed) for seed in range(self.seeds)}
        seconds = (time.process_time() - started) / self.seeds
        rows = bench(agents, env=self._unseen, repeats=3).episodes
        returns = [(row["score"] == 1) - self.dollar_price * row["dollars"] for row in rows]
        return np.reshape(returns, (len(self._unseen.problem_ids), -1)).mean(1).tolist(), seconds

    def _ours(self, seed: int) -> Any:
        with tempfile.TemporaryDirectory() as folder:
            return train(folder, env=self._known, seed=seed, steps=self.steps)

    def _ppo(self, rate: float, seed: int) -> Any:
        options: dict[str, Any] = {"n_steps": 16, "batch_size": 1024, "n_epochs": 4, "ent_coef": 0.01}
        model = MaskablePPO("MultiInputPolicy", self._envs, rate, gamma=1, seed=seed, **options)
        return model.learn(self.steps)


if __name__ == "__main__":
    sys.exit(run_command(CompareTrainers))
