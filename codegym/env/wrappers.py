"""Adapters for libraries that expect things elsewhere."""

from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from gymnasium.utils import RecordConstructorArgs

from codegym.env.env import Info


class MaskInObservation(gymnasium.ObservationWrapper[dict[str, Any], Any, Any], RecordConstructorArgs):
    """Adds "action_mask" to the observation, with 1 for each legal action.

    An observation that is no dictionary goes under "observations", where RLlib looks for it.
    """

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        RecordConstructorArgs.__init__(self)
        gymnasium.ObservationWrapper.__init__(self, env)
        space: Any = env.observation_space
        actions: Any = env.action_space
        self._is_dict = isinstance(space, gymnasium.spaces.Dict)
        mask = gymnasium.spaces.Box(0, 1, (int(actions.n),), np.float32)
        parts = space.spaces if self._is_dict else {"observations": space}
        self.observation_space = gymnasium.spaces.Dict({**parts, "action_mask": mask})

    def action_masks(self) -> Any:
        return self.env.get_wrapper_attr("action_masks")()

    def observation(self, observation: Any) -> dict[str, Any]:
        parts = observation if self._is_dict else {"observations": observation}
        return {**parts, "action_mask": self.action_masks().astype(np.float32)}


class InfoAsArrays(gymnasium.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """Makes each value of `info` an array. TorchRL's default reader fails on Python's own numbers."""

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        RecordConstructorArgs.__init__(self)
        gymnasium.Wrapper.__init__(self, env)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        observation, info = self.env.reset(seed=seed, options=options)
        return observation, _arrays(info)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, Info]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, reward, terminated, truncated, _arrays(info)


def _arrays(info: Info) -> Info:
    return {name: np.asarray(value) for name, value in info.items()}
