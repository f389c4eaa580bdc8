"""One model's replies to requests, each paid for once."""

import json
import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, Self

from codegym.models import Model, ModelError, PromptTooLongError, Reply, Request
from codegym.models.allowance import CapReachedError
from codegym.models.completions import CAPS
from codegym.models.meter import Meter
from codegym.models.prices import LISTED
from codegym.models.symptoms import MORE_ROOM, is_all_reasoning, is_unfinished
from codegym.tape.cards import ModelCard, card_named, cards_on, check_same_model
from codegym.tape.claims import among_threads
from codegym.tape.keys import digest
from codegym.tape.store import Tape, TapeError
from codegym.threads import request_slot

# What a server may refuse of a request's sampling. A reply is kept under the request that was really sent.
REFUSALS = (), ("temperature",), ("top_p",), ("temperature", "top_p")

FIRST_REPLIES = 4
RECENT_KEYS = 1024

Pools = dict[tuple[str, ...], str]
"""By what was refused, how the keys of one request's replies begin."""


class TapeMissError(TapeError):
    """The tape lacks a reply, and no model is attached to give it."""


class Replies:
    """Threads and processes that miss the same reply pay for it once.

    The tape remembers the `settings` of whoever writes its first reply.
    """

    def __init__(
        self, tape: Tape, card: ModelCard, model: Model | None = None, settings: Mapping[str, Any] = {}
    ) -> None:
        self.tape, self.card, self.model, self.settings = tape, card, model, dict(settings)
        self.new_count = 0
        # The card keeps the list price of its first day for rewards. The bill is at today's.
        is_listed = not card.price or card.price_source.startswith(LISTED)
        self.meter = Meter((is_listed and getattr(model, "tariff", None)) or card.tariff)
        self._unfinished: dict[int, set[str]] = {}
        """By token cap, the replies that ran into it."""
        self._roomy_caps: set[int] = set()
        self._failure: ModelError | None = None
        self._is_writable = self._is_labelled = self._is_remembered = False
        self._guard = threading.Lock()
        self._key = lru_cache(RECENT_KEYS)(partial(_key, card))
        self.home = tape
        """Where its replies are paid for and looked up. If that is another tape, `tape` gets copies."""
        if model and tape.is_export:
            raise TapeError(
                f"{tape} is an export, which takes no new replies. Use `codegym tape import` first."
            )
        if model:
            self._check_label()

    def key(self, request: Request, after: str = "", refused: tuple[str, ...] = ()) -> str:
        """Names a pool of replies. `after` sets apart equal requests that must not share one."""
        return self._key(request, after, refused)

    def key_of(self, reply: Reply, request: Request, stream: int, index: int, after: str = "") -> str:
        return f"{self.key(request, after, _refusal(reply))}/{stream}/{index}"

    def draw(self, request: Request, stream: int, indices: Sequence[int], after: str = "") -> list[Reply]:
        pools = self._pools(request, stream, after)
        earlier_failure = self._failure
        with among_threads(self.tape.path or id(self.tape), (f"{pools[()]}/{index}" for index in indices)):
            # Once it is recording, most draws miss, and one look under the claim will do.
            rows = {} if self.new_count else self._recorded(pools, indices)
            if missing := [index for index in indices if index not in rows]:
                self._check_can_record()
                with self.home.claimed(f"{pools[()]}/{index}" for index in missing):
                    rows |= self._recorded(pools, missing)
                    while missing := [index for index in indices if index not in rows]:
                        with request_slot():
                            replies = self._ask(request, len(missing), earlier_failure)
                        rows |= self._record(dict(zip(missing, replies, strict=False)), pools)
        with self.tape.reading():
            drawn = {f"{pools[()]}/{index}": reply_from(rows[index]) for index in indices}
        if self.model and not request.prefill and request.max_tokens not in self._roomy_caps:
            self._check_cap(request.max_tokens, drawn)
        return [drawn[f"{pools[()]}/{index}"] for index in indices]

    def remember(self) -> None:
        """Makes its settings and its card the tape's, in place of earlier ones."""
        if not self._is_remembered:
            self.tape.replace("meta", "settings", self.settings)
            self.tape.replace("meta", *self.card.row)
            self._is_remembered = True

    def miss(self) -> TapeMissError:
        return TapeMissError(
            f"The tape {self.tape} lacks a reply that this run needs. Give a model ({self.card.name}) "
            "to record it, or keep to the problems, shape and settings in `codegym tape info`."
        )

    def __deepcopy__(self, memo: object) -> Self:
        return self  # a forked env draws from the same pools

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.tape, self.card, self.model, self.settings), {"home": self.home}

    def _pools(self, request: Request, stream: int, after: str) -> Pools:
        return {refused: f"{self.key(request, after, refused)}/{stream}" for refused in REFUSALS}

    def _recorded(self, pools: Pools, indices: Sequence[int]) -> dict[int, Any]:
        keys = {f"{pool}/{index}": index for pool in reversed(pools.values()) for index in indices}
        rows = self._copied(self.home.get_many("replies", list(keys)))
        return {index: rows[key] for key, index in keys.items() if key in rows}

    def _check_can_record(self) -> None:
        if self.model is None:
            raise self.miss()
        if not self._is_writable:
            self.home.check_writable()
            self._is_writable = True

    def _ask(self, request: Request, count: int, earlier_failure: ModelError | None) -> Sequence[Reply]:
        assert self.model is not None
        if self._failure is not earlier_failure:  # or each that waited sits out the outage
            raise ModelError(str(self._failure))
        try:
            replies = self.meter.sample(self.model, request, count)
        except ModelError as error:
            if not isinstance(error, PromptTooLongError | CapReachedError):
                self._failure = error
            raise
        with self._guard:
            self.new_count += len(replies)
        return [replace(reply, seconds=round(self.meter.seconds, 3)) for reply in replies]

    def _check_cap(self, cap: int, replies: Mapping[str, Reply]) -> None:
        """Stops at a cap that nothing has fitted. The tape knows, as a resumed run has the hardest left."""
        is_plan = cap != (self.settings.get("max_tokens", cap) or self.card.max_tokens)
        spoiled = is_all_reasoning if is_plan else is_unfinished  # half a plan is still a plan
        mark = f"fits/{self.card.identity}/{cap}"
        if not all(map(spoiled, replies.values())) or self.tape.get("meta", mark):
            self._roomy_caps.add(cap)
            self.tape.add_later("meta", mark, True)
            return
        (unfinished := self._unfinished.setdefault(cap, set())).update(replies)
        if len(unfinished) >= FIRST_REPLIES:
            advice = MORE_ROOM.replace("--max-tokens", "--max-thought-tokens") if is_plan else MORE_ROOM
            if field := next((name for name in CAPS if self.card.fields.get(name)), None):
                cap, advice = self.card.fields[field], MORE_ROOM.replace("--max-tokens", f"the field {field}")
            raise ModelError(
                f"The first {FIRST_REPLIES} replies of {self.card.label} all ran into the cap of {cap} "
                f"tokens before they had answered. {advice}"
            )

    def _record(self, replies: Mapping[int, Reply], pools: Pools) -> dict[int, Any]:
        self._label()
        keys = {index: f"{pools[_refusal(reply)]}/{index}" for index, reply in replies.items()}
        rows = {key: self.home.add("replies", key, row_of(replies[index])) for index, key in keys.items()}
        return dict(zip(keys, self._copied(rows).values(), strict=True))

    def _copied(self, rows: dict[str, Any]) -> dict[str, Any]:
        if rows and self.home is not self.tape:
            if self.model:
                self._label()
            held = self.tape.get_many("replies", list(rows))
            if lacking := [key for key in rows if key not in held]:
                self.tape.write(("replies", key, json.dumps(rows[key])) for key in lacking)
        return rows

    def _label(self) -> None:
        if not self._is_labelled:  # only with a reply, so that a mistyped model name leaves no trace
            self._check_label()
            self.tape.replace("meta", *self.card.row)
            self.tape.add("meta", "settings", self.settings)
            self._is_labelled = True

    def unpaid(self) -> "Replies":
        """The same replies, with a miss where these would ask the model."""
        replies = Replies(self.tape, self.card)
        replies.home = self.home
        return replies

    def _check_label(self) -> None:
        recorded = card_named(self.card.label, cards_on(self.tape))
        if recorded and recorded.label == self.card.label:
            check_same_model(self.tape, recorded, self.card)


def _key(card: ModelCard, request: Request, after: str, refused: tuple[str, ...]) -> str:
    # These are hashed only where they are set, so that the keys of older replies stay.
    later = {
        "top_p": None if "top_p" in refused else request.top_p,
        "fields": card.fields,
        "refused": refused,
    }
    given = {name: value for name, value in later.items() if value}
    return digest(
        card.name,
        card.prefills,
        request.messages,
        request.prefill,
        request.stop,
        None if "temperature" in refused else float(request.temperature),
        request.max_tokens,
        after,
        *([given] if given else []),
    )


def _refusal(reply: Reply) -> tuple[str, ...]:
    return tuple(name for name in REFUSALS[-1] if name in reply.refused)


_UNSAID = {"refused": (), "reasoned": False, "filtered": False, "cached_tokens": 0}


def row_of(reply: Reply) -> dict[str, Any]:
    return {
        name: value for name, value in vars(reply).items() if value is not None and _UNSAID.get(name) != value
    }


def reply_from(row: dict[str, Any]) -> Reply:
    reply = Reply(**row)
    if not (type(reply.text), type(reply.prompt_tokens), type(reply.completion_tokens)) == (str, int, int):
        raise ValueError("a reply lacks its text or its tokens")
    return reply
