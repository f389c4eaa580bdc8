"""What a model's tokens cost."""

import json
import math
import os
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from codegym.errors import CodegymError

# About what hosts charge for small open models.
DOLLARS_PER_BILLION_PARAMETERS = 0.1

GIVEN, LISTED = "--prices", "genai-prices"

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


class Tariff(NamedTuple):
    """A list price, with what only the bill takes note of."""

    price: Price
    cached_prompt: float | None = None
    source: str = ""

    def __str__(self) -> str:
        cached = "" if self.cached_prompt is None else f" (${self.cached_prompt:g} cached)"
        rates = (
            f"${self.price.prompt:g}{cached} a million prompt tokens and ${self.price.completion:g} written"
        )
        return f"{rates}, from {self.source}" if self.source else rates

    def dollars(self, prompt_tokens: int, completion_tokens: int, cached_tokens: int) -> float:
        cached = self.price.prompt if self.cached_prompt is None else self.cached_prompt
        return (
            self.price.dollars(prompt_tokens - cached_tokens, completion_tokens)
            + cached * cached_tokens / 1e6
        )


def list_price(model: str, address: str) -> Tariff | None:
    """Today's, where the address is a provider's own. It is that of a short prompt, at the dearest hour."""
    import genai_prices  # a replay need not wait for it

    try:
        known = genai_prices.calc_price(genai_prices.Usage(), model, provider_api_url=address).model
    except LookupError:
        return None
    tariffs = []
    for hour in range(24):
        listed = vars(known.get_prices(datetime.now(UTC).replace(hour=hour)))
        rates = [listed.get(f"{name}_mtok") for name in ("input", "output", "cache_read")]
        prompt, completion, cached = (
            None if each is None else float(getattr(each, "base", each)) for each in rates
        )
        if prompt is not None and completion is not None:
            tariffs.append(Tariff(Price(prompt, completion), cached, f"{LISTED} {genai_prices.__version__}"))
    return max(tariffs, key=lambda tariff: dearness(tariff.price), default=None)


def dearness(price: Price | None) -> float:
    """Orders models by price, where their tokens are not known."""
    return sum(price or ())


def read_prices(source: PriceSource) -> dict[str, Tariff]:
    """From a JSON file or a mapping: by model, `prompt`, `completion` and `cached_prompt`, or one price."""
    entries: Any = source or {}
    if isinstance(entries, str | os.PathLike):
        try:
            entries = json.loads(Path(entries).expanduser().read_bytes())
        except (OSError, ValueError, RecursionError) as error:
            raise PriceError(f"Cannot read the prices in {source} ({error}). {_EXAMPLE}") from error
    if not isinstance(entries, Mapping):
        raise PriceError(f"The prices must be an object with a key for each model. {_EXAMPLE}")
    return {str(model).strip(): _tariff(model, entry) for model, entry in entries.items()}


_EXAMPLE = 'Write dollars per million tokens as JSON: {"gpt-4o": {"prompt": 2.5, "completion": 10}}.'


def _tariff(model: str, entry: Any) -> Tariff:
    match entry:
        case {"prompt": prompt, "completion": completion, "cached_prompt": cached} if cached is not None:
            given = [prompt, completion, cached]
        case {"prompt": prompt, "completion": completion} | [prompt, completion]:
            given = [prompt, completion]
        case _:
            given = [entry, entry]
    with suppress(ValueError):
        rates = [float(str(each)) for each in given]
        if all(0 <= each < math.inf for each in rates):
            return Tariff(Price(*rates[:2]), next(iter(rates[2:]), None), GIVEN)
    raise PriceError(f"The price of {model} is {entry!r}; it must be two numbers from 0. {_EXAMPLE}")
