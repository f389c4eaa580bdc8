"""The tree as numbers: a row for each node, and one vector for the whole episode."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from codegym.judge import Verdict
from codegym.search import ROOT, Attempt, Node
from codegym.search.episode import Episode
from codegym.search.settings import Settings
from codegym.tape import digest

Observation = dict[str, NDArray[np.float32]]

NODE_FEATURES = (
    *("exists", "depth", "score", "gain", "wrong", "error", "timeout", "no_code", "same_as_parent"),
    *("value", "visits", "same_outputs", "is_newest"),
)
EXISTS, DEPTH, SCORE, GAIN, WRONG, ERROR, TIMEOUT, NO_CODE, SAME_AS_PARENT = range(9)
VALUE, VISITS, SAME_OUTPUTS, IS_NEWEST, MADE_BY = range(9, len(NODE_FEATURES) + 1)

EPISODE_FEATURES = (
    *("budget_left", "budget_share_left", "token_share_left"),
    *("best_score", "steps_since_rise", "sample_price", "token_price", "tokens_spent"),
)
BUDGET_LEFT, BUDGET_SHARE_LEFT, TOKEN_SHARE_LEFT = range(3)
BEST_SCORE, STEPS_SINCE_RISE, SAMPLE_PRICE, TOKEN_PRICE, TOKENS_SPENT = range(3, len(EPISODE_FEATURES))


def node_features(operators: Sequence[str]) -> tuple[str, ...]:
    per_operator = (f"{kind}_{name}" for kind in ("made_by", "tries", "gain") for name in operators)
    return *NODE_FEATURES, *per_operator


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


def price_features(settings: Settings) -> tuple[float, float]:
    return squashed(settings.sample_price, half=0.02), squashed(settings.token_price, half=0.0001)


class Arrival(NamedTuple):
    """A node as it is first seen. That is the same in every episode, as an attempt has only one parent."""

    row: NDArray[np.float32]
    outputs: str
    """A key that nodes with equal outputs share."""
    score: float
    gain: float


_arrivals: WeakKeyDictionary[Attempt, Arrival] = WeakKeyDictionary()


class Observer:
    """Updates only what a new node changes."""

    def __init__(self, episode: Episode) -> None:
        self._episode, self._tree, settings = episode, episode.tree, episode.settings
        self._columns = episode.workbench.columns
        self._count = count = len(self._columns)
        self._rows = np.zeros((settings.budget + 1, MADE_BY + 3 * count), np.float32)
        self._rows[ROOT, EXISTS] = self._rows[ROOT, IS_NEWEST] = 1
        self._whole = np.zeros(len(EPISODE_FEATURES) + 2 * count, np.float32)
        self._whole[TOKEN_SHARE_LEFT] = 1
        if settings.priced:
            self._whole[SAMPLE_PRICE], self._whole[TOKEN_PRICE] = price_features(settings)
        self._tallies: dict[tuple[int | None, int], tuple[int, float]] = {}
        self._same_outputs: dict[str, list[int]] = {}
        self._best_score = 0.0
        self._last_rise = ROOT

    def add(self, node: Node) -> None:
        rows, tree, whole = self._rows, self._tree, self._whole
        index, above, column = node.index, node.parent, self._columns[node.operator]
        rows[index], outputs, score, gain = _arrivals.get(node.attempt) or self._arrival(node)
        rows[index - 1, IS_NEWEST] = 0.0

        alike = self._same_outputs.setdefault(outputs, [])
        alike.append(index)
        if len(alike) > 1:
            others = squashed(len(alike) - 1)
            for each in alike:
                rows[each, SAME_OUTPUTS] = others

        tries = MADE_BY + self._count + column
        rows[above, tries], rows[above, tries + self._count] = self._tally(above, column, gain)
        tries = len(EPISODE_FEATURES) + column
        whole[tries], whole[tries + self._count] = self._tally(None, column, gain)
        if score > self._best_score:
            whole[BEST_SCORE] = self._best_score = score
            self._last_rise = index
        whole[STEPS_SINCE_RISE] = squashed(index - self._last_rise)
        whole[TOKENS_SPENT] = squashed(self._episode.tokens, half=1000)

        while above >= ROOT:
            rows[above, VALUE], rows[above, VISITS] = tree.values[above], squashed(tree.visits[above])
            above = tree.nodes[above].parent

    def observation(self) -> Observation:
        episode, settings, whole = self._episode, self._episode.settings, self._whole.copy()
        whole[BUDGET_LEFT] = squashed(episode.budget_left)
        whole[BUDGET_SHARE_LEFT] = episode.budget_left / settings.budget
        if settings.token_cap:
            whole[TOKEN_SHARE_LEFT] = max(0, 1 - episode.tokens / settings.token_cap)
        return {"global": whole, "nodes": self._rows.copy()}

    def _arrival(self, node: Node) -> Arrival:
        parent, row = self._tree.nodes[node.parent], np.zeros_like(self._rows[ROOT])
        verdicts, tests = Counter(outcome.verdict for outcome in node.outcomes), len(node.outcomes) or 1
        row[[EXISTS, IS_NEWEST, MADE_BY + self._columns[node.operator]]] = 1
        row[DEPTH], row[VISITS] = squashed(node.depth), squashed(1)
        row[SCORE] = row[VALUE] = node.score
        row[GAIN] = gain = node.score - parent.score
        row[WRONG], row[ERROR] = verdicts[Verdict.WRONG] / tests, verdicts[Verdict.ERROR] / tests
        row[TIMEOUT] = (verdicts[Verdict.TIMEOUT] + verdicts[Verdict.SKIPPED]) / tests
        row[NO_CODE] = not node.program
        row[SAME_AS_PARENT] = bool(node.program) and node.program == parent.program
        outputs = digest([(outcome.verdict, outcome.output) for outcome in node.outcomes])
        return _arrivals.setdefault(node.attempt, Arrival(row, outputs, node.score, gain))

    def _tally(self, parent: int | None, column: int, gain: float) -> tuple[float, float]:
        """Adds a try, and returns the features for the number of tries and their mean gain."""
        tries, total = self._tallies.get((parent, column), (0, 0.0))
        self._tallies[parent, column] = tries, total = tries + 1, total + gain
        return squashed(tries), total / tries
