"""The first paper's selection rule."""

import math
from collections.abc import Callable

from codegym.search.state import ROOT, State


def ucb(state: State, parent: int, child: int, exploration: float) -> float:
    return state.value(child) + exploration * math.sqrt(math.log(state.visits(parent)) / state.visits(child))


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
        pending += sorted(children, key=lambda child: (ucb(state, node, child, exploration), -child))
    return ROOT
