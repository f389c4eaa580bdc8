"""What a tape knows of each of its models."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

from codegym.models import Model
from codegym.models.prices import Price
from codegym.tape.store import Tape, TapeError, digest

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
    """How many samples from elsewhere it has for each problem."""
    prompted: bool = True
    """False if it has nothing but those."""
    place: int = 0
    """Among the models that it was recorded with, since their first replies come in any order."""

    @classmethod
    def of(cls, model: Model, label: str | None = None) -> Self:
        fields = dict(getattr(model, "fields", {}))
        return cls(label or label_for(model.name), model.name, model.prefills, fields)

    @property
    def identity(self) -> str:
        """Changes with anything that makes the same prompt get other replies."""
        return digest(self.name, self.prefills, self.fields, self.imported)

    def answers_to(self, name: str) -> bool:
        spellings = self.label, self.name, _without_precision(self.name), self.name.partition(":")[2]
        return bool(name) and name.casefold() in (each.casefold() for each in spellings)

    def look_up(self, by_model: Mapping[str, Value]) -> Value | None:
        """Its entry, under any of its names."""
        names = sorted(filter(self.answers_to, by_model), key=lambda name: name != self.label)
        return by_model[names[0]] if names else None

    @property
    def row(self) -> tuple[str, dict[str, Any]]:
        """Its key and value in a tape's `meta` table."""
        return f"model/{self.label}", vars(self)


def label_for(name: str) -> str:
    """`local:org/Tiny (int8)` is `Tiny`. A label holds nothing that a shape or a list of names splits at."""
    short = re.sub(r"^(openai|local):", "", _without_precision(name)).rstrip("/").rpartition("/")[2]
    return re.sub(r"[\s,=~+]+", "-", short) or "model"


def cards_on(tape: Tape) -> list[ModelCard]:
    """In the order in which they were given."""
    with tape.reading():
        cards = {}
        if only := tape.get("meta", "model"):  # format 1
            cards[label_for(only["name"])] = ModelCard(label_for(only["name"]), **only)
        for row in tape.values("meta", prefix="model/"):
            cards[row["label"]] = ModelCard(**row | {"price": row["price"] and Price(*row["price"])})
        return sorted(cards.values(), key=lambda card: card.place)


def card_named(name: str, cards: Iterable[ModelCard]) -> ModelCard | None:
    return min(
        (card for card in cards if card.answers_to(name)), key=lambda card: card.label != name, default=None
    )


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
