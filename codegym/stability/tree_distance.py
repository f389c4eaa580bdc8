"""Tree edit distance where insertion is free, and deleting or relabelling a node costs 1.

At these costs the distance is the number of reference nodes left without a twin: a node of the same kind in
the other tree, paired so that ancestry and order are kept. Zhang and Shasha's algorithm finds the most twins.
Here it fills all its tables for one subtree of the reference side by side, a NumPy row at a time.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import LCSseq

from codegym.stability.skeleton import Skeleton

# Table cells for one pair of trees. Two functions of 200 lines each need some tens of millions.
MAX_CELLS = 500_000_000


@dataclass(frozen=True)
class Tree:
    """Nodes in postorder, so that the subtree of `node` is `range(first[node], node + 1)`."""

    kinds: list[str]
    first: list[int]

    @classmethod
    def of(cls, skeleton: Skeleton) -> Self:
        kinds: list[str] = []
        first: list[int] = []
        ancestors: list[tuple[str, int]] = []
        for depth, kind in [*skeleton, (0, "")]:
            while len(ancestors) > depth:
                finished, start = ancestors.pop()
                kinds.append(finished)
                first.append(start)
            ancestors.append((kind, len(kinds)))
        return cls(kinds, first)

    @cached_property
    def mirrored(self) -> Self:
        """The same tree with all children in reverse order, whose postorder is our preorder backwards."""
        order = sorted(range(len(self.kinds)), key=lambda node: (-self.first[node], node))
        first = [place - (node - self.first[node]) for place, node in enumerate(order)]
        return type(self)([self.kinds[node] for node in order], first)

    @cached_property
    def last(self) -> dict[int, int]:
        """By leaf, the root of the largest subtree that begins with it."""
        return {leaf: node for node, leaf in enumerate(self.first)}

    @cached_property
    def key_subtrees(self) -> list[range]:
        """Those largest subtrees, inner ones first."""
        return [range(leaf, root + 1) for leaf, root in reversed(self.last.items())]

    @cached_property
    def span(self) -> int:
        """How many rows, or columns, the tree takes in the tables."""
        return sum(map(len, self.key_subtrees))


def twins_at_most(ours: Tree, theirs: Tree) -> int:
    """A quick bound: twins are a common subsequence in postorder and in preorder alike."""
    return min(
        LCSseq.similarity(ours.kinds, theirs.kinds),
        LCSseq.similarity(ours.mirrored.kinds, theirs.mirrored.kinds),
    )


def twins(ours: Tree, theirs: Tree) -> int | None:
    """The size of `ours` less its distance to `theirs`, or None if the trees are too large to tell."""
    if ours == theirs:
        return len(ours.kinds)
    # A tree that leans right, as a chain of `elif` does, is far cheaper in the mirror.
    if ours.mirrored.span * theirs.mirrored.span < ours.span * theirs.span:
        ours, theirs = ours.mirrored, theirs.mirrored
    return _zhang_shasha(ours, theirs) if ours.span * theirs.span <= MAX_CELLS else None


class _Columns:
    """A table for each key subtree: a column for the empty forest, then one for each node added."""

    def __init__(self, tree: Tree) -> None:
        size = len(tree.kinds)
        nodes: list[int] = []
        before_subtree: list[int] = []
        floors: list[int] = []
        self.children = np.zeros(size, np.intp)
        """By node, the column of the forest of its children."""
        for subtree in tree.key_subtrees:
            empty = len(nodes)
            nodes += [size, *subtree]
            before_subtree += [empty, *(empty + tree.first[node] - subtree.start for node in subtree)]
            floors += [empty] * (len(subtree) + 1)
            for node in subtree:
                if tree.first[node] == subtree.start:
                    self.children[node] = empty + node - subtree.start
        self.node = np.array(nodes)
        """By column, the forest's last node; the tree's size where it has none."""
        self.before_subtree = np.array(before_subtree)
        """By column, the column of the same forest without its last tree."""
        self.floor = np.array(floors, np.int32)
        """Each table counts from above all earlier ones, so that one running maximum serves them all."""


def _zhang_shasha(ours: Tree, theirs: Tree) -> int:
    columns = _Columns(theirs)
    their_kinds = np.array(theirs.kinds)
    same_kind = {kind: their_kinds == kind for kind in set(ours.kinds)}
    # The most twins in two subtrees whose roots are paired. The spare last column stays 0.
    if_paired = np.zeros((len(ours.kinds), len(theirs.kinds) + 1), np.int16)

    for subtree in ours.key_subtrees:
        row = columns.floor
        row_before: dict[int, NDArray[np.int32]] = {}  # by first node, for the subtrees still open
        for node in subtree:
            start = ours.first[node]
            if start == node:
                row_before[start] = row.take(columns.before_subtree)
            if start == subtree.start:
                among_children = (row - columns.floor).take(columns.children)
                if_paired[node, :-1] = among_children + same_kind[ours.kinds[node]]
            row = np.maximum.accumulate(
                np.maximum(row, row_before[start] + if_paired[node].take(columns.node))
            )
            if node == ours.last[start]:
                del row_before[start]
    return int(row[-1] - columns.floor[-1])
