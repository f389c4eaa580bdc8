"""One search on one problem, under the rules."""

from collections.abc import Iterable

from codegym.search.cost import Cost
from codegym.search.draws import Draws
from codegym.search.rules import MASKED_UNITS, RUNNING, Rules
from codegym.search.source import Child, Source
from codegym.search.tree import ROOT, Tree

NOTHING = Cost()


class Episode:
    def __init__(self, source: Source, rules: Rules, draws: Draws) -> None:
        self.source, self.rules, self.moves, self._draws = source, rules, rules.moves, draws
        self.tree = Tree(source.root, self.moves.rows)
        self.spent, self.left = NOTHING, rules.budget
        self.is_over, self.has_move, self.reason = False, True, RUNNING
        self.is_observed = False
        self.submitted: int | None = None
        """The agent's choice, or once the episode is over, the rule's."""
        self.legal = bytearray(self.moves.count)
        """1 at the number of each legal action. Bytes are quicker than an array."""
        self.legal[self.moves.stop] = 1

        self._drawn: dict[str, list[int]] = {}
        self._sharers: dict[str, list[tuple[int, int]]] = {}
        """By pool, each action that draws from it, and that action's number of tries."""
        self._open(ROOT, source.root)
        self._settle()

    def take(self, action: int) -> None:
        """Takes a legal action. If it raises, nothing is spent."""
        node, column = self.moves.place(action)
        if action == self.moves.stop:
            self.end()
        elif column == self.moves.submit_column:
            self.submitted = node
            self.end()
        else:
            self._grow(node, column)

    def waste(self) -> None:
        """What any other action does."""
        if self.has_move:
            self.left = self.left.after(MASKED_UNITS)
            self._settle()
        else:
            self.end()

    def close(self, actions: Iterable[int]) -> None:
        """Masks these moves on the nodes that there are."""
        for action in actions:
            self.legal[action] = 0
        self._settle()

    def end(self) -> None:
        self.is_over, self.legal = True, bytearray(self.moves.count)
        self.legal[self.moves.stop] = 1  # a mask that is all false breaks samplers

    def _grow(self, node: int, move: int) -> None:
        parent, draws = self.tree.contents[node], self._draws
        pool, tries, _, _, shuffled = parent.openings[move]
        drawn = self._drawn.setdefault(pool, [])
        index = draws.next_of(pool, shuffled or tries * draws.is_complete, drawn)
        child = self.source.child(parent, move, draws.stream, index)
        if self.is_observed:  # the observation needs them, and must not fail once the step is spent
            child.with_probes()

        drawn.append(index)
        cost = child.attempt.cost
        self.spent += cost
        self.left = self.left.after(self.rules.units[move], cost.tokens)
        for action, limit in self._sharers[pool]:
            if len(drawn) >= limit:
                self.legal[action] = 0
        self._open(self.tree.add(node, child), child)
        self._settle()

    def _open(self, node: int, child: Child) -> None:
        first, legal = self.moves.number(node, 0), self.legal
        for move, (pool, tries, _, _, _) in child.openings.items():
            if len(self._drawn.get(pool, ())) < tries:
                legal[first + move] = 1
                self._sharers.setdefault(pool, []).append((first + move, tries))
        legal[first + self.moves.submit_column] = 1

    def _settle(self) -> None:
        rules, moves, left = self.rules, self.moves, self.left
        if not left.affords(rules.most_units):
            closed = bytes(moves.rows)
            for move, units in enumerate(rules.units):
                if not left.affords(units):
                    self.legal[move : moves.stop : moves.width] = closed
        self.has_move = self.legal.count(1) > len(self.tree.contents) + 1  # each node's submission, and stop
        self.reason = rules.reason_to_end(self.tree.values[ROOT], left, self.has_move)
        if self.reason and rules.ends_unasked(self.reason, self.source.holds_out):
            self.end()
