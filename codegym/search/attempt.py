"""What an operator makes, wherever in a tree it ends up."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from codegym.judge import Outcome, Verdict
from codegym.models import Reply, Request
from codegym.search.bloat.program import BloatedProgram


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

    @property
    def is_root(self) -> bool:
        return not self.exchanges

    @cached_property
    def score(self) -> float:
        return pass_fraction(self.outcomes)

    @property
    def result(self) -> str:
        """The first verdict that is no pass, or else "passed", or "no code"."""
        failures = (outcome.verdict for outcome in self.outcomes if outcome.verdict is not Verdict.PASSED)
        return str(next(failures, Verdict.PASSED)) if self.outcomes else "no code"

    @property
    def cut_off(self) -> bool:
        return any(reply.cut_off for _, reply in self.exchanges)

    @cached_property
    def prompt_tokens(self) -> int:
        return sum(reply.prompt_tokens for _, reply in self.exchanges)

    @cached_property
    def completion_tokens(self) -> int:
        return sum(reply.completion_tokens for _, reply in self.exchanges)


def pass_fraction(outcomes: tuple[Outcome, ...]) -> float:
    return sum(outcome.verdict is Verdict.PASSED for outcome in outcomes) / len(outcomes) if outcomes else 0.0
