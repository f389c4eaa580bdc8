"""Many episodes as numbers: what `Observer` writes for one, written for all of a batch at once."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegym.env import observation as column
from codegym.env.features import EPISODE_FEATURES, NODE_FEATURES, Features, Observation, of_dollars, squashed
from codegym.env.observation import first_sight
from codegym.search import ROOT
from codegym.search.batch import Batch, Flags, Grown
from codegym.search.catalogue import Ints


class BatchObserver:
    """Like `Batch`, it reads and writes at flat places."""

    def __init__(self, batch: Batch, features: Features) -> None:
        self._batch, self._features, moves = batch, features, batch.moves
        count, self._operators = batch.count, len(moves.operators)
        firsts = [
            features.parts(np.frombuffer(features.first(each), np.float32))
            for each in batch.catalogue.sources
        ]
        self._firsts = {name: np.stack([each[name] for each in firsts]) for name in features.shapes}
        self.parts = {name: np.zeros((count, *shape), np.float32) for name, shape in features.shapes.items()}
        """The next step changes them."""
        self._whole, self._models, self._nodes, *_ = self.parts.values()
        self._tabulate_children()
        # Tries and total gain, by episode, node and operator. The node after the last is the whole tree.
        self._by_operator = np.zeros((count, moves.rows + 1, self._operators, 2))
        self._by_model = np.zeros((count, len(moves.models), self._model_tallies.shape[1]))
        self._agreement = np.zeros((moves.rows, count))
        self._last_rise, self._best_score = np.zeros(count, np.int64), np.zeros(count)

    def begin(self, episodes: Ints) -> None:
        problems = self._batch.problem[episodes]
        for name, part in self.parts.items():
            part[episodes] = (
                self._firsts[name][0] if name in ("models", "nodes") else self._firsts[name][problems]
            )
        for tally in self._by_operator, self._by_model, self._agreement.T, self._last_rise, self._best_score:
            tally[episodes] = 0

    def add(self, grown: Grown) -> None:
        episodes, nodes, parents, children, above = grown
        batch, made = self._batch, self._row(episodes, nodes)
        _put_rows(self._nodes, made, self._rows.take(children, 0))
        _write(self._nodes, made - 1, column.IS_NEWEST, 0)

        contents = batch.contents.take(episodes, 1)
        self._write_group_size(
            column.SAME_OUTPUTS, episodes, self._outputs[contents] == self._outputs[children]
        )
        self._add_to_operators(episodes, parents, children)
        self._add_to_models(episodes, children)
        self._write_spending(episodes)

        best = batch.values[ROOT][episodes]
        last_rise = np.where(best > self._best_score[episodes], nodes, self._last_rise[episodes])
        self._best_score[episodes], self._last_rise[episodes] = best, last_rise
        _write(self._whole, episodes, column.BEST_SCORE, best)
        _write(self._whole, episodes, column.STEPS_SINCE_RISE, squashed(nodes - last_rise))

        ancestors = self._row(*reversed(divmod(above, batch.count)))
        _write(self._nodes, ancestors, column.VALUE, batch.values.take(above))
        _write(self._nodes, ancestors, column.VISITS, squashed(batch.visits.take(above)))
        if batch.catalogue.has_probes:
            self._compare(grown, contents)

    def refresh(self) -> None:
        """Writes what is left of the budget, which a masked action lowers too."""
        units = self._batch.left.units
        self._whole[:, column.BUDGET_LEFT] = squashed(units)
        self._whole[:, column.BUDGET_SHARE_LEFT] = units / self._batch.rules.budget.units

    def observation(self) -> Observation:
        self.refresh()
        return {name: part.copy() for name, part in self.parts.items()}

    def _tabulate_children(self) -> None:
        """By the catalogue's numbers. A root has no row to add, and agrees in its outputs with nothing."""
        catalogue, count = self._batch.catalogue, len(self._batch.catalogue.children)
        self._rows = np.zeros((count, len(self._features.node)), np.float32)
        self._outputs, self.model, self.operator = np.full((3, count), -1)
        self._operator_tallies, self._model_tallies = np.zeros((count, 2)), np.zeros((count, 4))
        for number, (child, parent) in enumerate(zip(catalogue.children, catalogue.parents, strict=True)):
            if child is not parent:
                sight, score = (
                    first_sight(child, parent, self._features, self._batch.moves),
                    child.attempt.score,
                )
                self._rows[number], self._outputs[number] = sight.row, sight.outputs
                self.model[number], self.operator[number] = sight.model, sight.operator
                self._operator_tallies[number] = 1, sight.gain
                self._model_tallies[number] = 1, score == 1, score, sight.cost

    def _row(self, episodes: Ints, nodes: Ints) -> Ints:
        return episodes * self._batch.moves.rows + nodes

    def _add_to_operators(self, episodes: Ints, parents: Ints, children: Ints) -> None:
        rows, count = self._batch.moves.rows, self._operators
        operators, more = self.operator[children], self._operator_tallies.take(children, 0)
        first = episodes * (rows + 1) * count + operators
        for part, row, start, node in (
            (self._nodes, self._row(episodes, parents), len(NODE_FEATURES) + count, parents),
            (self._whole, episodes, len(EPISODE_FEATURES), rows),
        ):
            tries, gain = _tally(self._by_operator, first + node * count, more)
            _write(part, row, start + operators, squashed(tries))
            _write(part, row, start + count + operators, gain / tries)

    def _add_to_models(self, episodes: Ints, children: Ints) -> None:
        rows = episodes * self._models.shape[1] + self.model[children]
        tries, passes, score, cost = _tally(self._by_model, rows, self._model_tallies.take(children, 0))
        _write(self._models, rows, column.TRIES, squashed(tries))
        _write(self._models, rows, column.PASSES, squashed(passes))
        _write(self._models, rows, column.MEAN_SCORE, score / tries)
        _write(self._models, rows, column.MEAN_COST, cost / tries)

    def _write_spending(self, episodes: Ints) -> None:
        spent, cap = self._batch.spent, self._batch.rules.budget.tokens
        tokens = spent.tokens[episodes]
        _write(self._whole, episodes, column.TOKEN_SHARE_LEFT, np.maximum(0, 1 - tokens / cap))
        _write(self._whole, episodes, column.TOKENS_SPENT, squashed(tokens, half=1000))
        _write(self._whole, episodes, column.DOLLARS_SPENT, of_dollars(spent.dollars[episodes]))

    def _compare(self, grown: Grown, contents: Ints) -> None:
        episodes, nodes, _, children, _ = grown
        shares = self._batch.catalogue.agreement(children, contents)
        own = nodes * len(episodes) + np.arange(len(episodes))
        shares.put(own, 0)
        in_group, totals = shares == 1, self._agreement.take(episodes, 1) + shares
        in_group.put(own, True)
        totals.put(own, shares.sum(0))
        self._agreement[:, episodes] = totals
        self._nodes[episodes, :, column.AGREEMENT] = squashed(totals).T

        members, which, rows = self._write_group_size(column.AGREEING, episodes, in_group)
        has_model = np.zeros((self._models.shape[1], len(episodes)), bool)
        has_model[self.model[contents[members, which]], which] = True
        _write(self._nodes, rows, column.AGREEING_MODELS, squashed(has_model.sum(0) - 1)[which])

    def _write_group_size(self, at: int, episodes: Ints, in_group: Flags) -> tuple[Ints, Ints, Ints]:
        """Gives each member's node, its place among the episodes, and its row."""
        members, which = in_group.nonzero()
        rows = self._row(episodes[which], members)
        _write(self._nodes, rows, at, squashed(np.bincount(which) - 1)[which])
        return members, which, rows


def _as_rows(table: NDArray[Any]) -> NDArray[Any]:
    return table.reshape(-1, table.shape[-1])


def _put_rows(table: NDArray[Any], rows: Ints, values: NDArray[Any]) -> None:
    """Each as one item, which is several times quicker than as short rows."""
    whole = np.dtype((np.void, values.itemsize * values.shape[1]))
    table.ravel().view(whole)[rows] = values.ravel().view(whole)


def _write(part: NDArray[np.float32], rows: Ints, columns: Any, values: Any) -> None:
    """Rows are counted through all episodes."""
    part.ravel()[rows * part.shape[-1] + columns % part.shape[-1]] = values


def _tally(totals: NDArray[np.float64], rows: Ints, more: NDArray[np.float64]) -> NDArray[np.float64]:
    """Adds to these rows, and gives their columns."""
    new = _as_rows(totals).take(rows, 0) + more
    _put_rows(totals, rows, new)
    return np.transpose(new)
