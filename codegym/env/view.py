"""What the flat and the text env share."""

from abc import ABC, abstractmethod
from typing import Any, TypeVar

from codegym.env.env import CodeGymV1Env, Info
from codegym.env.features import Observation
from codegym.env.specs import EnvWithPlainSpec
from codegym.search import Action, State

Seen = TypeVar("Seen")
Choice = TypeVar("Choice")


class View(EnvWithPlainSpec[Seen, Choice], ABC):
    """A tree env, with its arguments, reward and end, behind other observations and actions."""

    metadata = CodeGymV1Env.metadata

    def __init__(self, *arguments: Any, **options: Any) -> None:
        self.tree_env = CodeGymV1Env(*arguments, **options)
        self.render_mode = self.tree_env.render_mode

    @property
    def state(self) -> State:
        return self.tree_env.state

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Seen, Info]:
        super().reset(seed=seed)
        self.tree_env.np_random = self.np_random
        observation, info = self.tree_env.reset(options=options)
        return self._seen(observation, info), self._info(info)

    def step(self, action: Choice) -> tuple[Seen, float, bool, bool, Info]:
        observation, reward, terminated, truncated, info = self.tree_env.step(self.decode(action))
        return self._seen(observation, info), reward, terminated, truncated, self._info(info)

    def render(self) -> Any:
        return self.tree_env.render()

    def close(self) -> None:
        self.tree_env.close()

    @abstractmethod
    def decode(self, action: Choice) -> Action:
        """What the action means in the present state."""

    @abstractmethod
    def _seen(self, observation: Observation, info: Info) -> Seen: ...

    def _info(self, info: Info) -> Info:
        return info
