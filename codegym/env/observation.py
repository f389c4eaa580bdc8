"""The tree as numbers: a row for each node, and one vector for the whole episode."""

from collections import Counter
from collections.abc import Sequence
from typing import Any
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
    *("best_score", "steps_since_rise", "sample_price", "token_price"),
)
BUDGET_LEFT, BUDGET_SHARE_LEFT, TOKEN_SHARE_LEFT = range(3)
BEST_SCORE, STEPS_SINCE_RISE, SAMPLE_PRICE, TOKEN_PRICE = range(3, len(EPISODE_FEATURES))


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
        self._whole[SAMPLE_PRICE], self._whole[TOKEN_PRICE] = price_features(settings)
        self._tallies: dict[tuple[int | None, int], tuple[int, float]] = {}
        self._same_outputs: dict[str, list[int]] = {}
        self._best_score = 0.0
        self._last_rise = ROOT

    def add(self, node: Node) -> None:
        index, above, attempt = node.index, node.parent, node.attempt
        rows, tree, whole = self._rows, self._tree, self._whole
        parent, column = tree.nodes[above].attempt, self._columns[node.operator]
        score, program = attempt.score, attempt.draft.program
        gain = score - parent.score

        row = rows[index]
        row[EXISTS] = row[IS_NEWEST] = row[MADE_BY + column] = 1.0
        row[DEPTH], row[SCORE], row[GAIN] = squashed(node.depth), score, gain
        row[WRONG], row[ERROR], row[TIMEOUT], outputs = _summaries.get(attempt) or _summarise(attempt)
        if not program:
            row[NO_CODE] = 1.0
        elif program == parent.draft.program:
            row[SAME_AS_PARENT] = 1.0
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

        while index >= ROOT:
            rows[index, VALUE], rows[index, VISITS] = tree.values[index], squashed(tree.visits[index])
            index = tree.nodes[index].parent

    def observation(self) -> Observation:
        episode, settings, whole = self._episode, self._episode.settings, self._whole.copy()
        whole[BUDGET_LEFT] = squashed(episode.budget_left)
        whole[BUDGET_SHARE_LEFT] = episode.budget_left / settings.budget
        if settings.token_cap:
            whole[TOKEN_SHARE_LEFT] = max(0, 1 - episode.tokens / settings.token_cap)
        return {"global": whole, "nodes": self._rows.copy()}

    def _tally(self, parent: int | None, column: int, gain: float) -> tuple[float, float]:
        """Adds a try, and returns the features for the number of tries and their mean gain."""
        tries, total = self._tallies.get((parent, column), (0, 0.0))
        self._tallies[parent, column] = tries, total = tries + 1, total + gain
        return squashed(tries), total / tries


Summary = tuple[float, float, float, str]
_summaries: WeakKeyDictionary[Attempt, Summary] = WeakKeyDictionary()


def _summarise(attempt: Attempt) -> Summary:
    """The shares of wrong answers, errors and timeouts, and a key that equal outputs share."""
    counts, tests = Counter(outcome.verdict for outcome in attempt.outcomes), len(attempt.outcomes) or 1
    _summaries[attempt] = summary = (
        counts[Verdict.WRONG] / tests,
        counts[Verdict.ERROR] / tests,
        (counts[Verdict.TIMEOUT] + counts[Verdict.SKIPPED]) / tests,
        digest([(outcome.verdict, outcome.output) for outcome in attempt.outcomes]),
    )
    return summary
