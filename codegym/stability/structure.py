"""Compares programs by their syntax trees. Each function of the reference takes its best match."""

from collections.abc import Sequence
from typing import NamedTuple

from rapidfuzz.distance import LCSseq

from codegym.stability.skeleton import Skeleton
from codegym.stability.tree_distance import Tree, twins, twins_at_most


class TreeDiff(NamedTuple):
    similarity: float
    exact: bool = True
    """False if a function was too large for the edit distance, which makes the similarity an upper bound."""


def unified_diff(reference: Sequence[Skeleton], other: Sequence[Skeleton]) -> float:
    """The share of the reference's printed lines that a shortest diff neither deletes nor replaces."""
    if not reference or not other:
        return 0.0
    rivals = set(other)
    kept = {ours: max(LCSseq.similarity(ours, theirs) for theirs in rivals) for ours in set(reference)}
    return sum(kept[ours] for ours in reference) / sum(map(len, reference))


def tree_diff(reference: Sequence[Skeleton], other: Sequence[Skeleton]) -> TreeDiff:
    """The share of the reference's nodes that a cheapest edit neither deletes nor relabels."""
    if not reference or not other:
        return TreeDiff(0.0)
    rivals = [Tree.of(theirs) for theirs in dict.fromkeys(other)]
    best = {ours: _best_match(Tree.of(ours), rivals) for ours in set(reference)}
    kept, exact = zip(*(best[ours] for ours in reference), strict=True)
    return TreeDiff(sum(kept) / sum(map(len, reference)), all(exact))


def _best_match(ours: Tree, rivals: Sequence[Tree]) -> tuple[int, bool]:
    """The most nodes that a rival keeps, and whether that is exact. Rivals that cannot win cost little."""
    bounded = [(twins_at_most(ours, theirs), theirs) for theirs in rivals]
    best = 0
    for bound, theirs in sorted(bounded, key=lambda pair: -pair[0]):
        if bound <= best:
            break
        kept = twins(ours, theirs)
        if kept is None:
            return bound, False
        best = max(best, kept)
    return best, True
