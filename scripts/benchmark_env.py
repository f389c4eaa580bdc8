"""Steps per second of a replay and of its agents, each beside a peer."""

import itertools
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import median
from typing import Any

import gymnasium as gym
import numpy as np
import treequest

from codegym import show
from codegym.cli import run_command
from codegym.study import markdown_table
from codegym_agents import agent_factory

Steps = Iterator[None]


@dataclass
class EnvBenchmark:
    """Replays tapes, resets and masks included. Each is timed in turn with its peer."""

    steps: int = 5_000
    """For each timing."""
    timings: int = 15
    """The median is shown."""
    envs: int = 1024
    """In each vector env."""
    tapes: tuple[str, ...] = ("starter",)
    """Complete ones. Each is read first, since training meets a node thousands of times."""

    def run(self) -> None:
        cartpole = random_steps(gym.make("CartPole-v1"), left_or_right)
        pairs: dict[str, tuple[Steps | Batches, Steps | Batches]] = {}
        for tape in self.tapes:
            (env := gym.make("CodeGym-v1", tape=tape)).get_wrapper_attr("preload")()
            many = Batches(gym.make_vec("CodeGym-v1", self.envs, tape=tape))
            pairs[f"{tape} / CartPole-v1"] = random_steps(env, legal_action), cartpole
            pairs[f"{self.envs:,} of {tape} / one CartPole-v1"] = many, cartpole
        (short := gym.make("CodeGym-v1")).get_wrapper_attr("preload")()
        pairs |= {
            "ab-mcts / TreeQuest's AB-MCTS-A": (
                agent_steps(short, "ab-mcts"),
                peer_steps(treequest.ABMCTSA("beta")),
            ),
            "mcts-modify / TreeQuest's StandardMCTS": (
                agent_steps(short, "mcts-modify"),
                peer_steps(treequest.StandardMCTS()),
            ),
        }
        lines = []
        for name, pair in pairs.items():
            rates = [[self._rate(steps) for steps in pair] for _ in range(self.timings)]
            ours, theirs = map(median, zip(*rates, strict=True))
            lines.append([name, f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.2f}"])
        show(markdown_table(["steps per second", "ours", "peer", "ratio"], lines))

    def _rate(self, steps: "Steps | Batches") -> float:
        if isinstance(steps, Batches):
            return steps.rate()
        started = time.perf_counter()
        return len(list(itertools.islice(steps, self.steps))) / (time.perf_counter() - started)


class Batches:
    """A vector env under random legal actions, whose choice is not timed. Nor does an autoreset count."""

    STEPS = 50

    def __init__(self, envs: gym.vector.VectorEnv[Any, Any, Any]) -> None:
        self._envs, self._rng = envs, np.random.default_rng(0)
        self._info, self._ended = envs.reset(seed=0)[1], np.zeros(envs.num_envs, bool)

    def rate(self) -> float:
        steps, seconds = 0, 0.0
        for _ in range(self.STEPS):
            masks = self._info.get("action_mask", np.ones((self._envs.num_envs, 2)))
            actions = (masks * self._rng.random(masks.shape)).argmax(1)
            steps += int((~self._ended).sum())
            started = time.perf_counter()
            _, _, terminated, truncated, self._info = self._envs.step(actions)
            seconds += time.perf_counter() - started
            self._ended = terminated | truncated
        return steps / seconds


def left_or_right(env: Any, draw: float) -> int:
    return int(draw * 2)


def legal_action(env: Any, draw: float) -> int:
    [legal] = env.action_masks().nonzero()
    return int(legal[int(draw * len(legal))])


def random_steps(env: gym.Env[Any, Any], choose: Callable[[Any, float], int]) -> Steps:
    rng = np.random.default_rng(0)
    env.reset(seed=0)
    while True:
        _, _, terminated, truncated, _ = env.step(choose(env, rng.random()))
        if terminated or truncated:
            env.reset()
        yield


def agent_steps(env: Any, name: str) -> Steps:
    agent, rng = agent_factory(name)(), np.random.default_rng(0)
    env.reset(seed=0)
    while True:
        env.reset()
        agent.reset(rng)
        while not env.step(agent.act(env.state))[2]:
            yield
        yield


def peer_steps(search: Any) -> Steps:
    """Trees of the packaged budget, from a generator that costs nothing."""
    rng = np.random.default_rng(0)
    generators = {"generate": lambda parent: ("program", rng.random())}
    while True:
        tree = search.init_tree()
        for _ in range(8):
            tree = search.step(tree, generators, inplace=True)
            yield


if __name__ == "__main__":
    sys.exit(run_command(EnvBenchmark))
