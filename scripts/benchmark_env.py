"""Steps per second of a replay and of its agents, each beside a peer, and growth with the tape."""

import itertools
import multiprocessing
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any
from unittest import mock

import gymnasium as gym
import numpy as np
import treequest

from codegym.cli.running import run_command
from codegym.cli.terminal import show
from codegym.env import CodeGymEnv
from codegym.problems import Problem, load_problems
from codegym.search.walk import walk
from codegym.study.tables import markdown_table
from codegym.tape.named import HERE
from codegym.tape.store import Table, Tape
from codegym_agents import agent_factory

PACKAGED_TAPE = HERE / "starter.jsonl.gz"

Steps = Iterator[None]


@dataclass
class EnvBenchmark:
    """Replays the packaged tape, resets and masks included. Each is timed in turn with its peer."""

    steps: int = 5_000
    """For each timing."""
    timings: int = 15
    """The median is shown."""
    envs: int = 1024
    """In each vector env."""

    def run(self) -> None:
        short, long = gym.make("CodeGym-v0"), gym.make("CodeGym-v0", budget=100)
        priced = gym.make("CodeGym-v1")
        for env in short, long, priced:
            visit_every_node(env)
        replay, cartpole = (
            random_steps(short, legal_action),
            random_steps(gym.make("CartPole-v1"), left_or_right),
        )
        many = Batches(gym.make_vec("CodeGym-v1", self.envs))
        pairs: dict[str, tuple[Steps | Batches, Steps | Batches]] = {
            "CodeGym-v0 / CartPole-v1": (replay, cartpole),
            "CodeGym-v1 / CartPole-v1": (random_steps(priced, legal_action), cartpole),
            f"{self.envs:,} of CodeGym-v1 / one CartPole-v1": (many, cartpole),
            f"{self.envs:,} of CodeGym-v1 / {self.envs:,} of CartPole-v1": (
                many,
                Batches(gym.make_vec("CartPole-v1", self.envs)),
            ),
            "ab-mcts / TreeQuest's AB-MCTS-A": (
                agent_steps(short, "ab-mcts"),
                peer_steps(treequest.ABMCTSA("beta")),
            ),
            "mcts-modify / TreeQuest's StandardMCTS": (
                agent_steps(short, "mcts-modify"),
                peer_steps(treequest.StandardMCTS()),
            ),
            "budget 100 / budget 8": (random_steps(long, legal_action), replay),
        }
        lines = []
        for name, pair in pairs.items():
            rates = [[self._rate(steps) for steps in pair] for _ in range(self.timings)]
            ours, theirs = map(median, zip(*rates, strict=True))
            lines.append([name, f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.2f}"])
        show(markdown_table(["steps per second", "ours", "peer", "ratio"], lines), "", growth_table())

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


def visit_every_node(env: Any) -> None:
    """A node is read from the tape and parsed once. Training then meets it thousands of times."""
    for problem in env.setup.problems.values():
        list(walk(env.setup.sources.of(problem), distinct=False))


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


def growth_table() -> str:
    problems = load_problems("starter")
    with tempfile.TemporaryDirectory() as folder:
        copy_part(problems[::10], tenth := Path(folder, "tenth.jsonl.gz"))
        # A process each, so that neither finds anything cached.
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            small, large = pool.starmap(
                first_reading, [(problems[::10], tenth), (problems, PACKAGED_TAPE)], 1
            )
    lines = [
        [name, f"{less:,.2f}".removesuffix(".00"), f"{more:,.2f}".removesuffix(".00"), f"{more / less:.1f}"]
        for name, less, more in zip(("replies", "seconds", "megabytes"), small, large, strict=True)
    ]
    return markdown_table(["opening a tape and reading every node", "a tenth", "all", "ratio"], lines)


def copy_part(problems: Sequence[Problem], path: Path) -> None:
    """Exports the rows of the packaged tape that these problems read."""
    part = Tape()

    class Watched(Tape):
        def get(self, table: Table, key: str) -> Any:
            return (value := super().get(table, key)) and part.add(table, key, value)

    with mock.patch("codegym.tape.named.Tape", Watched):
        visit_every_node(CodeGymEnv(problems))
    for table in "meta", "complete":
        part.write(row for row in Tape(PACKAGED_TAPE).rows() if row[0] == table)
    part.export(path)


def first_reading(problems: Sequence[Problem], tape: Path) -> tuple[int, float, float]:
    started, before = time.perf_counter(), resident_megabytes()
    visit_every_node(env := CodeGymEnv(problems, tape=tape))
    return (
        env.setup.sources.tape.count("replies"),
        time.perf_counter() - started,
        resident_megabytes() - before,
    )


def resident_megabytes() -> float:
    [kilobytes] = re.findall(r"VmRSS:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kilobytes) / 1000


if __name__ == "__main__":
    sys.exit(run_command(EnvBenchmark))
