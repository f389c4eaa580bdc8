"""One search on one problem: which actions are legal, what they cost, and when it ends."""

import hashlib
from collections import defaultdict
from typing import Literal

from codegym.search.state import ROOT, STOP, Node
from codegym.search.tree import Tree
from codegym.search.workbench import Workbench

Ending = Literal["", "solved", "stopped", "budget", "tokens", "no action"]


class Episode:
    """With a `shuffle` seed, each pool is drawn in a random order. That needs a complete tape."""

    def __init__(self, workbench: Workbench, stream: int, shuffle: int | None = None) -> None:
        self.workbench, self.settings = workbench, workbench.settings
        self.tree = Tree(workbench.root)
        self.budget_left = self.settings.budget
        self.samples = self.prompt_tokens = self.completion_tokens = 0
        self.ending: Ending = ""

        self._stream, self._shuffle = stream, shuffle
        self._columns, self._costs = workbench.columns, workbench.costs
        self._width = len(self._costs)
        self._drawn: defaultdict[str, list[int]] = defaultdict(list)
        self._sharers: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
        """By pool, each move that draws from it, and that move's number of tries."""
        self.moves = bytearray((self.settings.budget + 1) * self._width)
        """At `node * len(operators) + operator`, 1 where that is legal. Bytes are quicker than an array."""
        self._open(self.tree.nodes[ROOT])
        self._settle()

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    @property
    def can_stop(self) -> bool:
        return self.settings.priced and not self.ending

    def allows(self, node: int, operator: str) -> bool:
        column = self._columns.get(operator)
        if column is None:
            return (node, operator) == STOP and self.can_stop
        return 0 <= node <= self.settings.budget and self.moves[node * self._width + column] == 1

    def waste(self) -> None:
        """What an action that is not allowed costs."""
        self.budget_left -= 1
        self._settle()

    def stop(self) -> None:
        self.ending = "stopped"
        self._settle()

    def grow(self, node: int, operator: str) -> Node:
        """Takes an action that is allowed. If the model or the judge fails, nothing is spent."""
        workbench, parent = self.workbench, self.tree.nodes[node]
        column, pool, tries = workbench.openings(parent.attempt, parent.depth)[operator]
        drawn = self._drawn[pool]
        index = len(drawn)
        if self._shuffle is not None and tries > 1:
            # Seeded by pool and draw, so that agents who reach a pool by different paths meet the same order.
            unused = [i for i in range(tries) if i not in drawn]
            index = unused[_dice(self._shuffle, pool, len(drawn)) % len(unused)]
        attempt = workbench.attempt(parent.attempt, workbench.operators[column], self._stream, index)

        drawn.append(index)
        self.budget_left -= self._costs[column]
        self.samples += len(attempt.exchanges)
        self.prompt_tokens += attempt.prompt_tokens
        self.completion_tokens += attempt.completion_tokens
        for move, limit in self._sharers[pool]:
            if len(drawn) >= limit:
                self.moves[move] = 0
        child = self.tree.add(parent.index, operator, attempt)
        self._open(child)
        self._settle()
        return child

    def _open(self, node: Node) -> None:
        first_move = node.index * self._width
        for column, pool, tries in self.workbench.openings(node.attempt, node.depth).values():
            if len(self._drawn.get(pool, ())) < tries:
                self.moves[first_move + column] = 1
                self._sharers[pool].append((first_move + column, tries))

    def _settle(self) -> None:
        if 0 < self.budget_left < self.workbench.highest_cost:
            for column, cost in enumerate(self._costs):
                if cost > self.budget_left:
                    self.moves[column :: self._width] = bytes(self.settings.budget + 1)
        self.ending = self.ending or self._reason_to_end()
        if self.ending:
            self.moves = bytearray(len(self.moves))

    def _reason_to_end(self) -> Ending:
        if self.tree.values[ROOT] == 1:
            return "solved"
        if self.budget_left == 0:
            return "budget"
        if self.settings.token_cap and self.tokens >= self.settings.token_cap:
            return "tokens"
        return "" if 1 in self.moves else "no action"


def _dice(seed: int, pool: str, draw: int) -> int:
    return int.from_bytes(hashlib.blake2b(f"{seed}/{pool}/{draw}".encode(), digest_size=8).digest())
