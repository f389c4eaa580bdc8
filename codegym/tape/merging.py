"""Adds one tape to another."""

import json
import logging
from collections.abc import Iterable
from dataclasses import replace

from codegym.tape.cards import ModelCard, card_rows, cards_on, check_same_model
from codegym.tape.filling import shapes_of
from codegym.tape.imports import grown_in
from codegym.tape.keys import IMPORTED
from codegym.tape.store import PROBLEM_FILE, Row, Tape, TapeError
from codegym.tape.trees import every_tree

log = logging.getLogger(__name__)


def merge(tape: Tape, source: Tape) -> None:
    """Adds what `tape` lacks, all or nothing. Where the two drew different replies, it keeps its own."""
    is_new = not tape.count("replies")
    own = ("model/",) if is_new else ("model/", "problems", PROBLEM_FILE)
    rows = [row for row in source.rows() if not (row[0] == "meta" and row[1].startswith(own))]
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
    cards = card_rows(_cards(tape, source, rows))
    tape.write(rows, replaced=cards + [("meta", "id", json.dumps(source.id))] * is_new)


def _cards(tape: Tape, source: Tape, rows: list[Row]) -> Iterable[ModelCard]:
    cards, shared = {card.label: card for card in cards_on(tape)}, []
    for card in cards_on(source):
        ours = cards.get(card.label)
        if not ours:
            cards[card.label] = replace(card, place=len(cards))
            continue
        check_same_model(tape, ours, card)
        if card.shape and ours.shape not in ("", card.shape):
            raise TapeError(
                f"{card.label} has the shape {card.shape} on {source}, and {ours.shape} on {tape}. "
                "Import the files of samples into one tape instead."
            )
        shared += [card.label] * bool(ours.imported or card.imported)
        cards[card.label] = replace(
            (ours if ours.prompted else card).priced(ours.tariff or card.tariff),
            place=ours.place,
            shape=ours.shape or card.shape,
            holds_out=ours.holds_out or card.holds_out,
        )
    if shared:  # each tape may have samples that the other lacks
        (both := Tape()).write(row for row in tape.rows() + rows if row[0] == "trees")
        fillings = shapes_of(grown_in(every_tree(both)), list(cards))
        for label in shared:
            cards[label] = replace(
                cards[label], imported=fillings[label].nodes, largest=fillings[label].largest
            )
    return cards.values()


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
