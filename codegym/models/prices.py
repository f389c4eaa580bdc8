"""What a model's tokens cost."""

import json
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from codegym.errors import CodegymError

# About what hosts charge for small open models.
DOLLARS_PER_BILLION_PARAMETERS = 0.1

PriceSource = str | os.PathLike[str] | Mapping[str, Any] | None


class PriceError(CodegymError, ValueError):
    """A price is miswritten, or missing where it is needed."""


class Price(NamedTuple):
    """Dollars per million tokens."""

    prompt: float
    completion: float

    @classmethod
    def by_size(cls, parameters: int) -> "Price":
        each = float(f"{DOLLARS_PER_BILLION_PARAMETERS * parameters / 1e9:.3g}")
        return cls(each, each)

    def dollars(self, prompt_tokens: int, completion_tokens: int) -> float:
        return (self.prompt * prompt_tokens + self.completion * completion_tokens) / 1e6


def dearness(price: Price | None) -> float:
    """Orders models by price, where their tokens are not known."""
    return sum(price or ())


def read_prices(source: PriceSource) -> dict[str, Price]:
    """From a JSON file or a mapping: by model, its `prompt` and `completion` prices, or one for both."""
    entries: Any = source or {}
    if isinstance(entries, str | os.PathLike):
        try:
            entries = json.loads(Path(entries).expanduser().read_bytes())
        except (OSError, ValueError, RecursionError) as error:
            raise PriceError(f"Cannot read the prices in {source} ({error}). {_EXAMPLE}") from error
    if not isinstance(entries, Mapping):
        raise PriceError(f"The prices must be an object with a key for each model. {_EXAMPLE}")
    return {str(model).strip(): _price(model, entry) for model, entry in entries.items()}


_EXAMPLE = 'Write dollars per million tokens as JSON: {"gpt-4o": {"prompt": 2.5, "completion": 10}}.'


def _price(model: str, entry: Any) -> Price:
    match entry:
        case {"prompt": prompt, "completion": completion} | [prompt, completion]:
            pair = prompt, completion
        case _:
            pair = entry, entry
    try:
        price = Price(*(float(str(each)) for each in pair))
        if all(0 <= each < math.inf for each in price):
            return price
    except ValueError:
        pass
    raise PriceError(f"The price of {model} is {entry!r}; it must be two numbers from 0. {_EXAMPLE}")
