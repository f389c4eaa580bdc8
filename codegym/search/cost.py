"""What is spent, and what is left. The fields are numbers for one episode, or arrays for many."""

from typing import Any, NamedTuple


class Cost(NamedTuple):
    samples: Any = 0
    prompt_tokens: Any = 0
    completion_tokens: Any = 0
    dollars: Any = 0.0

    @property
    def tokens(self) -> Any:
        return self.prompt_tokens + self.completion_tokens

    def __add__(self, other: tuple[Any, ...]) -> "Cost":
        return Cost(self[0] + other[0], self[1] + other[1], self[2] + other[2], self[3] + other[3])


class Budget(NamedTuple):
    units: Any
    """Samples or rollouts."""
    tokens: Any
    """Infinite without a cap. The step that reaches the cap is paid in full, so it may fall below 0."""

    def affords(self, units: Any) -> Any:
        return (units <= self.units) & (self.tokens > 0)

    def after(self, units: Any, tokens: Any = 0) -> "Budget":
        return Budget(self.units - units, self.tokens - tokens)
