"""Adapters for libraries that expect things elsewhere."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils import RecordConstructorArgs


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
