"""Counts what a model's requests are billed, whether or not they give a reply."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

from codegym.models.prices import Price, Tariff
from codegym.models.protocol import LONGEST_REPLY, Model, ModelError, Reply, Request
from codegym.threads import pause

GIVE_PRICES = "--max-cost needs --prompt-price and --completion-price, or --prices."
TEMPLATE_TOKENS = 24
"""More than a chat template puts around a message."""


class Usage(NamedTuple):
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int = 0
    dollars: float | None = None
    """The server's own figure."""


@dataclass
class Call:
    """One request: the most that it may use, which a gate may lower, and then what it did use."""

    prompt_tokens: int
    max_tokens: int
    n: int
    used: Usage | None = None
    cut_off: bool = False
    is_lost: bool = False
    """It ended with no word of what it used, so it may be billed in full."""


@dataclass
class Bill:
    samples: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    dollars: float = 0.0


class Meter:
    """Where the tariff is unknown or free, the first figure that the server bills gives one."""

    def __init__(self, tariff: Tariff | None = None) -> None:
        self.tariff = tariff
        self.gates: list[Callable[[Call], AbstractContextManager[None]]] = []
        """Each call is made inside these. One may hold it back, make it smaller, or refuse it."""
        self.bill = Bill()
        self.needs_price = False
        """Whether a cap on dollars depends on it."""
        self.markup = 1.0
        """The most that it has billed, as a multiple of the list price."""
        self.added_tokens = 0
        """The most that it has counted in a prompt beyond what was sent."""
        self._lock, self._latest = threading.Lock(), threading.local()
        self._pricing, self._has_asked_price = threading.Lock(), False

    @property
    def seconds(self) -> float:
        """What this thread's last call took, without its wait at the gates."""
        return float(self._latest.seconds)

    def sample(self, model: Model, request: Request, n: int) -> Sequence[Reply]:
        if hasattr(model, "sample_on"):  # it may need several requests, and brings each here
            return model.sample_on(self, request, n)  # type: ignore[no-any-return]
        texts = [*(message.content for message in request.messages), request.prefill]
        with self.running(Call(most_tokens(texts), request.max_tokens, n)) as call:
            replies = model.sample(replace(request, max_tokens=call.max_tokens), call.n)
            _check(model, replies)
            replies = replies[: call.n]
            call.used, call.cut_off = _usage_of(replies), any(reply.cut_off for reply in replies)
        return replies

    def check_price(self, label: str, tiny_request: Callable[[], object]) -> None:
        """Nothing bounds what the first request is billed, so where that matters it is not a real one."""
        with self._pricing:
            if self.needs_price and not (self.tariff or self._has_asked_price):
                tiny_request()
                self._has_asked_price, self.bill.samples = True, 0
        if self.needs_price and not self.tariff:
            raise ModelError(
                f"{label} has no known price, and its server does not say what it bills. {GIVE_PRICES}"
            )

    @contextmanager
    def running(self, call: Call) -> Iterator[Call]:
        with ExitStack() as gates:
            for gate in self.gates:
                gates.enter_context(gate(call))
            pause()  # the run may have stopped while it waited its turn
            started = time.monotonic()
            try:
                yield call
            finally:
                self._latest.seconds = time.monotonic() - started
                if call.used:
                    self._add(call, call.used)

    def _add(self, call: Call, used: Usage) -> None:
        listed = self.tariff.dollars(*used[:3]) if self.tariff else 0.0
        with self._lock:
            if used.dollars and listed:
                self.markup = max(self.markup, used.dollars / listed)
            elif used.dollars or (used.dollars == 0 and not self.tariff):
                self.tariff = _at_most(used.dollars, used)
            self.added_tokens = max(self.added_tokens, used.prompt_tokens // call.n - call.prompt_tokens)
            self.bill.samples += call.n
            self.bill.prompt_tokens += used.prompt_tokens
            self.bill.completion_tokens += used.completion_tokens
            self.bill.dollars += listed if used.dollars is None else used.dollars


def most_tokens(messages: Iterable[str]) -> int:
    """No tokenizer makes more than a token of a byte."""
    return sum(len(text.encode(errors="backslashreplace")) + TEMPLATE_TOKENS for text in messages)


def _at_most(dollars: float, used: Usage) -> Tariff:
    """The highest rates that could give this bill, since no provider asks more to read than to write."""
    tokens = used.prompt_tokens + used.completion_tokens, used.completion_tokens
    return Tariff(Price(*(1e6 * dollars / max(each, 1) for each in tokens)))


def _check(model: Model, replies: object) -> None:
    if not isinstance(replies, Sequence) or not replies or not all(isinstance(r, Reply) for r in replies):
        raise ModelError(f"`sample` of {model.name} must return a list of one or more `Reply`.")
    if any(len(reply.text) > LONGEST_REPLY for reply in replies):
        raise ModelError(
            f"A reply of {model.name} is past the limit of {LONGEST_REPLY:,} characters. "
            "See that it heeds `max_tokens`."
        )


def _usage_of(replies: Sequence[Reply]) -> Usage:
    figures = [reply.dollars for reply in replies if reply.dollars is not None]
    return Usage(
        sum(reply.prompt_tokens for reply in replies),
        sum(reply.completion_tokens for reply in replies),
        sum(reply.cached_tokens for reply in replies),
        sum(figures) if len(figures) == len(replies) else None,
    )
