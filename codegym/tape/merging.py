"""Adds one tape to another."""

import json
import logging
from dataclasses import replace

from codegym.tape.cards import cards_on, check_same_model
from codegym.tape.imports import KEY_PREFIX
from codegym.tape.store import Row, Tape, TapeError

log = logging.getLogger(__name__)


def merge(tape: Tape, source: Tape) -> None:
    """Adds what `tape` lacks, all or nothing. Where the two drew different replies, it keeps its own."""
    rows = [row for row in source.rows() if not (row[0] == "meta" and row[1].startswith("model"))]
    differing = [
        key
        for table, key, value in rows
        if table in ("replies", "executions") and tape.get(table, key) not in (None, json.loads(value))
    ]
    if samples := [key for key in differing if key.startswith(KEY_PREFIX)]:
        raise TapeError(f"{source} and {tape} hold different samples at {samples[0]}. Use a new tape.")
    if differing:
        log.warning("%s keeps its own version of %d rows that differ in %s.", tape, len(differing), source)
        rows = list(map(_to_be_checked, rows))
    tape.write(rows, replaced=_cards(tape, source))


def _cards(tape: Tape, source: Tape) -> list[Row]:
    cards = {card.label: card for card in cards_on(tape)}
    for card in cards_on(source):
        ours = cards.setdefault(card.label, replace(card, place=len(cards)))
        check_same_model(tape, ours, card)
        if card.imported and ours.imported not in (0, card.imported):
            raise TapeError(
                f"{card.label} has {card.imported} samples a problem on {source}, and {ours.imported} on "
                f"{tape}. Use a new tape."
            )
        cards[card.label] = replace(
            ours if ours.prompted else card,
            place=ours.place,
            price=ours.price or card.price,
            imported=ours.imported or card.imported,
        )
    return [("meta", key, json.dumps(value)) for key, value in (card.row for card in cards.values())]


def _to_be_checked(row: Row) -> Row:
    """Other replies lead to other prompts, so a mark of completeness no longer vouches for anything."""
    table, key, value = row
    return (table, key, json.dumps(json.loads(value) | {"tests": None})) if table == "complete" else row
