"""Counts the stored replies that a live model would be paid for again, without judging their tree."""

import sys
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, product

from codegym.problems import Problem
from codegym.search.attempt import Attempt
from codegym.search.operators import Operator
from codegym.search.source import Asking
from codegym.search.supplier import Made, Supplier
from codegym.tape import TapeMissError
from codegym.tape.imports import imported_nodes
from codegym.tape.keys import IMPORTED

Place = tuple[str, str, str]


class Unusable:
    """Of one problem. Only parents are read, and of those that lack verdicts only the first is judged.

    Whatever hangs below the others, or below a move that is not in play, is taken to be usable.
    """

    def __init__(self, problem: Problem, operators: Sequence[Operator], suppliers: list[Supplier]) -> None:
        self._problem, self._first, self._tree = problem, suppliers[0], suppliers[0].tree
        self._visible = len(self._first.prompter.problem.tests)
        self._moves = {(op.name, s.replies.card.identity): (op, s) for op, s in product(operators, suppliers)}
        self._below: dict[str, list[Place]] = defaultdict(list)
        for place, pools in self._tree.pools.items():
            if any(pool.seen for pool in pools):  # an imported pool has no request to compare
                self._below[_node_of(place[0])].append(place)
        self._usable: dict[str, int] = {}
        """By pool, how many leading replies of each node."""
        self._may_judge = True
        self._pending: list[tuple[str, Attempt | None]] = [("", Attempt())]

    def count(self) -> int:
        live = {move for move, (_, supplier) in self._moves.items() if not supplier.replays}
        places = [place for place in chain(*self._below.values()) if place[1:] in live]
        if not (stored := {pool.name for place in places for pool in self._tree.at(*place)}):
            return 0
        for _, node in imported_nodes(self._tree):
            if node.id in self._below:
                self._queue(self._first.imported(node))
        while self._pending:
            id, parent = self._pending.pop()
            for place in self._below.get(_node_of(id), ()):
                self._visit(place, parent if place[0] == id and place[1:] in self._moves else None)
        return sum(
            len(node.replies[self._usable.get(pool, 0) :])
            for pool in stored
            for node in self._tree.nodes[pool].values()
        )

    def _visit(self, place: Place, parent: Attempt | None) -> None:
        unsure = self._tree.at(*place)
        if parent:
            operator, supplier = self._moves[place[1:]]
            # `record` also asks with other numbers of tests visible, and those pools are not stale.
            if not (asking := supplier.asking(place[0], parent, operator)):
                unsure = [pool for pool in unsure if pool.shown > self._visible]
            elif not self._tree.size(asking.pool.name):
                return
            else:
                unsure = [pool for pool in unsure if pool.shown != asking.pool.shown]
                if asking.pool.name not in self._usable:
                    self._read(supplier, parent, operator, asking)
        self._pending += [(id, None) for pool in unsure for id in self._use(pool.name)]

    def _read(self, supplier: Supplier, parent: Attempt, operator: Operator, asking: Asking) -> None:
        for draw in self._use(asking.pool.name).values():
            with suppress(TapeMissError):
                self._queue(replace(supplier, replays=True).made(parent, operator, asking, *draw))
        draw, node = next(iter(self._tree.nodes[asking.pool.name].items()))
        if len(node.replies) > asking.prompt.samples:
            try:
                supplier.made(parent, operator, asking, *draw)
            except TapeMissError:  # the request that follows is another today
                self._usable[asking.pool.name] = asking.prompt.samples

    def _use(self, pool: str) -> dict[str, tuple[int, int]]:
        """If it is new, the stream and the index of each parent in it."""
        nodes = {} if pool in self._usable else self._tree.nodes[pool]
        self._usable.setdefault(pool, sys.maxsize)
        return {node.id: draw for draw, node in nodes.items() if node.id in self._below}

    def _queue(self, made: Made) -> None:
        (id, draft, exchanges), executions = made, self._first.executions
        parent: Attempt | None = Attempt(draft, (), exchanges)
        if draft.program:
            judged = executions.known(self._problem, draft.program)
            if not judged and self._may_judge:
                judged, self._may_judge = executions.tests(self._problem, draft.program), False
            parent = judged and Attempt(draft, judged.outcomes(self._visible), exchanges)
        self._pending.append((id, parent))


def _node_of(parent: str) -> str:
    """A parent's id may end in how many tests were visible."""
    return parent if parent.startswith(IMPORTED) else parent.partition("@")[0]
