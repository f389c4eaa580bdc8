"""The text env as a taskset of verifiers, for `vf-eval` and for trainers such as prime-rl.

PYTHONPATH=examples vf-eval codegym_verifiers -n 5 --no-push -m NAME \
    --client.base-url http://127.0.0.1:8000/v1 --client.api-key-var MY_KEY
"""

import asyncio
import json
from functools import cache
from typing import Any

import verifiers.v1 as vf

from codegym.env import CodeGymTextEnv

__all__ = ["CodeGymEnv", "CodeGymTaskset"]


@cache
def opened(arguments: str) -> CodeGymTextEnv:
    return CodeGymTextEnv(**json.loads(arguments))


class CodeGymConfig(vf.TasksetConfig):
    arguments: dict[str, Any] = {"visible": 0.5}  # noqa: RUF012
    """Those of CodeGymText-v1."""


class CodeGymData(vf.TaskData):
    arguments: str
    seed: int
    """The rollouts of a group share it, so they meet the same programs."""


class CodeGymTask(vf.Task[CodeGymData]):
    pass


class CodeGymTaskset(vf.Taskset[CodeGymTask, CodeGymConfig]):
    def load(self):
        arguments = json.dumps(self.config.arguments)
        for seed, problem in enumerate(opened(arguments).tree_env.problem_ids):
            data = CodeGymData(name=problem, prompt=None, arguments=arguments, seed=seed)
            yield CodeGymTask(data, self.config.task)


class CodeGymEnvConfig(vf.EnvConfig):
    # The player only chats, so it needs no tools and no remote sandbox.
    player: vf.AgentConfig = vf.AgentConfig(harness={"id": "null"}, runtime=vf.SubprocessConfig())


class CodeGymEnv(vf.Env[CodeGymEnvConfig]):
    async def run(self, task, agents):
        env = opened(task.data.arguments).on([task.data.name])
        observation, _ = env.reset(seed=task.data.seed)
        total, ended = 0.0, False
        async with agents.player.interaction(task) as interaction:
            while not ended:
                segment = await interaction.turn(observation)
                # A player that is out of turns or tokens submits by the env's rule.
                action = "stop" if segment.terminated else segment.last_reply
                observation, reward, ended, _, _ = await asyncio.to_thread(env.step, action)
                total += reward
        interaction.trace.record_reward("codegym", total)
