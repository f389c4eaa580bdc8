"""Keeps requests, however many are in flight, within a cap on tokens or dollars."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from codegym.models.meter import Bill, Call, Meter
from codegym.models.protocol import ModelError

FEWEST_TOKENS = 16

Rates = tuple[float, float]
"""For one token of a prompt, and for one that is written."""


class CapReachedError(ModelError):
    """What is left under a cap does not pay for the reply. It is worded late, as other calls still end."""

    def __str__(self) -> str:
        return str(self.args[0]())

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (partial(str, str(self)),)


class Allowance(ABC):
    """A call sets aside the most that it can use, and waits while others hold what it needs.

    If it still does not fit once it is alone, it gets fewer samples, then a lower token cap, or is not made.
    A reply that ends within the lower cap is the one that the full cap would have given. One that runs into
    it is not, so it is never returned.
    """

    flag: str

    def __init__(self, cap: float, meters: Sequence[Meter]) -> None:
        self._cap, self._meters = cap, meters
        self._held: list[float] = []
        self._maybe_lost = 0.0
        self._changed = threading.Condition()

    @contextmanager
    def admitting(self, meter: Meter, call: Call) -> Iterator[None]:
        asked = call.max_tokens
        with self._changed:
            while (held := self._fitted(meter, call)) is None:
                self._changed.wait()
            self._held.append(held)
        is_lowered = call.max_tokens < asked
        try:
            yield
        finally:
            with self._changed:
                self._held.remove(held)
                self._maybe_lost += held * call.is_lost
                self._changed.notify_all()
        if is_lowered and call.cut_off:
            raise self._reached()

    @abstractmethod
    def _amount(self, bill: Bill) -> float: ...

    @abstractmethod
    def _rates(self, meter: Meter) -> Rates: ...

    @abstractmethod
    def _worded(self, amount: float) -> str: ...

    @property
    def _spent(self) -> float:
        return sum(self._amount(meter.bill) for meter in self._meters)

    def _fitted(self, meter: Meter, call: Call) -> float | None:
        """What to set aside for the call, which may be made smaller. None if it must wait."""
        # A call that has just been billed still holds its share, so this errs on the safe side.
        left, is_alone = self._cap - self._spent - self._maybe_lost - sum(self._held), not any(self._held)
        if not meter.tariff and meter.needs_price and not self._cap:  # not even the price may be asked
            raise self._reached()
        reading, writing = self._rates(meter)
        prompt = reading * (call.prompt_tokens + meter.added_tokens)
        if not (each := prompt + writing * call.max_tokens):
            return 0.0
        if each <= left:
            call.n = min(call.n, int(left / each))
            return call.n * each
        if not is_alone:
            return None
        room = int((left - prompt) / writing) if writing else 0
        if room < max(FEWEST_TOKENS, meter.bill.completion_tokens / max(meter.bill.samples, 1)):
            raise self._reached(needed=each)  # it would most likely be cut off, and paid for in vain
        call.n, call.max_tokens = 1, room
        return left

    def _reached(self, needed: float = 0) -> CapReachedError:
        return CapReachedError(partial(self._excuse, needed))

    def _excuse(self, needed: float) -> str:
        spent = f"It has spent {self._worded(self._spent)}"
        if self._maybe_lost:
            spent += f", and requests that timed out may be billed up to {self._worded(self._maybe_lost)}"
        if needed and not any(meter.bill.samples for meter in self._meters):
            advice = f"One reply may take {self._worded(needed)}, so raise the cap."
        else:
            advice = "Run the same command to go on from here."
        return f"The run has reached {self.flag} {self._cap:.10g}. {spent}. {advice}"


class Tokens(Allowance):
    flag = "--max-total-tokens"

    def _amount(self, bill: Bill) -> float:
        return bill.prompt_tokens + bill.completion_tokens

    def _rates(self, meter: Meter) -> Rates:
        return 1, 1

    def _worded(self, amount: float) -> str:
        return f"{amount:,.0f} tokens"


class Dollars(Allowance):
    flag = "--max-cost"

    def _amount(self, bill: Bill) -> float:
        return bill.dollars

    def _rates(self, meter: Meter) -> Rates:
        """Only the tiny request that asks the price has no tariff."""
        prompt, completion = meter.tariff.price if meter.tariff else (0, 0)
        return prompt * meter.markup / 1e6, completion * meter.markup / 1e6

    def _worded(self, amount: float) -> str:
        return f"${amount:.4g}"
