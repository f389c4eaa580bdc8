"""Where the replies of a command that names no tape are kept.

Each model has a tape of its own in the cache, on which all its replies are paid for. A run of several models
copies those that it meets to a tape of that group, which also holds their trees.
"""

import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from codegym.cache import cache_folder
from codegym.models import Model
from codegym.models.protocol import OPENAI_URL
from codegym.tape import Tape, digest
from codegym.tape.cards import cards_on
from codegym.tape.store import Row


def server_of(model: Model | None) -> str | None:
    return getattr(model, "address", None)


def tape_of(model: Model) -> Path:
    """Two servers may give one name to different weights, so the server is part of what a model is."""
    return _path(model.name, model.name, model.prefills, server_of(model))


def cached_tape(models: Sequence[Model]) -> Path:
    ids, cards = [], []
    for model in models:
        with Tape(tape_of(model), create=True) as tape:
            for earlier in _earlier_tapes(model, models):
                _take_replies(model, tape, earlier)
            ids.append(tape.id)
            cards += _card_rows(model, tape)
    if len(models) == 1:
        return tape_of(models[0])
    path = _path("group", sorted(ids))
    if cards and not path.exists():
        with Tape(path, create=True) as group:
            group.write(cards)
    return path


def _card_rows(model: Model, tape: Tape) -> list[Row]:
    """A card has the token cap that the replies were asked with. Its price is left to each run."""
    cards = (replace(card, price=None, price_source="") for card in cards_on(tape) if card.name == model.name)
    return [("meta", key, json.dumps(row)) for key, row in (card.row for card in cards)]


def _path(name: str, *identity: object) -> Path:
    stem = re.sub(r"[^A-Za-z0-9.]+", "-", name)[:80]
    return cache_folder() / "tapes" / f"{stem}-{digest(*identity)[:8]}.tape"


def _earlier_tapes(model: Model, group: Sequence[Model]) -> Iterator[Path]:
    """The first release named a tape after the server as it was typed, and after the other models."""
    yield from (_path(model.name, model.name, model.prefills, typed) for typed in _spellings(model))
    yield from (_path("models", [(typed or "", model.prefills)], []) for typed in _spellings(model))
    for choice in range(2):
        places = {(_spellings(each)[choice] or "", each.prefills) for each in group}
        yield _path("models", sorted(places), sorted(each.name for each in group))


def _spellings(model: Model) -> list[str | None]:
    if not (server := server_of(model)):
        return [None, None, os.environ.get("OPENAI_BASE_URL")]
    unnamed: list[str | None] = ["OpenAI", "OpenAI", None] if server == OPENAI_URL else []
    return [*unnamed, server, f"{server}/"]


def _take_replies(model: Model, tape: Tape, earlier: Path) -> None:
    """Once. A reply's key holds its model's name, so those of other models are never met."""
    if earlier != tape.path and earlier.is_file() and not tape.get("meta", mark := f"took/{earlier.name}"):
        with Tape(earlier) as source:
            replies = (row for row in source.rows() if row[0] == "replies")
            tape.write([*replies, *_card_rows(model, source), ("meta", mark, "true")])
