"""Every child of a complete tape, numbered, with its contents in arrays."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegym.problems import Problem
from codegym.search.cost import Cost
from codegym.search.draws import pool_number
from codegym.search.source import Child
from codegym.search.sources import Sources
from codegym.search.walk import walk

Ints = NDArray[np.int64]


class Catalogue:
    """A pool's children have consecutive numbers, so a draw is an addition."""

    def __init__(
        self, sources: Sources, problems: Iterable[Problem], on_problem: Callable[[], None] = lambda: None
    ) -> None:
        self.children: list[Child] = []
        self.parents: list[Child] = []
        """A root is its own."""
        firsts: dict[tuple[Child, int], int] = {}
        self.sources, roots = [sources.of(problem) for problem in problems], []
        for source in self.sources:
            roots.append(len(self.children))
            self.children.append(source.root)
            self.parents.append(source.root)
            for (parent, move, _), child in walk(source):
                firsts.setdefault((parent, move), len(self.children))
                self.children.append(child)
                self.parents.append(parent)
            on_problem()

        self.roots, self.holds_out = np.array(roots), np.array([each.holds_out for each in self.sources])
        """By problem."""
        self.score = np.array([child.score for child in self.children])
        self.visible_score = np.array([child.attempt.score for child in self.children])
        self.has_code = np.array([child.attempt.is_answer for child in self.children])
        self.cost = Cost(*map(np.array, zip(*(child.attempt.cost for child in self.children), strict=True)))
        self._tabulate_openings(firsts, len(sources.rules.moves.table))
        self._tabulate_agreement()

    def agreement(self, ours: Ints, theirs: Ints) -> NDArray[np.float64]:
        """Between children of one problem."""
        return self._agreements.take(self._row_start[ours] + self._behaviour[theirs])

    def _tabulate_openings(self, firsts: dict[tuple[Child, int], int], moves: int) -> None:
        table = np.zeros((5, len(self.children), moves), np.int64)
        ids: dict[str, int] = {}
        for number, child in enumerate(self.children):
            if not child.depth:
                ids.clear()  # an episode has one problem, so small numbers will do
            for move, (pool, tries, *_, shuffled) in child.openings.items():
                pool_id = ids.setdefault(pool, len(ids) + 1)
                table[:, number, move] = (
                    pool_id,
                    pool_number(pool),
                    tries,
                    shuffled or tries,
                    firsts[child, move],
                )
        # By child and move. A pool of 0 is none, and `size` is how many replies are shuffled.
        self.pool, self.pool_number, self.tries, self.size, self.first = table

    def _tabulate_agreement(self) -> None:
        self._behaviour, self._row_start = np.zeros((2, len(self.children)), np.int64)
        flat: list[float] = []
        for start, end in zip(self.roots, [*self.roots[1:], len(self.children)], strict=True):
            attempts = [child.attempt for child in self.children[start:end]]
            distinct: dict[Any, Any] = {attempt.probed: attempt for attempt in attempts}
            places = {probed: place for place, probed in enumerate(distinct)}
            self._behaviour[start:end] = [places[attempt.probed] for attempt in attempts]
            self._row_start[start:end] = len(flat) + self._behaviour[start:end] * len(distinct)
            flat += [ours.agreement(theirs) for ours in distinct.values() for theirs in distinct.values()]
        self._agreements = np.array(flat)
        self.has_probes = bool(self._agreements.any())
