"""Stops a run once it has paid enough."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial

from codegym.env import CodeGymV1Env
from codegym.models import ModelError
from codegym.models.prices import Price
from codegym.search.cost import Cost
from codegym.search.sources import paid_for
from codegym.tape import Replies


@dataclass(frozen=True, kw_only=True)
class Caps:
    """Replayed replies are free, and requests in flight still finish."""

    max_total_tokens: int | None = None
    """Stop after this many new tokens. The same command then goes on, and may spend as many again."""
    max_cost: float | None = None
    """The same for dollars."""
    prompt_price: float | None = None
    """Of a million prompt tokens, for --max-cost, in place of the model's own price."""
    completion_price: float | None = None
    """Of a million completion tokens, likewise."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None and not 0 <= value < math.inf:
                raise ModelError(f"--{name.replace('_', '-')} is {value}; it must be at least 0.")

    def limit(self, *envs: CodeGymV1Env) -> None:
        """Caps what these envs spend together from now on."""
        self.enforce([replies for env in envs for replies in env.setup.sources.replies.values()])

    def enforce(self, every: Collection[Replies]) -> None:
        """From now on, none of them asks its model once they have together reached a cap."""
        prompt, completion = self.prompt_price, self.completion_price
        price = None if prompt is None or completion is None else Price(prompt, completion)
        if self.max_cost is not None and not all(price or each.card.price for each in every if each.model):
            raise ModelError("--max-cost needs --prompt-price and --completion-price, or --prices.")
        for each in every:
            each.before_paying = partial(self._check, list(every), price)

    def _check(self, every: list[Replies], price: Price | None) -> None:
        paid = sum((paid_for(each, price) for each in every), Cost())
        for flag, cap, spent in (
            ("--max-total-tokens", self.max_total_tokens, paid.tokens),
            ("--max-cost", self.max_cost, paid.dollars),
        ):
            if cap is not None and spent >= cap:
                raise ModelError(
                    f"The run has reached {flag} {cap}. Run the same command to go on from here."
                )
