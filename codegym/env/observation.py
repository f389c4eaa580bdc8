"""One episode as numbers. Only what a new node changes is written, and only once it is asked for."""

from array import array
from collections import Counter
from typing import NamedTuple

import numpy as np

from codegym.env.features import (
    EPISODE_FEATURES,
    LAST_EPISODE_FEATURES,
    LAST_NODE_FEATURES,
    MODEL_FEATURES,
    NODE_FEATURES,
    Features,
    Observation,
    of_dollars,
    of_model_price,
    squashed,
)
from codegym.judge import Verdict
from codegym.search import ROOT
from codegym.search.episode import Episode
from codegym.search.moves import Moves
from codegym.search.source import Child

VALUE, VISITS, SAME_OUTPUTS, IS_NEWEST = map(
    NODE_FEATURES.index, ("value", "visits", "same_outputs", "is_newest")
)
BUDGET_LEFT, BUDGET_SHARE_LEFT, TOKEN_SHARE_LEFT, BEST_SCORE, STEPS_SINCE_RISE, _, _, TOKENS_SPENT = range(
    len(EPISODE_FEATURES)
)
# Counted from the end of a row.
AGREEING, AGREEING_MODELS, AGREEMENT = range(
    LAST_NODE_FEATURES.index("agreeing") - len(LAST_NODE_FEATURES), 0
)
DOLLARS_SPENT = LAST_EPISODE_FEATURES.index("dollars_spent") - len(LAST_EPISODE_FEATURES)
TRIES, PASSES, MEAN_SCORE, MEAN_COST = range(MODEL_FEATURES.index("tries"), len(MODEL_FEATURES))


class FirstSight(NamedTuple):
    """A node as it is first seen. That is the same in every episode, as a child has only one parent."""

    row: "array[float]"
    outputs: int
    """A key that nodes with equal outputs share."""
    gain: float
    cost: float
    """Its dollars, as a feature."""
    model: int
    operator: int


def first_sight(child: Child, parent: Child, features: Features, moves: Moves) -> FirstSight:
    if child.features is None:
        attempt, program = child.attempt, child.attempt.draft.program
        verdicts, tests = Counter([each.verdict for each in attempt.outcomes]), len(attempt.outcomes) or 1
        model, operator = moves.parts(child.move)
        if child.operator in moves.operators:  # append on the root counts as expand
            operator = moves.operators.index(child.operator)
        gain, cost = attempt.score - parent.attempt.score, float(of_dollars(attempt.dollars))
        named = {
            **dict.fromkeys(("exists", "is_newest", f"made_by_{moves.operators[operator]}"), 1),
            **dict.fromkeys(("score", "value"), attempt.score),
            "depth": squashed(child.depth),
            "visits": squashed(1),
            "gain": gain,
            "wrong": verdicts[Verdict.WRONG] / tests if attempt.outcome is None else 1 - attempt.outcome,
            "error": verdicts[Verdict.ERROR] / tests,
            "timeout": (verdicts[Verdict.TIMEOUT] + verdicts[Verdict.SKIPPED]) / tests,
            "no_code": not attempt.is_answer,
            "same_as_parent": bool(program) and program == parent.attempt.draft.program,
            "passes": attempt.score == 1,
            "price": of_model_price((moves.models[model].price or (0, 0))[1]),
            "cost": cost,
            "length": squashed(attempt.completion_tokens, half=300),
        }
        row = array("f", [named.get(name, 0) for name in features.node])
        outputs = hash(attempt.outcomes if attempt.outcome is None else child.id)
        child.features = FirstSight(row, outputs, gain, cost, model, operator)
    sight: FirstSight = child.features
    return sight


class Observer:
    """It writes to an `array`, which takes single numbers several times faster than NumPy."""

    def __init__(self, episode: Episode, features: Features) -> None:
        self._episode, self._tree, self.features, self.names = episode, episode.tree, features, features.names
        self._flat = array("f", features.first(episode.source))
        self._start, self._width = features.nodes_start, len(features.node)
        self._operators = len(episode.moves.operators)
        self._tallies: dict[int, tuple[int, float]] = {}
        self._same_outputs: dict[int, list[int]] = {}
        self._best_score, self._last_rise = 0.0, ROOT
        self._by_model: dict[int, tuple[int, int, float, float]] = {}
        self._agreement = [0.0]

    def _add(self, node: int) -> None:
        flat, tree, start, width = self._flat, self._tree, self._start, self._width
        above, child, at = tree.parents[node], tree.contents[node], start + node * width
        sight = child.features or first_sight(child, tree.contents[above], self.features, self._episode.moves)
        flat[at : at + width] = sight.row
        flat[at - width + IS_NEWEST] = 0

        alike = self._same_outputs.setdefault(sight.outputs, [])
        alike.append(node)
        if len(alike) > 1:
            others = squashed(len(alike) - 1)
            for each in alike:
                flat[start + each * width + SAME_OUTPUTS] = others

        self._tally(start + above * width + len(NODE_FEATURES) + self._operators + sight.operator, sight.gain)
        self._tally(len(EPISODE_FEATURES) + sight.operator, sight.gain)
        if (score := child.attempt.score) > self._best_score:
            flat[BEST_SCORE] = self._best_score = score
            self._last_rise = node
        flat[STEPS_SINCE_RISE] = squashed(node - self._last_rise)
        flat[TOKENS_SPENT] = squashed(self._episode.spent.tokens, half=1000)

        while above >= ROOT:
            at = start + above * width
            flat[at + VALUE], flat[at + VISITS] = tree.values[above], squashed(tree.visits[above])
            above = tree.parents[above]
        self._add_to_model(child)
        self._compare(node)

    def observation(self) -> Observation:
        for node in range(len(self._agreement), len(self._tree.contents)):
            self._add(node)
        flat, left, whole = self._flat, self._episode.left, self._episode.rules.budget
        flat[BUDGET_LEFT], flat[BUDGET_SHARE_LEFT] = squashed(left.units), left.units / whole.units
        if left.tokens < whole.tokens:
            flat[TOKEN_SHARE_LEFT] = max(0, 1 - self._episode.spent.tokens / whole.tokens)
        return self.features.parts(np.array(flat))

    def _tally(self, at: int, gain: float) -> None:
        """Adds a try to the column for an operator's tries, and to that for their mean gain."""
        tries, total = self._tallies.get(at, (0, 0.0))
        self._tallies[at] = tries, total = tries + 1, total + gain
        self._flat[at], self._flat[at + self._operators] = squashed(tries), total / tries

    def _add_to_model(self, child: Child) -> None:
        flat, start = self._flat, self.features.models_start
        sight, score = child.features, child.attempt.score
        flat[start + DOLLARS_SPENT] = of_dollars(self._episode.spent.dollars)

        tries, passes, scores, costs = self._by_model.get(sight.model, (0, 0, 0.0, 0.0))
        tallies = tries + 1, passes + (score == 1), scores + score, costs + sight.cost
        tries, passes, scores, costs = self._by_model[sight.model] = tallies
        at = start + sight.model * len(MODEL_FEATURES)
        flat[at + TRIES], flat[at + PASSES] = squashed(tries), squashed(passes)
        flat[at + MEAN_SCORE], flat[at + MEAN_COST] = scores / tries, costs / tries

    def _compare(self, node: int) -> None:
        flat, contents, totals, width = self._flat, self._tree.contents, self._agreement, self._width
        attempt, first_end, group = contents[node].attempt, self._start + width, [node]
        totals.append(0.0)
        if not attempt.probed:
            return
        for other in range(1, node):
            if share := attempt.agreement(contents[other].attempt):
                totals[other] += share
                totals[node] += share
                flat[first_end + other * width + AGREEMENT] = squashed(totals[other])
                if share == 1:
                    group.append(other)
        flat[first_end + node * width + AGREEMENT] = squashed(totals[node])
        if len(group) > 1:
            others = squashed(len(group) - 1)
            other_models = squashed(len({contents[each].model for each in group}) - 1)
            for each in group:
                end = first_end + each * width
                flat[end + AGREEING], flat[end + AGREEING_MODELS] = others, other_models
