"""Stops a run once it has paid enough."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial

from codegym.env import CodeGymV1Env
from codegym.models import ModelError
from codegym.models.allowance import Dollars, Tokens
from codegym.models.meter import GIVE_PRICES
from codegym.models.prices import Price, Tariff
from codegym.tape import Replies


@dataclass(frozen=True, kw_only=True)
class Caps:
    """Replayed replies are free. A request is sent only once the most that it can use is set aside."""

    max_total_tokens: int | None = None
    """Use at most this many new tokens. The same command then goes on, and may use as many again."""
    max_cost: float | None = None
    """The same for the dollars that are billed."""
    prompt_price: float | None = None
    """What a million prompt tokens are billed, in place of the model's own price. Rewards keep that."""
    completion_price: float | None = None
    """The same for completion tokens."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None and not 0 <= value < math.inf:
                raise ModelError(f"--{name.replace('_', '-')} is {value}; it must be at least 0.")

    def limit(self, *envs: CodeGymV1Env) -> None:
        """Caps what these envs spend together from now on."""
        self.enforce([replies for env in envs for replies in env.setup.sources.replies.values()])

    def enforce(self, every: Collection[Replies]) -> None:
        """From now on, what they spend together stays within the caps."""
        live = [each for each in every if each.model]
        for each in live:
            each.meter.tariff = self._tariff(each)
            each.meter.needs_price = self.max_cost is not None
        meters = [each.meter for each in live]
        caps = (Tokens, self.max_total_tokens), (Dollars, self.max_cost)
        allowances = [unit(cap, meters) for unit, cap in caps if cap is not None]
        for meter in meters:
            meter.gates = [partial(allowance.admitting, meter) for allowance in allowances]

    def _tariff(self, replies: Replies) -> Tariff | None:
        own, given = replies.meter.tariff, (self.prompt_price, self.completion_price)
        prompt, completion = (
            listed if rate is None else rate
            for rate, listed in zip(given, own.price if own else given, strict=True)
        )
        if prompt is not None and completion is not None:
            cached = own.cached_prompt if own and self.prompt_price is None else None
            return Tariff(Price(prompt, completion), cached)
        may_say = hasattr(replies.model, "sample_on")  # a server, of what it bills
        if given != (None, None) or (self.max_cost is not None and not may_say):
            raise ModelError(f"There is no price for {replies.card.label}. {GIVE_PRICES}")
        return None
