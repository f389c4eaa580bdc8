"""Many episodes as numbers: what `V1Observer` writes for one, written for all of a batch at once."""

import numpy as np
from numpy.typing import NDArray

from codegym.env import observation as column
from codegym.env.features import EPISODE_FEATURES, NODE_FEATURES, Features, Observation, of_dollars, squashed
from codegym.env.observation import first_sight
from codegym.search import ROOT
from codegym.search.batch import Batch, Grown
from codegym.search.catalogue import Ints


class BatchObserver:
    def __init__(self, batch: Batch, features: Features) -> None:
        self._batch, self._features, catalogue, moves = batch, features, batch.catalogue, batch.moves
        count, self._operators = len(batch.every), len(moves.operators)
        self._flat = np.zeros((count, features.size), np.float32)
        self.parts = features.parts(self._flat)
        """Views, which the next step changes."""
        self._whole, self._models, self._nodes = self.parts.values()

        # By the catalogue's numbers. A root has no row to add, and agrees in its outputs with nothing.
        self._rows = np.zeros((len(catalogue.children), len(features.node)), np.float32)
        self._outputs, self.model, self._operator = np.full((3, len(catalogue.children)), -1)
        self._gain, self._cost = np.zeros((2, len(catalogue.children)))
        ids: dict[str, int] = {}
        for number, (child, parent) in enumerate(zip(catalogue.children, catalogue.parents, strict=True)):
            if child is not parent:
                row, outputs, gain, cost, model, operator = first_sight(child, parent, features, moves)
                self._rows[number], self._outputs[number] = row, ids.setdefault(outputs, len(ids))
                self._gain[number], self._cost[number] = gain, cost
                self.model[number], self._operator[number] = model, operator

        # The row after the last node's is for the whole tree.
        self._tries, self._gains = np.zeros((2, count, moves.rows + 1, self._operators))
        self._by_model = np.zeros((count, len(moves.models), 4))
        self._agreement = np.zeros((count, moves.rows))
        self._last_rise, self._best_score = np.zeros(count, np.int64), np.zeros(count)

    def begin(self, episodes: Ints) -> None:
        catalogue, problems = self._batch.catalogue, self._batch.problem[episodes]
        self._flat[episodes] = self._features.blank
        self._whole[episodes, column.HOLDS_OUT] = catalogue.holds_out[problems]
        self._whole[episodes, column.VISIBLE_TESTS] = squashed(catalogue.visible_tests[problems])
        for tally in (
            self._tries,
            self._gains,
            self._by_model,
            self._agreement,
            self._last_rise,
            self._best_score,
        ):
            tally[episodes] = 0

    def add(self, grown: Grown) -> None:
        episodes, nodes, parents, children = grown
        batch, rows, whole = self._batch, self._nodes, self._whole
        rows[episodes, nodes] = self._rows[children]
        rows[episodes, nodes - 1, column.IS_NEWEST] = 0

        contents = batch.contents[episodes]
        which, alike = (self._outputs[contents] == self._outputs[children, None]).nonzero()
        rows[episodes[which], alike, column.SAME_OUTPUTS] = squashed(np.bincount(which) - 1)[which]

        operators, gains = self._operator[children], self._gain[children]
        at = len(NODE_FEATURES) + self._operators + operators
        tallies = self._tally((episodes, parents, operators), gains)
        rows[episodes, parents, at], rows[episodes, parents, at + self._operators] = tallies
        at = len(EPISODE_FEATURES) + operators
        whole[episodes, at], whole[episodes, at + self._operators] = self._tally(
            (episodes, -1, operators), gains
        )

        best = batch.values[episodes, ROOT]
        self._last_rise[episodes] = np.where(
            best > self._best_score[episodes], nodes, self._last_rise[episodes]
        )
        whole[episodes, column.BEST_SCORE] = self._best_score[episodes] = best
        whole[episodes, column.STEPS_SINCE_RISE] = squashed(nodes - self._last_rise[episodes])
        self._follow_paths(episodes, parents)
        self._add_to_models(episodes, children)
        if batch.catalogue.has_probes:
            self._compare(grown, contents)

    def refresh(self) -> None:
        """Writes what is spent and what is left."""
        spent, left, budget, whole = (
            self._batch.spent,
            self._batch.left,
            self._batch.rules.budget,
            self._whole,
        )
        whole[:, column.BUDGET_LEFT] = squashed(left.units)
        whole[:, column.BUDGET_SHARE_LEFT] = left.units / budget.units
        whole[:, column.TOKEN_SHARE_LEFT] = np.maximum(0, 1 - spent.tokens / budget.tokens)
        whole[:, column.TOKENS_SPENT] = squashed(spent.tokens, half=1000)
        whole[:, column.DOLLARS_SPENT] = of_dollars(spent.dollars)

    def observation(self) -> Observation:
        self.refresh()
        return self._features.parts(self._flat.copy())

    def _tally(
        self, at: tuple[Ints, Ints | int, Ints], gains: NDArray[np.float64]
    ) -> tuple[NDArray[np.float64], ...]:
        self._tries[at] = tries = self._tries[at] + 1
        self._gains[at] = total = self._gains[at] + gains
        return squashed(tries), total / tries

    def _follow_paths(self, episodes: Ints, nodes: Ints) -> None:
        batch = self._batch
        while len(episodes):
            self._nodes[episodes, nodes, column.VALUE] = batch.values[episodes, nodes]
            self._nodes[episodes, nodes, column.VISITS] = squashed(batch.visits[episodes, nodes])
            [below_root] = nodes.nonzero()
            episodes = episodes[below_root]
            nodes = batch.parents[episodes, nodes[below_root]]

    def _add_to_models(self, episodes: Ints, children: Ints) -> None:
        scores, at = self._batch.catalogue.visible_score[children], (episodes, self.model[children])
        more = np.stack([np.ones(len(scores)), scores == 1, scores, self._cost[children]], axis=1)
        self._by_model[at] = tallies = self._by_model[at] + more
        features = np.concatenate([squashed(tallies[:, :2]), tallies[:, 2:] / tallies[:, :1]], axis=1)
        self._models[(*at, slice(column.TRIES, None))] = features

    def _compare(self, grown: Grown, contents: Ints) -> None:
        episodes, nodes, _, children = grown
        shares = self._batch.catalogue.agreement(children[:, None], contents)
        own = np.arange(len(episodes)), nodes
        shares[own] = 0
        in_group = shares == 1
        totals = self._agreement[episodes] + shares
        totals[own], in_group[own] = shares.sum(1), True
        self._agreement[episodes] = totals
        self._nodes[episodes, :, column.AGREEMENT] = squashed(totals)

        which, members = in_group.nonzero()
        has_model = np.zeros((len(episodes), self._models.shape[1]), bool)
        has_model[which, self.model[contents[which, members]]] = True
        self._nodes[episodes[which], members, column.AGREEING] = squashed(np.bincount(which) - 1)[which]
        self._nodes[episodes[which], members, column.AGREEING_MODELS] = squashed(has_model.sum(1) - 1)[which]
