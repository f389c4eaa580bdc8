"""What an operator makes, wherever in a tree it ends up."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from codegym.judge import Outcome, Verdict
from codegym.models import Reply, Request
from codegym.search.bloat.program import BloatedProgram
from codegym.search.cost import Cost

Probed = tuple[str | None, ...]


@dataclass(frozen=True)
class Draft:
    """A program, and whatever it came from."""

    program: str = ""
    """Empty if the reply had no code."""
    thought: str = ""
    kept_lines: int = 0
    """How many lines `append` kept of the parent's program."""
    bloated: BloatedProgram | None = None


class Exchange(NamedTuple):
    request: Request
    reply: Reply


@dataclass(frozen=True, eq=False)
class Attempt:
    """A judged draft, and what it cost."""

    draft: Draft = Draft()
    outcomes: tuple[Outcome, ...] = ()
    """On the visible tests only; empty if there is no program."""
    exchanges: tuple[Exchange, ...] = ()
    dollars: float = 0.0
    _probed: Probed | Callable[[], Probed] = field(default=(), repr=False)
    outcome: float | None = None
    """The visible score of an outcome-only node, which has no program."""

    @property
    def is_root(self) -> bool:
        return not self.exchanges

    @cached_property
    def score(self) -> float:
        return pass_fraction(self.outcomes) if self.outcome is None else self.outcome

    @property
    def is_answer(self) -> bool:
        """Whether it can earn anything."""
        return bool(self.draft.program) or self.outcome is not None

    @cached_property
    def result(self) -> str:
        """The first verdict that is no pass, or else "passed". With no verdict, "untested" or "no code"."""
        failures = (outcome.verdict for outcome in self.outcomes if outcome.verdict is not Verdict.PASSED)
        if self.outcome is not None:
            return str(Verdict.PASSED if self.outcome == 1 else Verdict.WRONG)
        if self.outcomes:
            return str(next(failures, Verdict.PASSED))
        return "untested" if self.draft.program else "no code"

    @property
    def cut_off(self) -> bool:
        return any(reply.cut_off for _, reply in self.exchanges)

    @cached_property
    def prompt_tokens(self) -> int:
        return sum(reply.prompt_tokens for _, reply in self.exchanges)

    @cached_property
    def completion_tokens(self) -> int:
        return sum(reply.completion_tokens for _, reply in self.exchanges)

    @cached_property
    def cost(self) -> Cost:
        return Cost(len(self.exchanges), self.prompt_tokens, self.completion_tokens, self.dollars)

    @property
    def probed(self) -> Probed:
        """A digest of its output on each probe, or None where it failed.

        They take longer than the tests, and most searches never read them, so they run when first read.
        """
        if callable(probed := self._probed):  # cached_property would let one thread at a time judge
            vars(self)["_probed"] = probed = probed()
        return probed

    def agreement(self, other: "Attempt") -> float:
        """The share of probes on which the two give the same output. Errors agree with nothing.

        A probe that both reject is probably outside the problem's constraints, and does not count.
        """
        return _agreement(self._behaviour, other._behaviour) if self.probed and other.probed else 0.0

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_probed": self.probed}

    @cached_property
    def _behaviour(self) -> str:
        return " ".join(output or "" for output in self.probed)  # a string keeps its hash


@lru_cache(maxsize=2**16)
def _agreement(ours: str, theirs: str) -> float:
    answered = [a == b for a, b in zip(ours.split(" "), theirs.split(" "), strict=False) if a or b]
    return sum(answered) / len(answered) if answered else 0.0


def pass_fraction(outcomes: tuple[Outcome, ...]) -> float:
    return (
        [outcome.verdict for outcome in outcomes].count(Verdict.PASSED) / len(outcomes) if outcomes else 0.0
    )
