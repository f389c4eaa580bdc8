"""Steps per second of a replay and of its agents, each beside a peer."""

import itertools
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
import treequest

from codegym.cli.running import run_command
from codegym.cli.terminal import show
from codegym.env import CodeGymEnv
from codegym.study.tables import markdown_table
from codegym_agents import agent_factory

Steps = Iterator[None]


@dataclass
class EnvBenchmark:
    """Replays the packaged tape, resets and masks included. Each is timed twice, in turn with its peer."""

    seconds: float = 2
    """For each timing."""

    def run(self) -> None:
        cartpole = random_steps(gym.make("CartPole-v1"), lambda env, draw: int(draw * 2))
        replay = random_steps(gym.make("CodeGym-v0"), legal_action)
        ab_mcts, mcts = peer_steps(treequest.ABMCTSA("beta")), peer_steps(treequest.StandardMCTS())
        pairs = {
            "random replay / CartPole-v1": (replay, cartpole),
            "ab-mcts / TreeQuest's AB-MCTS-A": (agent_steps("ab-mcts"), ab_mcts),
            "mcts-modify / TreeQuest's StandardMCTS": (
                agent_steps("mcts-modify"),
                mcts,
            ),
            "budget 100 / budget 8": (random_steps(gym.make("CodeGym-v0", budget=100), legal_action), replay),
        }
        lines = []
        for name, pair in pairs.items():
            for steps in pair:
                self._rate(steps)  # the first visit to a node reads the tape
            ours, theirs = np.max([[self._rate(steps) for steps in pair] for _ in range(2)], axis=0)
            lines.append([name, f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.2f}"])
        show(markdown_table(["steps per second", "ours", "peer", "ratio"], lines))

    def _rate(self, steps: Steps) -> float:
        started, count = time.perf_counter(), 0
        while (elapsed := time.perf_counter() - started) < self.seconds:
            count += len(list(itertools.islice(steps, 50)))
        return count / elapsed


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


def agent_steps(name: str) -> Steps:
    env, agent, rng = CodeGymEnv(), agent_factory(name)(), np.random.default_rng(0)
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
