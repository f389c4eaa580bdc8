"""`CodeGymFlat-v0` and `CodeGymFlat-v1`."""

from collections.abc import Callable
from itertools import product
from typing import Any, ClassVar

import gymnasium
import numpy as np
from numpy.typing import NDArray

from codegym.env.env import Info, TreeEnv
from codegym.env.features import Observation
from codegym.env.spaces import Actions
from codegym.env.v0 import CodeGymEnv
from codegym.env.v1 import CodeGymV1Env
from codegym.env.view import View
from codegym.search import ROOT, STOP, Action, State, select
from codegym.search.settings import SettingsError
from codegym.search.state import SUBMIT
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

    def __init__(self, env: TreeEnv) -> None:
        rules, features = env.setup.rules, env.setup.features
        moves = [name for name in rules.moves.names if name != SUBMIT or not rules.agent_submits]
        submissions = list(product([SUBMIT], SUBMISSIONS)) * rules.agent_submits
        self.actions = (*product(moves, RULES), *submissions, *[(STOP.operator, "root")] * rules.can_stop)
        self.features = (
            *features.whole,
            *(f"{model}.{name}" for model in env.models for name in features.model),
            *(f"{node}.{name}" for node in ("root", "best", "newest") for name in features.node),
        )
        self.action_space = Actions(len(self.actions))
        self.observation_space = gymnasium.spaces.Box(-1, 1, (len(self.features),), np.float32)
        self._submits = rules.agent_submits

    def action(self, state: State, choice: int) -> Action:
        move, rule = self.actions[choice]
        if move == SUBMIT and self._submits:
            return Action(SUBMISSIONS[rule](state), SUBMIT)
        if legal := [node.index for node in state.nodes if state.allows(node.index, move)]:
            node = RULES[rule](state, legal)
            return Action(node if node in legal else RULES["best"](state, legal), move)
        if not self._submits:
            return next(iter(state.legal_actions), STOP)
        # Another model would spend money that the agent did not choose to.
        fresh = Action(ROOT, f"expand@{move.partition('@')[2]}")
        return fresh if state.allows(*fresh) else STOP

    def vector(self, state: State, observation: Observation) -> Vector:
        nodes = state.nodes
        best = max(nodes, key=lambda node: node.score).index
        if self._submits:
            best = best_visible(state)
        rows = observation["nodes"][[ROOT, best, len(nodes) - 1]]
        return np.concatenate([observation["global"], *observation.get("models", ()), *rows])


class CodeGymFlatEnv(View[Vector, int | np.integer[Any]]):
    """`CodeGym-v0`, with the same arguments, reward and end, for algorithms that know no masks.

    Action: one of `actions`, an operator and a rule for picking its node. With a price, the last is `stop`.
    If the rule finds no legal node, the operator's best legal node is taken, and if it has none, the first
    legal action of the tree. So no action is wasted.

    Observation: the global features, then the rows of the root, the best node and the newest node.
    """

    _tree_env_type: ClassVar[Callable[..., TreeEnv]] = CodeGymEnv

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


class CodeGymFlatV1Env(CodeGymFlatEnv):
    """`CodeGym-v1`, with the same arguments, reward and end, for algorithms that know no masks.

    Action: one of `actions`: a move and a rule for picking its node, "submit" and a rule, or `stop`. A move
    that has no legal node asks its model for a fresh program, and if that is not legal either, it is `stop`.

    Observation: the global features, each model's row, and the rows of the root, best and newest node.
    """

    _tree_env_type = CodeGymV1Env

    def _info(self, info: Info) -> Info:
        return info | {"action_mask": self.action_masks().view(np.int8)}
