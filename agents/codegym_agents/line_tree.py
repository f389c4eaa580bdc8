"""Verbruggen et al.'s comparison: a tree of thought over lines, with each branch in a prompt of its own."""

from dataclasses import dataclass

import numpy as np

from codegym.search import ROOT, Action, Node, State
from codegym_agents.ending import or_submit, require


@dataclass
class LineTree:
    """A beam search. Run it with `bloat_samples=1, bloat_lines=1`, so that each step adds one line.

    Each level takes `width` samples, shared among the `beam` best branches of the level before.
    """

    width: int = 4
    beam: int = 2

    def check(self, state: State) -> None:
        require(state, "bloat")

    def reset(self, rng: np.random.Generator) -> None:
        self.branches = [ROOT]
        self.level_start = 1

    def act(self, state: State) -> Action:
        nodes = state.nodes
        if len(nodes) - self.level_start >= self.width:
            grown = {
                _values(node): node
                for node in reversed(nodes[self.level_start :])
                if _adds_a_line(node, state)
            }
            best = sorted(grown.values(), key=lambda node: (-node.score, node.index))[: self.beam]
            self.branches = [node.index for node in best] or self.branches
            self.level_start = len(nodes)
        branch = self.branches[(len(nodes) - self.level_start) % len(self.branches)]
        return or_submit(state, Action(branch, "bloat"))


def _values(node: Node) -> tuple[tuple[str, ...], ...]:
    """Branches whose lines hold the same values are one branch."""
    bloated = node.attempt.draft.bloated
    return tuple(line.values for line in bloated.lines) if bloated else ()


def _adds_a_line(node: Node, state: State) -> bool:
    return len(_values(node)) > len(_values(state.nodes[node.parent]))
