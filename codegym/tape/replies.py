"""One model's replies to requests, each paid for once."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

from codegym.models import Model, ModelError, PromptTooLongError, Reply, Request
from codegym.tape.cards import ModelCard, card_named, cards_on, check_same_model
from codegym.tape.claims import among_threads
from codegym.tape.keys import digest
from codegym.tape.store import Tape, TapeError
from codegym.threads import request_slot

# What a server may refuse of a request's sampling. A reply is kept under the request that was really sent.
REFUSALS = (), ("temperature",), ("top_p",), ("temperature", "top_p")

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
        self.new_count = self.new_prompt_tokens = self.new_completion_tokens = 0
        self.before_paying: Callable[[], None] | None = None
        self._failure: ModelError | None = None
        self._is_writable = self._is_labelled = self._is_remembered = False
        self._guard = threading.Lock()
        if model and tape.is_export:
            raise TapeError(
                f"{tape} is an export, which takes no new replies. Use `codegym tape import` first."
            )
        if model:
            self._check_label()

    def key(self, request: Request, after: str = "", refused: tuple[str, ...] = ()) -> str:
        """Names a pool of replies. `after` sets apart equal requests that must not share one."""
        # These are hashed only where they are set, so that the keys of older replies stay.
        later = {
            "top_p": None if "top_p" in refused else request.top_p,
            "fields": self.card.fields,
            "refused": refused,
        }
        given = {name: value for name, value in later.items() if value}
        return digest(
            self.card.name,
            self.card.prefills,
            request.messages,
            request.prefill,
            request.stop,
            None if "temperature" in refused else float(request.temperature),
            request.max_tokens,
            after,
            *([given] if given else []),
        )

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
                with self.tape.claimed(f"{pools[()]}/{index}" for index in missing):
                    rows |= self._recorded(pools, missing)
                    while missing := [index for index in indices if index not in rows]:
                        with request_slot():
                            replies = self._ask(request, len(missing), earlier_failure)
                        rows |= self._record(dict(zip(missing, replies, strict=False)), pools)
        with self.tape.reading():
            return [reply_from(rows[index]) for index in indices]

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

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        return type(self), (self.tape, self.card, self.model, self.settings)

    def _pools(self, request: Request, stream: int, after: str) -> Pools:
        return {refused: f"{self.key(request, after, refused)}/{stream}" for refused in REFUSALS}

    def _recorded(self, pools: Pools, indices: Sequence[int]) -> dict[int, Any]:
        keys = {f"{pool}/{index}": index for pool in reversed(pools.values()) for index in indices}
        rows = self.tape.get_many("replies", list(keys))
        return {index: rows[key] for key, index in keys.items() if key in rows}

    def _check_can_record(self) -> None:
        if self.model is None:
            raise self.miss()
        if not self._is_writable:
            self.tape.check_writable()
            self._is_writable = True

    def _ask(self, request: Request, count: int, earlier_failure: ModelError | None) -> Sequence[Reply]:
        assert self.model is not None
        if self._failure is not earlier_failure:  # or each that waited sits out the outage
            raise ModelError(str(self._failure))
        if self.before_paying:
            self.before_paying()
        started = time.monotonic()
        try:
            replies = self.model.sample(request, count)
        except ModelError as error:
            if not isinstance(error, PromptTooLongError):
                self._failure = error
            raise
        if not isinstance(replies, Sequence) or not replies or not all(isinstance(r, Reply) for r in replies):
            raise ModelError(f"`sample` of {self.card.name} must return a list of one or more `Reply`.")
        seconds = round(time.monotonic() - started, 3)
        replies = [replace(reply, seconds=seconds) for reply in replies[:count]]
        with self._guard:
            self.new_count += len(replies)
            self.new_prompt_tokens += sum(reply.prompt_tokens for reply in replies)
            self.new_completion_tokens += sum(reply.completion_tokens for reply in replies)
        return replies

    def _record(self, replies: Mapping[int, Reply], pools: Pools) -> dict[int, Any]:
        if not self._is_labelled:  # only now, so that a mistyped model name leaves no trace
            self._check_label()
            self.tape.replace("meta", *self.card.row)
            self.tape.add("meta", "settings", self.settings)
            self._is_labelled = True
        return {
            index: self.tape.add("replies", f"{pools[_refusal(reply)]}/{index}", row_of(reply))
            for index, reply in replies.items()
        }

    def _check_label(self) -> None:
        recorded = card_named(self.card.label, cards_on(self.tape))
        if recorded and recorded.label == self.card.label:
            check_same_model(self.tape, recorded, self.card)


def _refusal(reply: Reply) -> tuple[str, ...]:
    return tuple(name for name in REFUSALS[-1] if name in reply.refused)


def row_of(reply: Reply) -> dict[str, Any]:
    return {name: value for name, value in vars(reply).items() if value not in ((), None)}


def reply_from(row: dict[str, Any]) -> Reply:
    reply = Reply(**row)
    if not (type(reply.text), type(reply.prompt_tokens), type(reply.completion_tokens)) == (str, int, int):
        raise ValueError("a reply lacks its text or its tokens")
    return reply
