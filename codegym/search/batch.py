"""Many episodes at once, as arrays, under the same rules as one.

Trees are by node and then episode, since NumPy is slow along a short last axis. They are read and written
with `take` and `put` at a flat *slot*, which is several times faster than a pair of indices.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from codegym.search.catalogue import Catalogue, Ints
from codegym.search.cost import Budget, Cost
from codegym.search.draws import PRIME, Draws, dice
from codegym.search.episode import Episode
from codegym.search.rules import MASKED_UNITS, RUNNING, Rules
from codegym.search.tree import ROOT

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
    above: Ints
    """The slots of all their ancestors."""


class Batch:
    """`votes` picks the env's submit rule: `vote`, or else `best_visible`."""

    def __init__(self, catalogue: Catalogue, rules: Rules, count: int, votes: bool = False) -> None:
        self.catalogue, self.rules, self.moves, self._votes = catalogue, rules, rules.moves, votes
        self.count, self.every, self._units = count, np.arange(count), np.array(rules.units)
        self.problem, self._order, self.size, self.reason, self.submitted = np.zeros((5, count), np.int64)
        self.is_over, self.has_move = np.ones((2, count), bool)
        self.spent = Cost(*(np.zeros(count, type(zero)) for zero in Cost()))
        self.left = Budget(np.zeros(count, np.int64), np.zeros(count))
        self.best_score = np.zeros(count)
        # The trees. Nodes that are not made yet hold the root's contents, and come from no pool.
        trees = self.moves.rows, count
        self.contents, self._parents, self.visits, self._drawn_from, self._replies = np.zeros(
            (5, *trees), np.int64
        )
        self.values = np.zeros(trees)
        # By episode and action. A node's submission, like `stop`, has one try and no pool.
        # These are the widest arrays, so they have the narrowest type, and are worked on whole.
        self._narrow = np.min_scalar_type(
            -1 - max(catalogue.pool.max(), catalogue.tries.max(), rules.budget.units)
        )
        self._pools, self._tries_left = np.zeros((2, count, self.moves.count), self._narrow)
        self.legal = np.zeros((count, self.moves.count), bool)
        self._tabulate_actions()

    def begin(self, episodes: Ints, problems: Ints, orders: Ints) -> None:
        self.problem[episodes], self._order[episodes] = problems, orders
        self.size[episodes], self.submitted[episodes], self.reason[episodes] = 1, -1, RUNNING
        self.is_over[episodes], self.has_move[episodes] = False, True
        self.left.units[episodes], self.left.tokens[episodes] = self.rules.budget
        for column in *self.spent, self.best_score, self.visits[ROOT], self.values[ROOT]:
            column[episodes] = 0
        self.contents[:, episodes], self._drawn_from[:, episodes] = self.catalogue.roots[problems], 0
        self._pools[episodes] = self._first_pools.take(problems, 0)
        self._tries_left[episodes] = self._first_tries.take(problems, 0)
        self.legal[episodes] = self._first_legal.take(problems, 0)

    def step(self, actions: Ints) -> tuple[Grown, Flags]:
        """Also gives which actions were masked. Episodes that are over take no notice of theirs."""
        moves, running = self.moves, ~self.is_over
        is_legal = self.legal.take(self.every * moves.count + actions)
        nodes, columns = moves.place(actions)
        masked = running & ~is_legal
        submits = running & is_legal & (columns == moves.submit_column)
        ends = submits | running & (actions == moves.stop) | masked & ~self.has_move
        goes_on = running & ~ends
        [growing] = (goes_on & is_legal).nonzero()

        self.left.units[masked & self.has_move] -= MASKED_UNITS
        np.copyto(self.submitted, nodes, where=submits)
        grown = self._grow(growing, nodes[growing], columns[growing])
        self._settle(goes_on)
        unasked = self.rules.ends_unasked(self.reason, self.catalogue.holds_out[self.problem])
        self._end((ends | goes_on & unasked).nonzero()[0])
        return grown, masked

    def submissions(self) -> Ints:
        """The catalogue's number for each episode's submission, or for its root until then."""
        return self.contents.take(self._slots(self.every, np.maximum(self.submitted, ROOT)))

    def earned(self) -> NDArray[np.float64]:
        score = self.catalogue.score[self.submissions()]
        return np.asarray(self.rules.earned(self.is_over, score, self.values[ROOT], self.spent))

    def episode(self, number: int) -> Episode:
        """One of them as it stands, played again on its own."""
        order, nodes = int(self._order[number]), range(1, self.size[number])
        draws = Draws(0, None if order == AS_RECORDED else order, True)
        episode = Episode(self.catalogue.sources[self.problem[number]], self.rules, draws)
        moves = [self.catalogue.children[self.contents[node, number]].move for node in nodes]
        for _ in range(self.rules.budget.units - self.left.units[number] - self._units[moves].sum()):
            episode.waste()
        for node, move in zip(nodes, moves, strict=True):
            episode.take(self.moves.number(int(self._parents[node, number]) // self.count, move))
        if self.is_over[number]:
            episode.submitted = int(self.submitted[number])
            episode.end()
        return episode

    def _tabulate_actions(self) -> None:
        catalogue, moves, width = self.catalogue, self.moves, len(self.moves.table)
        self._first_pools, self._first_tries = np.zeros((2, len(catalogue.roots), moves.count), self._narrow)
        self._first_pools[:, :width] = catalogue.pool[catalogue.roots]
        self._first_tries[:, :width] = catalogue.tries[catalogue.roots]
        self._first_tries[:, width] = self._first_tries[:, moves.stop] = 1
        self._opens = np.asarray(catalogue.tries.any(1))
        units = np.append(np.tile([*self._units, 0], moves.rows), 0)
        self._affordable = units <= np.arange(self.rules.most_units + 1)[:, None]
        self._is_move = units > 0
        self._first_legal = (self._first_tries > 0) & self._affordable[self._purse(self.rules.budget)]
        self._child_pools, self._child_tries = (
            each.astype(self._narrow) for each in (catalogue.pool, catalogue.tries)
        )

    def _purse(self, left: Budget) -> Any:
        """The row of `_affordable` for what is left."""
        return np.minimum(left.units, self.rules.most_units) * left.affords(1)

    def _slots(self, episodes: Ints, nodes: Ints) -> Ints:
        return nodes * self.count + episodes

    def _grow(self, episodes: Ints, parents: Ints, moves: Ints) -> Grown:
        catalogue, nodes, above = self.catalogue, self.size[episodes], self._slots(episodes, parents)
        openings = self.contents.take(above) * len(self._units) + moves
        pools = catalogue.pool.take(openings)
        replies = self._draw(episodes, pools, openings)
        children = catalogue.first.take(openings) + replies

        cost = Cost(*(column[children] for column in catalogue.cost))
        for total, more in zip(self.spent, cost, strict=True):
            total[episodes] += more
        left = self._left(episodes).after(self._units[moves], cost.tokens)
        self.left.units[episodes], self.left.tokens[episodes] = left
        self.size[episodes] = nodes + 1
        self.best_score[episodes] = np.maximum(self.best_score[episodes], catalogue.score[children])

        made, scores = self._slots(episodes, nodes), catalogue.visible_score[children]
        self.contents.put(made, children)
        self._parents.put(made, above)
        self.visits.put(made, 1)
        self.values.put(made, scores)
        self._drawn_from.put(made, pools)
        self._replies.put(made, replies)
        self._count_tries(episodes, nodes, pools, children)
        return Grown(episodes, nodes, parents, children, self._back_propagate(above, scores))

    def _draw(self, episodes: Ints, pools: Ints, openings: Ints) -> Ints:
        """As `Draws.next_of` does."""
        is_sibling, orders = self._drawn_from.take(episodes, 1) == pools, self._order[episodes]
        drawn, sizes = is_sibling.sum(0), self.catalogue.size.take(openings)
        # The choice is among the unused replies, so it moves past each used one that is not above it.
        [again], unused = drawn.nonzero(), sizes.copy()
        replies = self._replies.take(episodes[again], 1)
        is_used = is_sibling.take(again, 1) & (replies < sizes[again])  # another move may go further
        unused[again] -= is_used.sum(0)
        choice = dice(orders, self.catalogue.pool_number.take(openings), drawn) % np.maximum(unused, 1)
        used = np.sort(np.where(is_used, replies, PRIME), 0)
        choice[again] += (used - np.arange(len(used))[:, None] <= choice[again]).sum(0)
        in_turn = (orders == AS_RECORDED) | (sizes <= np.maximum(drawn, 1))
        return np.asarray(np.where(in_turn, drawn, choice))

    def _back_propagate(self, slots: Ints, scores: NDArray[np.float64]) -> Ints:
        passed = [slots]
        while len(slots):
            self.values.put(slots, np.maximum(self.values.take(slots), scores))
            self.visits.put(slots, self.visits.take(slots) + 1)
            below_root = slots >= self.count
            slots, scores = self._parents.take(slots[below_root]), scores[below_root]
            passed.append(slots)
        return np.concatenate(passed)

    def _count_tries(self, episodes: Ints, nodes: Ints, pools: Ints, children: Ints) -> None:
        """Takes one from each action on the pool that was drawn, and gives the new node its own."""
        moves = self.moves
        (drawn_now := np.full(self.count, -1, self._narrow))[episodes] = pools
        self._tries_left -= (self._pools == drawn_now[:, None]).view(np.int8)
        rows = episodes * moves.count + moves.number(nodes, 0)
        self._tries_left.put(rows + moves.submit_column, 1)
        [opens] = self._opens.take(children).nonzero()
        if len(opens):
            actions, new = rows[opens, None] + np.arange(len(moves.table)), children[opens]
            its_pools, tries = self._child_pools.take(new, 0), self._child_tries.take(new, 0)
            for drawn_from in (
                self._drawn_from[1 : nodes.max() + 1].take(episodes[opens], 1).astype(self._narrow)
            ):
                tries -= (its_pools == drawn_from[:, None]).view(np.int8)
            self._pools.ravel()[actions], self._tries_left.ravel()[actions] = its_pools, tries

    def _settle(self, goes_on: Flags) -> None:
        np.greater(self._tries_left, 0, out=self.legal)
        self.legal &= self._affordable.take(self._purse(self.left), 0)
        self.legal[self.is_over, :-1] = False
        self.has_move = np.asarray((self.legal & self._is_move).any(1))
        np.copyto(
            self.reason, self.rules.reason_to_end(self.values[ROOT], self.left, self.has_move), where=goes_on
        )

    def _end(self, episodes: Ints) -> None:
        self.is_over[episodes], self.legal[episodes, :-1] = True, False
        by_rule = episodes[self.submitted[episodes] < 0]
        if len(by_rule):
            self.submitted[by_rule] = self._choice(by_rule)

    def _choice(self, episodes: Ints) -> Ints:
        catalogue, contents, best = self.catalogue, self.contents.take(episodes, 1), self.values[ROOT]
        is_best = catalogue.has_code[contents] & (catalogue.visible_score[contents] == best[episodes])
        if not self._votes:
            return np.asarray(is_best.argmax(0))
        shares = catalogue.agreement(contents[None], contents[:, None])
        shares *= is_best[:, None] & ~np.eye(self.moves.rows, dtype=bool)[..., None]
        support = (shares == 1).sum(0) * self.moves.rows + shares.sum(0).round(6)
        return np.asarray(np.where(is_best, support, -1).argmax(0))

    def _left(self, episodes: Ints) -> Budget:
        return Budget(self.left.units[episodes], self.left.tokens[episodes])
