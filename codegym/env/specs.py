"""Keeps an env's spec fit for JSON, which is how Minari stores it."""

import os
from dataclasses import replace
from typing import Any, TypeVar

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

Seen = TypeVar("Seen")
Choice = TypeVar("Choice")


class EnvWithPlainSpec(gymnasium.Env[Seen, Choice]):
    """The paths and the NumPy numbers among the arguments of `gym.make` become text and plain numbers."""

    _spec: EnvSpec | None = None

    @property
    def spec(self) -> EnvSpec | None:
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        self._spec = spec and replace(spec, kwargs=_plain(spec.kwargs))


def _plain(value: Any) -> Any:
    if type(value) is dict:
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.item() if isinstance(value, np.generic) else value
