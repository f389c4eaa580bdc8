"""Samples that were drawn elsewhere. A tape keeps them by model and problem, as it has no prompt for them."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain, count
from typing import Any, NamedTuple

from codegym.models import Reply
from codegym.models.completions import CHARACTERS_PER_TOKEN
from codegym.models.prices import Price
from codegym.problems import Problem
from codegym.problems.samples import Sample
from codegym.tape.cards import ModelCard, card_named, cards_on, label_for
from codegym.tape.replies import reply_from, row_of
from codegym.tape.store import Row, Tape, TapeError
from codegym.text import shortened

KEY_PREFIX = "imported/"


class ImportedSample(NamedTuple):
    reply: Reply
    is_program: bool
    """The text is a whole program, and not a reply to take one from."""


@dataclass
class Import:
    """What became of one model's samples."""

    card: ModelCard
    problems: int = 0
    added: int = 0
    cut: int = 0
    """Samples beyond the size of the pools."""
    estimated: int = 0
    left_out: list[str] = field(default_factory=list)
    """Problems with too few samples."""

    def __str__(self) -> str:
        parts = [f"{self.card.label}: {self.card.imported} samples for each of {self.problems} problems."]
        if self.cut:
            parts.append(f"{self.cut} more were cut, so that all pools have one size.")
        if self.left_out:
            parts.append(
                f"Left out, with too few: {len(self.left_out)} ({shortened(', '.join(self.left_out), 200)})."
            )
        if self.estimated:
            parts.append(f"The tokens of {self.estimated} are estimated.")
        return " ".join(parts)


def imported_sample(tape: Tape, card: ModelCard, problem: Problem, index: int) -> ImportedSample | None:
    row = tape.get("replies", _key(card, problem, index))
    with tape.reading():
        return row and ImportedSample(reply_from(row["reply"]), row["is_program"])


def import_samples(
    tape: Tape, samples: Iterable[Sample], model: str, prices: Mapping[str, Price] = {}
) -> list[Import]:
    """All or nothing. `model` is for the samples that name none."""
    cards = cards_on(tape) if tape.exists else []
    needs_prices = bool(prices) or any(card.price for card in cards)
    pools: dict[str, dict[str, list[Sample]]] = defaultdict(lambda: defaultdict(list))
    samples, firsts = list(samples), dict[str, Sample]()
    for sample in samples:
        firsts.setdefault(sample.model or model, sample)
    labels = {name: _card(name, first.place, firsts, cards).label for name, first in firsts.items()}
    for sample in samples:
        pools[labels[sample.model or model]][sample.problem.id].append(sample)

    imports, rows = [], []
    for card in cards:
        if by_problem := list(pools[card.label].values()):
            price = card.look_up(prices) or card.price
            if needs_prices and not price:
                raise TapeError(
                    f"{by_problem[0][0].place}: the model {card.name!r} has no price, and others have. "
                    "Give it one, with `prices` or --prices."
                )
            counts = Counter(map(len, by_problem))
            size = card.imported or max(counts, key=lambda each: (counts[each], -each))
            imports.append(done := Import(replace(card, price=price, imported=size)))
            for pool in by_problem:
                rows += _new_rows(tape, pool, done)
    # The tape could not be opened if its earlier models stayed without the prices that these have.
    earlier = [replace(card, price=card.look_up(prices)) for card in cards if not card.price]
    card_rows = dict(card.row for card in [*earlier, *(each.card for each in imports)])
    tape.write(rows, replaced=[("meta", key, json.dumps(value)) for key, value in card_rows.items()])
    return imports


def _card(name: str, place: str, names: Collection[str], cards: list[ModelCard]) -> ModelCard:
    """Adds it to `cards` if it is new. An import's `names` are distinct models, but for their case."""
    if not name.isprintable():
        raise TapeError(f"{place}: the model's name {name!a} has a character that cannot be printed.")
    same = [card for card in cards if card.name.casefold() == name.casefold()]
    if card := card_named(name, same or [card for card in cards if card.name not in names]):
        return card
    taken = {*map(str.casefold, names)} - {name.casefold()} | {card.label.casefold() for card in cards}
    whole = label_for(name.replace("/", "-"))
    labels = chain([label_for(name), whole], (f"{whole}-{number}" for number in count(2)))
    label = next(each for each in labels if each.casefold() not in taken)
    cards.append(card := ModelCard(label, name, prompted=False, place=len(cards)))
    return card


def _new_rows(tape: Tape, pool: list[Sample], done: Import) -> list[Row]:
    size, problem = done.card.imported, pool[0].problem
    rows: list[Row] = []
    for index, sample in enumerate(pool[:size]):
        key, value = _key(done.card, problem, index), _value(sample)
        held = tape.get("replies", key) if tape.exists else None
        if held is None:
            rows.append(("replies", key, json.dumps(value)))
        elif held | {"origin": ""} != value | {"origin": ""}:
            raise TapeError(
                f"{sample.place}: the tape holds another sample {index + 1} of {done.card.label} for "
                f"{problem.id}, from {held['origin']}. Use another model name or a new tape."
            )
    if len(pool) < size:
        done.left_out.append(problem.id)
        return []
    done.problems += 1
    done.added += len(rows)
    done.cut += len(pool) - size
    done.estimated += sum(_value(sample)["reply"]["estimated"] for sample in pool[:size])
    return rows


def _value(sample: Sample) -> dict[str, Any]:
    def counted(tokens: int | None, text: str) -> int:
        return math.ceil(len(text) / CHARACTERS_PER_TOKEN) if tokens is None else tokens

    problem = sample.problem
    reply = Reply(
        sample.program if sample.reply is None else sample.reply,
        counted(sample.prompt_tokens, problem.description + problem.starter),
        counted(sample.completion_tokens, sample.written),
        estimated=sample.estimated or None in (sample.prompt_tokens, sample.completion_tokens),
    )
    return {"reply": row_of(reply), "is_program": sample.reply is None, "origin": sample.origin}


def _key(card: ModelCard, problem: Problem, index: int) -> str:
    # Sets that number their problems share ids, and seldom entry points too.
    return f"{KEY_PREFIX}{card.label}/{problem.id}/{problem.entry_point or ''}/{index}"
