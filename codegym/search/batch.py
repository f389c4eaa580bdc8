"""Many episodes at once, as arrays with a row for each, under the same rules as one."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from codegym.search.catalogue import Catalogue, Ints
from codegym.search.cost import Budget, Cost
from codegym.search.draws import dice
from codegym.search.rules import MASKED_UNITS, Rules
from codegym.search.state import ROOT

Flags = NDArray[np.bool_]
AS_RECORDED = -1
"""The order of repeat 0."""


class Grown(NamedTuple):
    """What a step added: an entry for each episode that made a node."""

    episodes: Ints
    nodes: Ints
    parents: Ints
    children: Ints
    """Their numbers in the catalogue."""


class Batch:
    """For v1's rules. `votes` picks the env's submit rule: `vote`, or else `best_visible`."""

    def __init__(self, catalogue: Catalogue, rules: Rules, count: int, votes: bool = False) -> None:
        self.catalogue, self.rules, self.moves, self._votes = catalogue, rules, rules.moves, votes
        rows, moves = self.moves.rows, len(self.moves.table)
        self._units = np.array(rules.units)
        self.every = np.arange(count)
        self.problem, self._order, self.size, self.reason, self.submitted = np.zeros((5, count), np.int64)
        self.is_over, self.has_move = np.ones((2, count), bool)
        self.spent = Cost(*(np.zeros(count, type(zero)) for zero in Cost()))
        self.left = Budget(np.zeros(count, np.int64), np.zeros(count))
        # The trees. Rows of nodes that are not made yet hold the root's contents.
        self.contents, self.parents, self.visits, self._replies = np.zeros((4, count, rows), np.int64)
        self.values = np.zeros((count, rows))
        self._drawn_from = np.zeros((count, rows), np.int32)
        self._pools, self._tries_left = np.zeros((2, count, rows, moves), np.int32)
        self.legal = np.zeros((count, self.moves.count), bool)

    def begin(self, episodes: Ints, problems: Ints, orders: Ints) -> None:
        roots = self.catalogue.roots[problems]
        self.problem[episodes], self._order[episodes], self.contents[episodes] = (
            problems,
            orders,
            roots[:, None],
        )
        self.size[episodes], self.submitted[episodes], self.is_over[episodes] = 1, -1, False
        for column in *self.spent, self.visits, self.values, self._drawn_from, self._pools, self._tries_left:
            column[episodes] = 0
        self.parents[episodes] = -1
        self.left.units[episodes], self.left.tokens[episodes] = self.rules.budget
        self._pools[episodes, ROOT] = self.catalogue.pool[roots]
        self._tries_left[episodes, ROOT] = self.catalogue.tries[roots]
        self._settle(episodes)

    def step(self, actions: Ints) -> tuple[Grown, Flags]:
        """Also gives which actions were masked. Episodes that are over take no notice of theirs."""
        moves, running = self.moves, ~self.is_over
        is_legal = self.legal[self.every, actions]
        nodes, columns = moves.place(actions)
        masked = running & ~is_legal
        submits = running & is_legal & (columns == moves.submit_column)
        stops = running & (actions == moves.stop) | masked & ~self.has_move
        [growing] = (running & is_legal & ~submits & ~stops).nonzero()

        self.left.units[masked & self.has_move] -= MASKED_UNITS
        self.submitted[submits] = nodes[submits]
        grown = self._grow(growing, nodes[growing], columns[growing])
        self._settle((running & ~submits & ~stops).nonzero()[0])
        self._end((submits | stops).nonzero()[0])
        return grown, masked

    def of_submitted(self, column: NDArray[Any]) -> NDArray[Any]:
        """A column of the catalogue for each episode's submission, or for its root until then."""
        return column[self.contents[self.every, np.maximum(self.submitted, ROOT)]]

    def earned(self) -> NDArray[np.float64]:
        score = self.of_submitted(self.catalogue.score)
        return np.asarray(self.rules.earned(self.is_over, score, self.values[:, ROOT], self.spent))

    def _grow(self, episodes: Ints, parents: Ints, moves: Ints) -> Grown:
        catalogue, nodes, above = self.catalogue, self.size[episodes], self.contents[episodes, parents]
        pools = catalogue.pool[above, moves].astype(np.int32)
        replies = self._draw(
            episodes, pools, catalogue.pool_number[above, moves], catalogue.size[above, moves]
        )
        children = catalogue.first[above, moves] + replies

        cost = Cost(*(column[children] for column in catalogue.cost))
        for total, more in zip(self.spent, cost, strict=True):
            total[episodes] += more
        self.left.units[episodes], self.left.tokens[episodes] = self._left(episodes).after(
            self._units[moves], cost.tokens
        )
        self.size[episodes] += 1
        made = episodes, nodes
        self.contents[made], self.parents[made], self.visits[made] = children, parents, 1
        self._drawn_from[made], self._replies[made] = pools, replies
        self.values[made] = scores = catalogue.visible_score[children]
        self._back_propagate(episodes, parents, scores)

        just_drawn = np.full(len(self.every), -1, np.int32)
        just_drawn[episodes] = pools
        self._tries_left -= self._pools == just_drawn[:, None, None]
        [opens] = catalogue.tries[children].any(1).nonzero()
        self._open(episodes[opens], nodes[opens], children[opens])
        return Grown(episodes, nodes, parents, children)

    def _draw(self, episodes: Ints, pools: NDArray[np.int32], numbers: Ints, sizes: Ints) -> Ints:
        """As `Draws.next_of` does."""
        rows, nodes = (self._drawn_from[episodes] == pools[:, None]).nonzero()
        drawn, orders = np.bincount(rows, minlength=len(episodes)), self._order[episodes]
        widest = int(sizes.max(initial=1))
        unused = np.arange(widest + 1) < sizes[:, None]
        unused[rows, np.minimum(self._replies[episodes[rows], nodes], widest)] = False
        choice = dice(orders, numbers, drawn) % np.maximum(unused.sum(1), 1)
        shuffled = (unused.cumsum(1) > choice[:, None]).argmax(1)
        return np.where((orders == AS_RECORDED) | (sizes <= np.maximum(drawn, 1)), drawn, shuffled)

    def _back_propagate(self, episodes: Ints, nodes: Ints, scores: NDArray[np.float64]) -> None:
        while len(episodes):
            self.values[episodes, nodes] = np.maximum(self.values[episodes, nodes], scores)
            self.visits[episodes, nodes] += 1
            [below_root] = nodes.nonzero()
            episodes, scores = episodes[below_root], scores[below_root]
            nodes = self.parents[episodes, nodes[below_root]]

    def _open(self, episodes: Ints, nodes: Ints, children: Ints) -> None:
        self._pools[episodes, nodes] = pools = self.catalogue.pool[children]
        drawn = (self._drawn_from[episodes][:, :, None] == pools[:, None, :]).sum(1)
        self._tries_left[episodes, nodes] = self.catalogue.tries[children] - drawn

    def _settle(self, episodes: Ints) -> None:
        moves, left = self.moves, self._left(episodes)
        affordable = Budget(left.units[:, None], left.tokens[:, None]).affords(self._units)
        by_node = np.empty((len(episodes), moves.rows, moves.width), bool)
        by_node[..., :-1] = is_open = (self._tries_left[episodes] > 0) & affordable[:, None]
        by_node[..., -1] = np.arange(moves.rows) < self.size[episodes, None]
        self.legal[episodes, :-1], self.legal[episodes, -1] = by_node.reshape(len(episodes), moves.stop), True
        self.has_move[episodes] = has_move = is_open.any((1, 2))
        self.reason[episodes] = reason = self.rules.reason_to_end(self.values[episodes, ROOT], left, has_move)
        self._end(episodes[self.rules.ends_unasked(reason, self.catalogue.holds_out[self.problem[episodes]])])

    def _end(self, episodes: Ints) -> None:
        self.is_over[episodes], self.legal[episodes, :-1] = True, False
        by_rule = episodes[self.submitted[episodes] < 0]
        if len(by_rule):
            self.submitted[by_rule] = self._choice(by_rule)

    def _choice(self, episodes: Ints) -> Ints:
        catalogue, contents = self.catalogue, self.contents[episodes]
        is_best = catalogue.has_code[contents] & (
            catalogue.visible_score[contents] == self.values[episodes, :1]
        )
        if not self._votes:
            return np.asarray(is_best.argmax(1))
        shares = catalogue.agreement(contents[:, :, None], contents[:, None, :])
        shares *= is_best[:, None, :] & ~np.eye(self.moves.rows, dtype=bool)
        support = (shares == 1).sum(2) * self.moves.rows + shares.sum(2).round(6)
        return np.asarray(np.where(is_best, support, -1).argmax(1))

    def _left(self, episodes: Ints) -> Budget:
        return Budget(self.left.units[episodes], self.left.tokens[episodes])
