"""The tree as numbers: a row for each node, and one vector for the whole episode."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from codegym.judge import Outcome, Verdict
from codegym.search import ROOT, Node
from codegym.search.episode import Episode

Observation = dict[str, NDArray[np.float32]]

FIXED_FEATURES = (
    "exists",
    "depth",
    "score",
    "gain",
    "wrong",
    "error",
    "timeout",
    "no_code",
    "same_as_parent",
)
CHANGING_FEATURES = ("value", "visits", "same_outputs", "is_newest")
EPISODE_FEATURES = (
    *("budget_left", "budget_share_left", "token_share_left"),
    *("best_score", "steps_since_rise", "sample_price", "token_price"),
)
VALUE, VISITS, SAME_OUTPUTS, IS_NEWEST = range(
    len(FIXED_FEATURES), len(FIXED_FEATURES) + len(CHANGING_FEATURES)
)


def node_features(operators: Sequence[str]) -> tuple[str, ...]:
    per_operator = (f"{kind}_{name}" for kind in ("made_by", "tries", "gain") for name in operators)
    return *FIXED_FEATURES, *CHANGING_FEATURES, *per_operator


def global_features(operators: Sequence[str]) -> tuple[str, ...]:
    return *EPISODE_FEATURES, *(f"{kind}_{name}" for kind in ("tries", "gain") for name in operators)


def observation_space(budget: int, operators: Sequence[str]) -> spaces.Space[Any]:
    nodes = spaces.Box(-1, 1, (budget + 1, len(node_features(operators))), np.float32)
    return spaces.Dict(
        {"global": spaces.Box(-1, 1, (len(global_features(operators)),), np.float32), "nodes": nodes}
    )


def squashed(amount: float, half: float = 4) -> float:
    """Maps 0 to 0 and `half` to 0.5, and stays below 1. It means the same at every budget."""
    return amount / (amount + half)


class Observer:
    """Updates only what a new node changes."""

    def __init__(self, episode: Episode) -> None:
        self._episode, self._tree = episode, episode.tree
        self._columns = {operator.name: column for column, operator in enumerate(episode.workbench.operators)}
        count = len(self._columns)
        self._made_by, self._tries, self._gain = (IS_NEWEST + 1 + block * count for block in range(3))
        self._rows = np.zeros((episode.settings.budget + 1, self._gain + count), np.float32)
        self._rows[ROOT, [0, IS_NEWEST]] = 1
        self._by_operator = [0.0] * (2 * count)
        self._tallies: dict[tuple[int | None, int], tuple[int, float]] = {}
        self._same_outputs: defaultdict[tuple[Outcome, ...], list[int]] = defaultdict(list)
        self._best_score = 0.0
        self._last_rise = ROOT

    def add(self, node: Node) -> None:
        rows, parent, column = self._rows, self._tree.nodes[node.parent], self._columns[node.operator]
        gain = node.score - parent.score
        rows[node.index, : len(FIXED_FEATURES)] = _fixed_features(node, parent)
        rows[node.index, self._made_by + column] = 1
        rows[node.index - 1, IS_NEWEST], rows[node.index, IS_NEWEST] = 0, 1
        for index in self._tree.path_to_root(node.index):
            rows[index, VALUE] = self._tree.values[index]
            rows[index, VISITS] = squashed(self._tree.visits[index])

        alike = self._same_outputs[node.outcomes]
        alike.append(node.index)
        if len(alike) > 1:
            rows[alike, SAME_OUTPUTS] = squashed(len(alike) - 1)

        here, overall = self._count(parent.index, column, gain), self._count(None, column, gain)
        rows[parent.index, self._tries + column], rows[parent.index, self._gain + column] = here
        self._by_operator[column], self._by_operator[len(self._columns) + column] = overall
        if node.score > self._best_score:
            self._best_score, self._last_rise = node.score, node.index

    def observation(self) -> Observation:
        episode, settings = self._episode, self._episode.settings
        whole = [
            squashed(episode.budget_left),
            episode.budget_left / settings.budget,
            max(0, 1 - episode.tokens / settings.token_cap) if settings.token_cap else 1,
            self._best_score,
            squashed(len(self._tree.nodes) - 1 - self._last_rise),
            squashed(settings.sample_price, half=0.02),
            squashed(settings.token_price, half=0.0001),
            *self._by_operator,
        ]
        return {"global": np.array(whole, np.float32), "nodes": self._rows.copy()}

    def _count(self, parent: int | None, column: int, gain: float) -> tuple[float, float]:
        """Adds a try, and returns the features for the number of tries and their mean gain."""
        tries, total = self._tallies.get((parent, column), (0, 0.0))
        self._tallies[parent, column] = tries, total = tries + 1, total + gain
        return squashed(tries), total / tries


def _fixed_features(node: Node, parent: Node) -> list[float]:
    verdicts = [outcome.verdict for outcome in node.outcomes]
    tests = len(verdicts) or 1
    return [
        1,
        squashed(node.depth),
        node.score,
        node.score - parent.score,
        verdicts.count(Verdict.WRONG) / tests,
        verdicts.count(Verdict.ERROR) / tests,
        (verdicts.count(Verdict.TIMEOUT) + verdicts.count(Verdict.SKIPPED)) / tests,
        not node.program,
        bool(node.program) and node.program == parent.program,
    ]
