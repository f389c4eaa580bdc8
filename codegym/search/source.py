"""Where children come from."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, Self

from codegym.problems import Problem
from codegym.search.attempt import Attempt
from codegym.search.operators import Prompt
from codegym.tape.trees import Pool


class Asking(NamedTuple):
    """A prompt, and the pool that answers it."""

    prompt: Prompt
    pool: Pool


class Opening(NamedTuple):
    """A move that applies to a node."""

    pool: str
    """Its name. Moves that share a pool share their tries."""
    tries: int
    imported: int
    """How many nodes from elsewhere lead the pool."""
    asking: Asking | None
    """For the rest."""
    shuffled: int = 0
    """How many of the imported ones come in any order. Whether a log has more may depend on their scores."""

    @property
    def size(self) -> int:
        """How many of the pool's nodes an episode may meet."""
        return max(self.tries, self.shuffled)


@dataclass(eq=False, slots=True)
class Child:
    """A node's contents, which are the same in every episode that reaches it. Agents never get one."""

    id: str
    """On the tape."""
    attempt: Attempt
    score: float
    """On the held-out tests, or on all if none is held out."""
    depth: int
    operator: str
    model: str
    move: int
    openings: dict[int, Opening] = field(default_factory=dict)
    """By the move's number."""
    made: dict[tuple[int, int], "Child"] = field(default_factory=dict)
    """By move and index, the children that are worth remembering."""
    features: Any = None
    """For the observer to keep what it has worked out."""

    def with_probes(self) -> Self:
        """Runs them now, if they are not on the tape."""
        _ = self.attempt.probed
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        own = self.id, self.attempt, self.score, self.depth, self.operator, self.model, self.move
        return Child, (*own, self.openings)


class Source(Protocol):
    """The children of one problem."""

    @property
    def problem(self) -> Problem:
        """With its visible tests only, and no solution."""

    @property
    def holds_out(self) -> bool: ...

    @property
    def visible_tests(self) -> int:
        """An outcome counts as one."""

    @property
    def root(self) -> Child: ...

    def child(self, parent: Child, move: int, stream: int, index: int) -> Child:
        """Node number `index` of the move's pool."""
