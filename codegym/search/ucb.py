"""The selection rule of Yu, Zhang and Zhou."""

import math
from collections.abc import Callable, Sequence

from codegym.search.state import State
from codegym.search.tree import ROOT


def select(state: State, can_expand: Callable[[int], bool], width: int = 3, exploration: float = 1.0) -> int:
    """Goes down by UCB, layer by layer, to a node that has fewer than `width` children and can have another.

    The earlier child wins a tie. Exhausted subtrees are skipped, and when all are, the root is selected.
    """
    pending = [ROOT]
    while pending:
        node = pending.pop()
        children = state.children(node)
        if len(children) < width and can_expand(node):
            return node
        pending += _by_rising_ucb(state, node, children, exploration) if len(children) > 1 else children
    return ROOT


def _by_rising_ucb(state: State, parent: int, children: Sequence[int], exploration: float) -> list[int]:
    log_visits = math.log(state.visits(parent))

    def ucb(child: int) -> float:
        return state.value(child) + exploration * math.sqrt(log_visits / state.visits(child))

    return sorted(children, key=ucb, reverse=True)[::-1]  # of equals, the earliest comes last
