"""`CodeGymFlat-v1`."""

from collections.abc import Callable
from itertools import product
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from codegym.env.env import CodeGymV1Env, Info
from codegym.env.features import Observation
from codegym.env.spaces import Actions
from codegym.env.view import View
from codegym.search import ROOT, STOP, Action, State, select
from codegym.search.moves import SUBMIT
from codegym.search.settings import SettingsError
from codegym.search.submitting import best_visible, vote

Vector = NDArray[np.float32]

# Each picks among the nodes that a move is legal on, which are never none.
RULES: dict[str, Callable[[State, list[int]], int]] = {
    "root": lambda state, legal: ROOT,
    "best": lambda state, legal: max(legal, key=lambda node: state.nodes[node].score),
    "newest": lambda state, legal: legal[-1],
    "ucb": lambda state, legal: select(state, legal.__contains__),
}
SUBMISSIONS: dict[str, Callable[[State], int]] = {
    "best": best_visible,
    "newest": lambda state: len(state.nodes) - 1,
    "vote": vote,
}


class Flattening:
    """Turns a tree env's observation into one vector, and a fixed list of choices into its actions."""

    def __init__(self, env: CodeGymV1Env) -> None:
        features, moves = env.setup.features, env.moves[:-1]
        self.actions = (*product(moves, RULES), *product([SUBMIT], SUBMISSIONS), (STOP.operator, "root"))
        self.features = (
            *features.whole,
            *(f"{model}.{name}" for model in env.models for name in features.model),
            *(f"{node}.{name}" for node in ("root", "best", "newest") for name in features.node),
            *features.problem.names,
        )
        self.action_space = Actions(len(self.actions), env.moves)
        self.observation_space = gymnasium.spaces.Box(-1, 1, (len(self.features),), np.float32)

    def action(self, state: State, choice: int) -> Action:
        move, rule = self.actions[choice]
        if move == SUBMIT:
            return Action(SUBMISSIONS[rule](state), SUBMIT)
        if legal := [node.index for node in state.nodes if state.allows(node.index, move)]:
            node = RULES[rule](state, legal)
            return Action(node if node in legal else RULES["best"](state, legal), move)
        # Another model would spend money that the agent did not choose to.
        fresh = Action(ROOT, f"expand@{move.partition('@')[2]}")
        return fresh if state.allows(*fresh) else STOP

    def vector(self, state: State, observation: Observation) -> Vector:
        rows = observation["nodes"][[ROOT, best_visible(state), len(state.nodes) - 1]]
        return np.concatenate(
            [observation["global"], *observation["models"], *rows, observation.get("problem", ())],
            dtype=np.float32,
        )


class CodeGymFlatV1Env(View[Vector, int | np.integer[Any]]):
    """`CodeGym-v1`, with the same arguments, reward and end, for algorithms that know no masks.

    Action: one of `actions`: a move and a rule for picking its node, "submit" and a rule, or `stop`. If the
    rule finds no legal node, the move's best one is taken. A move that has none asks its model for a fresh
    program, and if that is not legal either, it is `stop`.

    Observation: the global features, each model's row, and the rows of the root, best and newest node, and
    the problem's features.
    """

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._flattening = Flattening(self.tree_env)
        self.actions, self.features = self._flattening.actions, self._flattening.features
        self.action_space = self._flattening.action_space
        self.observation_space = self._flattening.observation_space

    def action_masks(self) -> NDArray[np.bool_]:
        return np.ones(len(self.actions), bool)

    def decode(self, action: int | np.integer[Any]) -> Action:
        if action not in self.action_space:
            raise SettingsError(f"The action is {action!r}; it must be an integer below {len(self.actions)}.")
        return self._flattening.action(self.state, int(action))

    def _seen(self, observation: Observation, info: Info) -> Vector:
        return self._flattening.vector(self.state, observation)

    def _info(self, info: Info) -> Info:
        return info | {"action_mask": self.action_masks().view(np.int8)}
