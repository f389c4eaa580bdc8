"""Adds one tape to another."""

import json
import logging
from dataclasses import replace

from codegym.tape.cards import cards_on, check_same_model
from codegym.tape.keys import IMPORTED
from codegym.tape.store import Row, Tape, TapeError

log = logging.getLogger(__name__)


def merge(tape: Tape, source: Tape) -> None:
    """Adds what `tape` lacks, all or nothing. Where the two drew different replies, it keeps its own."""
    rows = [row for row in source.rows() if not (row[0] == "meta" and row[1].startswith("model/"))]
    differing = [
        key
        for table, key, value in rows
        if table == "replies" and (held := tape.get(table, key)) and held["text"] != json.loads(value)["text"]
    ]
    outcomes = (
        key
        for table, key, value in rows
        if table == "trees"
        and '"scores"' in value
        and (held := tape.get(table, key))
        and held.get("scores") != json.loads(value).get("scores")
    )
    if any(key.startswith(IMPORTED) for key in differing) or any(outcomes):
        raise TapeError(f"{source} and {tape} hold different samples of one model. Use a new tape.")
    if differing:
        log.warning("%s keeps its own version of %d replies that differ in %s.", tape, len(differing), source)
        rows = _without_what_follows(set(differing), rows)
    is_new = not tape.count("replies")
    tape.write(rows, replaced=_cards(tape, source) + [("meta", "id", json.dumps(source.id))] * is_new)


def _cards(tape: Tape, source: Tape) -> list[Row]:
    cards = {card.label: card for card in cards_on(tape)}
    for card in cards_on(source):
        ours = cards.setdefault(card.label, replace(card, place=len(cards)))
        check_same_model(tape, ours, card)
        if card.shape and ours.shape not in ("", card.shape):
            raise TapeError(
                f"{card.label} has the shape {card.shape} on {source}, and {ours.shape} on {tape}. "
                "Use a new tape."
            )
        imported = max(ours, card, key=lambda each: each.imported)
        cards[card.label] = replace(
            (ours if ours.prompted else card).priced(ours.tariff or card.tariff),
            place=ours.place,
            **{name: getattr(imported, name) for name in ("imported", "shape", "largest", "holds_out")},
        )
    return [("meta", key, json.dumps(value)) for key, value in (card.row for card in cards.values())]


def _without_what_follows(replies: set[str], rows: list[Row]) -> list[Row]:
    """A pool must not hang under a reply that it was not made from, and no mark vouches for the rest."""
    nodes = (json.loads(value) for table, key, value in rows if table == "trees" and "/node/" in key)
    others = {node["id"] for node in nodes if replies.intersection(node["replies"])}
    return [
        (table, key, json.dumps(json.loads(value) | {"stamps": None}) if table == "complete" else value)
        for table, key, value in rows
        if not (
            table == "trees" and "/pool/" in key and json.loads(value)["parent"].partition("@")[0] in others
        )
    ]
