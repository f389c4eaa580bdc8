"""What an agent sees, and what it answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from codegym.judge import Outcome
from codegym.models.prices import Price
from codegym.problems import Problem
from codegym.search.attempt import Attempt
from codegym.search.cost import Cost

ROOT = 0


class Action(NamedTuple):
    node: int
    operator: str
    """A move, such as "repair@gpt-4o", or "submit". A bare "repair" is on the first model."""


STOP = Action(ROOT, "stop")
"""Submits by the env's rule."""
SUBMIT = "submit"


@dataclass(frozen=True, slots=True)
class Node:
    index: int
    """Its place in the order of creation. Node 0 is the empty root."""
    parent: int
    """-1 for the root."""
    depth: int
    operator: str
    """The one that made it; empty for the root."""
    attempt: Attempt
    model: str = ""
    """The one that wrote it."""

    @property
    def program(self) -> str:
        return self.attempt.draft.program

    @property
    def outcomes(self) -> tuple[Outcome, ...]:
        """One for each visible test; none if there is no program."""
        return self.attempt.outcomes

    @property
    def score(self) -> float:
        """The share of visible tests that its program passes."""
        return self.attempt.score


class State(Protocol):
    """A read-only view of the running episode. Nothing in it depends on held-out tests."""

    @property
    def problem(self) -> Problem:
        """With its visible tests only, and no solution."""

    @property
    def nodes(self) -> Sequence[Node]: ...

    @property
    def operators(self) -> tuple[str, ...]: ...

    @property
    def models(self) -> tuple[str, ...]: ...

    @property
    def prices(self) -> Mapping[str, Price | None]:
        """By model, in dollars per million tokens."""

    @property
    def observation(self) -> dict[str, NDArray[np.float32]]:
        """The same tree as numbers, as `step` returns it."""

    @property
    def features(self) -> Mapping[str, tuple[str, ...]]:
        """For each part of the observation, the names of its columns."""

    @property
    def budget_left(self) -> int: ...

    @property
    def tokens(self) -> int:
        """Spent so far, on prompts and completions."""

    @property
    def dollars(self) -> float:
        """Spent so far."""

    @property
    def holds_out(self) -> bool:
        """Whether there are tests beyond the visible ones."""

    @property
    def may_submit(self) -> bool:
        """Whether `STOP` would end the episode."""

    @property
    def legal_actions(self) -> list[Action]:
        """Empty once the episode is over, and never before."""

    def price_of(self, cost: Cost) -> float:
        """What so many samples, tokens and dollars take from the reward."""

    def allows(self, node: int, operator: str) -> bool: ...

    def children(self, node: int) -> Sequence[int]: ...

    def value(self, node: int) -> float:
        """The best score in the node's subtree."""

    def visits(self, node: int) -> int:
        """How many rollouts the node's subtree holds, its own included."""

    def agreement(self, node: int, other: int) -> float:
        """The share of probes on which their programs give the same output."""

    def agreeing(self, node: int) -> Sequence[int]:
        """The other nodes that agree with it in full."""

    def pinned(self, model: str) -> "PinnedState":
        """The same episode with one model, whose moves are bare operators."""


class PinnedState(State, Protocol):
    @property
    def has_move(self) -> bool: ...

    def meaning(self, action: Action) -> Action:
        """The action to give the env."""


class Agent(Protocol):
    """Chooses actions, and never calls the model or the judge.

    One that has `submits = True` ends its episodes itself. For any other, the env's rule submits as soon as
    the visible tests pass or no move is left.
    """

    def reset(self, rng: np.random.Generator) -> None:
        """Forgets the last episode. All of the agent's randomness must come from `rng`."""

    def act(self, state: State) -> Action:
        """Called only while the episode runs. An action that is not legal wastes a unit of budget."""
