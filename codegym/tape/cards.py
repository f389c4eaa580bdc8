"""What a tape knows of each of its models."""

import json
import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypeVar

from codegym.models import Model
from codegym.models.prices import Price, PriceError, Tariff
from codegym.models.protocol import SMALL_CAP
from codegym.tape.keys import digest
from codegym.tape.store import Row, Tape, TapeError

log = logging.getLogger(__name__)

Value = TypeVar("Value")


@dataclass(frozen=True)
class ModelCard:
    label: str
    """Its short name, as in `repair@gpt-4o`."""
    name: str
    """Identifies the weights. Replies are recorded under it."""
    prefills: bool = False
    fields: dict[str, Any] = field(default_factory=dict)
    """What the user added to each request."""
    price: Price | None = None
    imported: int = 0
    """How many nodes from elsewhere it has."""
    shape: str = ""
    """The largest that those fill on nearly all problems."""
    largest: str = ""
    """The smallest that holds them all."""
    holds_out: bool = False
    """Whether they are outcomes with a score that an agent does not see."""
    prompted: bool = True
    """False if it has nothing but those."""
    place: int = 0
    """Among the models that it was recorded with, since their first replies come in any order."""
    max_tokens: int = SMALL_CAP
    """Its token cap, where the settings give none."""
    cached_price: float | None = None
    """Of prompt tokens that its server had cached. Only the bill takes note of it."""
    price_source: str = ""

    @classmethod
    def of(cls, model: Model, label: str | None = None) -> Self:
        fields = dict(getattr(model, "fields", {}))
        cap = getattr(model, "default_max_tokens", SMALL_CAP)
        return cls(label or label_for(model.name), model.name, model.prefills, fields, max_tokens=cap)

    @property
    def tariff(self) -> Tariff | None:
        return self.price and Tariff(self.price, self.cached_price, self.price_source)

    def priced(self, tariff: Tariff | None) -> Self:
        """With None, it keeps its price."""
        if not tariff:
            return self
        return replace(
            self, price=tariff.price, cached_price=tariff.cached_prompt, price_source=tariff.source
        )

    @cached_property
    def identity(self) -> str:
        """Changes with anything that makes the same prompt get other replies."""
        return digest(self.name, self.prefills, self.fields)

    def answers_to(self, name: str) -> bool:
        return name.casefold() in self._spellings

    @cached_property
    def _spellings(self) -> set[str]:
        names = self.label, self.name, _without_precision(self.name), self.name.partition(":")[2]
        return {name.casefold() for name in names if name}

    def look_up(self, by_model: Mapping[str, Value]) -> Value | None:
        """Its entry, under any of its names."""
        names = sorted(filter(self.answers_to, by_model), key=lambda name: name != self.label)
        return by_model[names[0]] if names else None

    @property
    def row(self) -> tuple[str, dict[str, Any]]:
        """Its key and value in a tape's `meta` table."""
        return f"model/{self.label}", asdict(self)


def label_for(name: str) -> str:
    """`local:org/Tiny (int8)` is `Tiny`. A label holds nothing that a shape or a list of names splits at."""
    short = re.sub(r"^(openai|local):", "", _without_precision(name)).rstrip("/").rpartition("/")[2]
    return re.sub(r"[\s,=~+]+", "-", short) or "model"


def cards_on(tape: Tape) -> list[ModelCard]:
    """In the order in which they were given."""
    with tape.reading():
        rows = tape.items("meta", "model/").values()
        cards = (ModelCard(**row | {"price": row["price"] and Price(*row["price"])}) for row in rows)
        return sorted(cards, key=lambda card: card.place)


def card_rows(cards: Iterable[ModelCard]) -> list[Row]:
    return [("meta", key, json.dumps(value)) for key, value in (card.row for card in cards)]


def card_named(name: str, cards: Iterable[ModelCard]) -> ModelCard | None:
    return min(
        (card for card in cards if card.answers_to(name)), key=lambda card: card.label != name, default=None
    )


def check_price_names(
    prices: Mapping[str, object], used: Sequence[ModelCard], others: Sequence[ModelCard]
) -> None:
    """A misspelt name would leave a model at another price. A file that prices them all may have more."""
    cards = [*used, *others]
    if unknown := ", ".join(repr(name) for name in prices if not card_named(name, cards)):
        if not all(card.look_up(prices) for card in used):
            labels = ", ".join(dict.fromkeys(card.label for card in cards))
            raise PriceError(
                f"The prices name {unknown}, but the models are {labels}. Mend or drop that name."
            )
        log.warning("The prices name %s, which no model here is called.", unknown)


def check_same_model(tape: Tape, recorded: ModelCard, card: ModelCard) -> None:
    if recorded.prompted and card.prompted and _describe(recorded) != _describe(card):
        raise TapeError(
            f"On the tape {tape}, {card.label} is {_describe(recorded)}, not {_describe(card)}. "
            "Use that model, give this one a label of its own, or use another tape."
        )


def _describe(card: ModelCard) -> str:
    return f"{card.name} {'with' if card.prefills else 'without'} prefill"


def _without_precision(name: str) -> str:
    return re.sub(r" \(\w+\)$", "", name) if name.startswith("local:") else name
