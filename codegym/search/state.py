"""What an agent sees, and what it answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from codegym.judge import Outcome
from codegym.problems import Problem
from codegym.search.attempt import Attempt

ROOT = 0


class Action(NamedTuple):
    node: int
    operator: str


STOP = Action(ROOT, "stop")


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
    def observation(self) -> dict[str, NDArray[np.float32]]:
        """The same tree as numbers, as `step` returns it."""

    @property
    def budget_left(self) -> int: ...

    @property
    def tokens(self) -> int:
        """Spent so far, on prompts and completions."""

    @property
    def legal_actions(self) -> list[Action]:
        """Empty once the episode is over, and never before."""

    def allows(self, node: int, operator: str) -> bool: ...

    def children(self, node: int) -> Sequence[int]: ...

    def value(self, node: int) -> float:
        """The best score in the node's subtree."""

    def visits(self, node: int) -> int:
        """How many rollouts the node's subtree holds, its own included."""


class Agent(Protocol):
    """Chooses actions, and never calls the model or the judge."""

    def reset(self, rng: np.random.Generator) -> None:
        """Forgets the last episode. All of the agent's randomness must come from `rng`."""

    def act(self, state: State) -> Action:
        """Called only while the episode runs. An action that is not legal wastes a unit of budget."""
