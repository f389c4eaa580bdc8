"""The action space."""

from typing import Any

import gymnasium
import numpy as np


class Actions(gymnasium.spaces.Discrete[np.int64]):
    """A `Discrete` whose `sample` takes any mask: Gymnasium wants int8, and Stable-Baselines3 gives bool."""

    def sample(self, mask: Any = None, probability: Any = None) -> np.int64:
        return super().sample(None if mask is None else np.asarray(mask, np.int8), probability)
