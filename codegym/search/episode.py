"""One search on one problem: which actions are legal, what they cost, and when it ends."""

import hashlib
from collections import defaultdict
from typing import Literal

import numpy as np

from codegym.search.shape import Shape
from codegym.search.state import ROOT, STOP, Action, Node
from codegym.search.tree import Tree
from codegym.search.workbench import Workbench

Ending = Literal["", "solved", "stopped", "budget", "tokens", "no action"]


class Episode:
    """With a `shuffle` seed, each pool is drawn in a random order. That needs a complete tape."""

    def __init__(
        self, workbench: Workbench, shape: Shape | None, stream: int, shuffle: int | None = None
    ) -> None:
        self.workbench, self.settings = workbench, workbench.settings
        self.tree = Tree(workbench.root)
        self.budget_left = self.settings.budget
        self.samples = self.prompt_tokens = self.completion_tokens = 0
        self.ending: Ending = ""

        self._shape, self._stream, self._shuffle = shape, stream, shuffle
        self._columns = {operator.name: column for column, operator in enumerate(workbench.operators)}
        in_samples = self.settings.budget_unit == "samples"
        self._costs = [operator.cost(self.settings) if in_samples else 1 for operator in workbench.operators]
        self._drawn: defaultdict[str, set[int]] = defaultdict(set)
        self._sharers: defaultdict[str, list[tuple[int, str]]] = defaultdict(list)
        self.mask = np.zeros((self.settings.budget + 1, len(self._costs)), dtype=bool)
        """By node and operator, true where the action is legal."""
        self._open(self.tree.nodes[ROOT])
        self._settle()

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    def allows(self, node: int, operator: str) -> bool:
        if (node, operator) == STOP:
            return self.settings.priced and not self.ending
        column = self._columns.get(operator)
        return column is not None and 0 <= node < len(self.mask) and bool(self.mask[node, column])

    def apply(self, action: Action) -> Node | None:
        """Returns the new node, if there is one. If the model or the judge fails, nothing is spent."""
        child = None
        if not self.allows(*action):
            self.budget_left -= 1
        elif action == STOP:
            self.ending = "stopped"
        else:
            child = self._grow(self.tree.nodes[action.node], action.operator)
        self._settle()
        return child

    def _grow(self, parent: Node, operator: str) -> Node:
        column = self._columns[operator]
        pool = self.workbench.pools(parent.attempt)[operator].key
        drawn = self._drawn[pool]
        index = len(drawn)
        if self._shuffle is not None and self._shape:
            # Seeded by pool and draw, so that agents who reach a pool by different paths meet the same order.
            unused = [i for i in range(self._shape.tries(parent.depth, operator)) if i not in drawn]
            index = unused[_dice(self._shuffle, pool, len(drawn)) % len(unused)]
        attempt = self.workbench.attempt(
            parent.attempt, self.workbench.operators[column], self._stream, index
        )

        drawn.add(index)
        self.budget_left -= self._costs[column]
        self.samples += len(attempt.exchanges)
        self.prompt_tokens += attempt.prompt_tokens
        self.completion_tokens += attempt.completion_tokens
        for sharer, name in self._sharers[pool]:
            self._update_mask(self.tree.nodes[sharer], name, pool)
        child = self.tree.add(parent.index, operator, attempt)
        self._open(child)
        return child

    def _open(self, node: Node) -> None:
        if self._shape and node.depth >= len(self._shape.layers):
            return
        for operator, pool in self.workbench.pools(node.attempt).items():
            if self._shape:
                self._sharers[pool.key].append((node.index, operator))
            self._update_mask(node, operator, pool.key)

    def _update_mask(self, node: Node, operator: str, pool: str) -> None:
        has_tries = not self._shape or len(self._drawn[pool]) < self._shape.tries(node.depth, operator)
        self.mask[node.index, self._columns[operator]] = has_tries

    def _settle(self) -> None:
        for column, cost in enumerate(self._costs):
            if cost > self.budget_left:
                self.mask[:, column] = False
        self.ending = self.ending or self._reason_to_end()
        if self.ending:
            self.mask[:] = False

    def _reason_to_end(self) -> Ending:
        if self.tree.values[ROOT] == 1:
            return "solved"
        if self.budget_left == 0:
            return "budget"
        if self.settings.token_cap and self.tokens >= self.settings.token_cap:
            return "tokens"
        return "" if self.mask.any() else "no action"


def _dice(seed: int, pool: str, draw: int) -> int:
    return int.from_bytes(hashlib.blake2b(f"{seed}/{pool}/{draw}".encode(), digest_size=8).digest())
