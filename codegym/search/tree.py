"""The search tree, with the back-propagation of Yu, Zhang and Zhou."""

import msgspec

from codegym.judge import Outcome
from codegym.search.attempt import Attempt
from codegym.search.source import Child

ROOT = 0


class Node(msgspec.Struct, frozen=True):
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


class Tree:
    """Columns indexed by the order of creation. Those of numbers are allotted for the whole budget."""

    def __init__(self, root: Child, rows: int) -> None:
        self.parents = [-1] * rows
        self.values = [0.0] * rows
        self.visits = [0] * rows
        self.children: list[tuple[int, ...]] = [()] * rows
        self.contents = [root]
        self._nodes: list[Node] = []

    def add(self, parent: int, child: Child) -> int:
        index, parents, values, visits = len(self.contents), self.parents, self.values, self.visits
        self.contents.append(child)
        self.children[parent] += (index,)
        score = child.attempt.score
        parents[index], values[index], visits[index] = parent, score, 1
        while parent >= ROOT:
            if score > values[parent]:
                values[parent] = score
            visits[parent] += 1
            parent = parents[parent]
        return index

    @property
    def nodes(self) -> list[Node]:
        """A view of each row, made when it is first asked for: a policy that reads arrays never does."""
        for index in range(len(self._nodes), len(self.contents)):
            child = self.contents[index]
            self._nodes.append(
                Node(index, self.parents[index], child.depth, child.operator, child.attempt, child.model)
            )
        return self._nodes
