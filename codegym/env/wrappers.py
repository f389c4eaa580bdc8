"""Adapters for libraries that expect things elsewhere."""

from typing import Any

import gymnasium
import numpy as np


class MaskInObservation(gymnasium.ObservationWrapper[dict[str, Any], Any, dict[str, Any]]):
    """Adds "action_mask" to the observation, with 1 for each legal action."""

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        super().__init__(env)
        parts: Any = env.observation_space
        actions: Any = env.action_space
        mask = gymnasium.spaces.Box(0, 1, (int(actions.n),), np.float32)
        self.observation_space = gymnasium.spaces.Dict({**parts.spaces, "action_mask": mask})

    def observation(self, observation: dict[str, Any]) -> dict[str, Any]:
        return observation | {"action_mask": self.env.get_wrapper_attr("action_masks")().astype(np.float32)}
