"""Gymnasium's spaces, mended where libraries trip over them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector.utils import read_from_shared_memory


class Actions(gymnasium.spaces.Discrete[np.int64]):
    """A `Discrete` whose `sample` takes any mask: Gymnasium wants int8, and Stable-Baselines3 gives bool."""

    moves: tuple[str, ...] = ()
    """The env's. A library that saves a model's spaces thus saves what its actions meant."""

    def __init__(self, n: int, moves: Sequence[str] = (), **options: Any) -> None:
        super().__init__(n, **options)
        self.moves = tuple(moves)

    def sample(self, mask: Any = None, probability: Any = None) -> np.int64:
        return super().sample(None if mask is None else np.asarray(mask, np.int8), probability)


class SharedText(gymnasium.spaces.Text):
    """A `Text` that works in an `AsyncVectorEnv`, which reads its shared memory once and expects a view."""


@dataclass
class _TextView(Sequence[str]):
    read: Callable[[], Any]

    def __getitem__(self, index: Any) -> Any:
        return self.read()[index]

    def __len__(self) -> int:
        return len(self.read())

    def __deepcopy__(self, memo: object) -> Any:
        return self.read()


@read_from_shared_memory.register(SharedText)
def _view(space: SharedText, shared_memory: Any, n: int = 1) -> Any:
    return _TextView(
        partial(read_from_shared_memory.dispatch(gymnasium.spaces.Text), space, shared_memory, n)
    )
