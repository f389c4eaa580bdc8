"""The models of an env: those that answer, those that a tape replays, and their prices."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from codegym.models import Model, ModelError, open_model
from codegym.models.prices import GIVEN, Price, PriceError, Tariff
from codegym.search.settings import SettingsError
from codegym.tape import ModelCard, Tape, TapeError
from codegym.tape.cards import card_named, cards_on, check_price_names, label_for

SERVER_OPTIONS = ("base_url", "prefill", "key_variable", "fields", "timeout")
LIVE_KINDS = ("openai:", "local:")


@dataclass(frozen=True)
class Wanted:
    """A model that answers, or the name of one on the tape."""

    model: Model | str
    label: str | None = None

    @property
    def is_live(self) -> bool:
        return not isinstance(self.model, str)


ModelSpec = str | Model | Mapping[str, Any]
ModelSpecs = str | os.PathLike[str] | Sequence[ModelSpec] | Sequence[Wanted] | None


class Member(NamedTuple):
    card: ModelCard
    model: Model | None


def wanted_models(specs: ModelSpecs, only: ModelSpec | None = None, **shared: Any) -> list[Wanted]:
    """Makes no request. `shared` has the SERVER_OPTIONS for the models that do not give their own."""
    if only is not None and specs is not None:
        raise SettingsError("Both `model` and `models` are given. List them all in `models`.")
    listed: Sequence[Any] = _listed(specs) if only is None else [only]
    if listed and isinstance(listed[0], Wanted):
        return list(listed)
    entries = [each if isinstance(each, Mapping) else {"model": each} for each in listed]
    if not any(map(_is_live, entries)):
        open_model(None, **shared)  # refuses options that no model would take
    has_server = any(str(entry.get("model")).startswith("openai:") for entry in entries)
    wanted = []
    for entry in entries:
        if "model" not in entry or entry.keys() - {"model", "label", *SERVER_OPTIONS}:
            raise ModelError(
                f'A model has the keys {", ".join(entry)}. It needs "model", and may have "label" and '
                f"{', '.join(SERVER_OPTIONS)}."
            )
        options = {name: entry[name] for name in SERVER_OPTIONS if name in entry}
        if not has_server or str(entry["model"]).startswith("openai:"):
            # A key that was named for one server is not for another.
            options = shared | {"key_variable": None} | options if "base_url" in entry else shared | options
        model = open_model(entry["model"], **options) if _is_live(entry) else entry["model"]
        wanted.append(Wanted(model or "", entry.get("label") and label_for(str(entry["label"]))))
    return wanted


def roster(wanted: Sequence[Wanted], tape: Tape, prices: Mapping[str, Tariff]) -> list[Member]:
    """All the tape's models, if none is wanted."""
    recorded = cards_on(tape)
    if not wanted and not recorded:
        raise TapeError(f"The tape {tape} is empty. Give a model to record it.")
    members = [_member(each, recorded, tape) for each in wanted] or [Member(card, None) for card in recorded]
    for place, (card, _) in enumerate(members):
        for other, _ in members[:place]:
            if card.label.casefold() == other.label.casefold():
                raise ModelError(
                    f'Two models are called {card.label}. Name each once, or give one a "label".'
                )
            if card.prompted and card.identity == other.identity:
                raise ModelError(
                    f"{other.label} and {card.label} are both {card.name}: a tape would mix their replies."
                    " Serve them under two names."
                )
    places = {card.label: place for place, (card, _) in enumerate(members, start=len(recorded))}
    places |= {card.label: card.place for card in recorded}
    check_price_names(prices, [card for card, _ in members], recorded)
    return _priced(
        [Member(replace(card, place=places[card.label]), model) for card, model in members], prices
    )


def _priced(members: list[Member], prices: Mapping[str, Tariff]) -> list[Member]:
    """By the prices that are given, or else the tape's, or else the provider's list."""
    own, listed = [], []
    for card, model in members:
        card = replace(card, price_source="") if card.price_source == GIVEN else card  # in an earlier run
        own.append(Member(card := card.priced(card.look_up(prices)), model))
        listed.append(Member(card if card.price else card.priced(getattr(model, "tariff", None)), model))
    # All have a price or none has, and a list that knows only some of them must not stop the run.
    return listed if all(card.price for card, _ in listed) or any(card.price for card, _ in own) else own


def check_prices(cards: Sequence[ModelCard], are_needed: bool) -> None:
    """A model with no price would look free beside one that has one."""
    unpriced = [card.label for card in cards if not card.price]
    if unpriced and (are_needed or len(unpriced) < len(cards)):
        raise PriceError(
            f"There is no price for {', '.join(unpriced)}. Give `prices` or --prices FILE, with dollars per "
            f'million tokens: {{"{unpriced[0]}": {{"prompt": 0.5, "completion": 1.5}}}}.'
        )


def _listed(specs: ModelSpecs) -> Sequence[Any]:
    if not isinstance(specs, str | os.PathLike):
        return [specs] if isinstance(specs, Mapping | Model) else specs or []
    if not (text := os.fspath(specs)).lower().endswith(".json"):
        return [name.strip() for name in text.split(",") if name.strip()]
    try:
        listed = json.loads(Path(text).expanduser().read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise ModelError(f"Cannot read the models in {text} ({error}).") from error
    if not isinstance(listed, list):
        raise ModelError(f'{text} must hold a list, such as [{{"model": "openai:NAME", "base_url": "URL"}}].')
    return listed


def _is_live(entry: Mapping[str, Any]) -> bool:
    return not isinstance(model := entry.get("model"), str) or model.startswith(LIVE_KINDS)


def _member(wanted: Wanted, recorded: list[ModelCard], tape: Tape) -> Member:
    if isinstance(model := wanted.model, str):
        if card := card_named(model, recorded):
            return Member(card, None)
        on_tape = f"The tape has {', '.join(card.label for card in recorded)}. " * bool(recorded)
        raise ModelError(
            f"Unknown model {model!r}. {on_tape}Write openai:NAME for a server, or local:NAME for a Hugging "
            "Face name or a folder."
        )
    card = ModelCard.of(model, wanted.label)
    same = [each for each in recorded if each.name == card.name and not wanted.label]
    if before := next(iter(same), None) or card_named(card.label, recorded):
        cap = (before if before.prompted else card).max_tokens
        card = replace(
            before, name=card.name, prefills=card.prefills, fields=card.fields, prompted=True, max_tokens=cap
        )
    if not card.price and (parameters := getattr(model, "parameters", None)) and isinstance(parameters, int):
        card = card.priced(Tariff(Price.by_size(parameters), source="its size"))
    return Member(card, model)
