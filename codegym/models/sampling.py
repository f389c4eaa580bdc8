"""How a local model draws each token."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Self

from codegym.models.protocol import ModelError, Request

RANGES: dict[str, tuple[str, Callable[[float], bool]]] = {
    "temperature": ("a number from 0 up", lambda value: 0 <= value < math.inf),
    "top_p": ("above 0 and at most 1", lambda value: 0 < value <= 1),
    "top_k": ("a whole number, or 0 for no limit", lambda value: isinstance(value, int) and value >= -1),
    "repetition_penalty": ("a number above 0", lambda value: 0 < value < math.inf),
}


class Sampling(NamedTuple):
    temperature: float = 1
    top_p: float = 1
    top_k: int = 0
    repetition_penalty: float = 1

    @classmethod
    def of(cls, request: Request, fields: Mapping[str, Any]) -> Self:
        asked = {**request.sampling, **fields}
        check_fields(asked)
        return cls(**{name: value for name, value in asked.items() if value is not None})

    @property
    def is_greedy(self) -> bool:
        return self.temperature == 0 or self.top_k == 1


def check_fields(fields: Mapping[str, Any]) -> None:
    for name, value in fields.items():
        if name not in RANGES:
            raise ModelError(f"A local model has no field `{name}`. It takes {', '.join(RANGES)}.")
        expected, holds = RANGES[name]
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        if value is not None and not (is_number and holds(value)):
            raise ModelError(f"The field `{name}` is {value!r}; it must be {expected}.")
