"""Stops a run once it has paid enough."""

import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass

from codegym.models.protocol import Model, ModelError, Reply, Request


@dataclass(frozen=True, kw_only=True)
class Caps:
    """Replayed replies are free, and requests in flight still finish."""

    max_total_tokens: int | None = None
    """Stop after this many new tokens. The same command then goes on, and may spend as many again."""
    max_cost: float | None = None
    """The same for money, at the two prices."""
    prompt_price: float | None = None
    """Of a million prompt tokens."""
    completion_price: float | None = None
    """Of a million completion tokens."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None and not 0 <= value < math.inf:
                raise ModelError(f"--{name.replace('_', '-')} is {value}; it must be at least 0.")
        if self.max_cost is not None and None in (self.prompt_price, self.completion_price):
            raise ModelError("--max-cost needs --prompt-price and --completion-price, per million tokens.")


class MeteredModel:
    def __init__(self, model: Model, caps: Caps) -> None:
        self.name, self.prefills = model.name, model.prefills
        self.concurrency = getattr(model, "concurrency", None)
        self._model, self._caps = model, caps
        self._tokens, self._cost = 0, 0.0
        self._lock = threading.Lock()

    def sample(self, request: Request, n: int) -> Sequence[Reply]:
        caps = self._caps
        for flag, cap, spent in (
            ("--max-total-tokens", caps.max_total_tokens, self._tokens),
            ("--max-cost", caps.max_cost, self._cost),
        ):
            if cap is not None and spent >= cap:
                raise ModelError(
                    f"The run has reached {flag} {cap}. Run the same command to go on from here."
                )
        replies = self._model.sample(request, n)
        read, written = sum(r.prompt_tokens for r in replies), sum(r.completion_tokens for r in replies)
        with self._lock:
            self._tokens += read + written
            self._cost += (read * (caps.prompt_price or 0) + written * (caps.completion_price or 0)) / 1e6
        return replies
