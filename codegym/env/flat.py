"""`CodeGymFlat-v0`."""

from collections.abc import Callable
from itertools import product
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from codegym.env.env import CodeGymEnv, Info
from codegym.env.observation import Observation
from codegym.search import ROOT, STOP, Action, State, select
from codegym.search.settings import SettingsError

Vector = NDArray[np.float32]

# Each picks among the nodes that an operator is legal on, which are never none.
RULES: dict[str, Callable[[State, list[int]], int]] = {
    "root": lambda state, legal: ROOT,
    "best": lambda state, legal: max(legal, key=lambda node: state.nodes[node].score),
    "newest": lambda state, legal: legal[-1],
    "ucb": lambda state, legal: select(state, legal.__contains__),
}


class CodeGymFlatEnv(gymnasium.Env[Vector, int | np.integer[Any]]):
    """`CodeGym-v0`, with the same arguments, reward and end, for algorithms that know no masks.

    Action: one of `actions`, an operator and a rule for picking its node. With a price, the last is `stop`.
    If the rule finds no legal node, the operator's best legal node is taken, and if it has none, the first
    legal action of the tree. So no action is wasted.

    Observation: the global features, then the rows of the root, the best node and the newest node.
    """

    metadata = CodeGymEnv.metadata

    def __init__(self, *arguments: Any, **options: Any) -> None:
        self.tree_env = tree_env = CodeGymEnv(*arguments, **options)
        self.render_mode = tree_env.render_mode
        stop = [(STOP.operator, "root")] if tree_env.setup.settings.priced else []
        self.actions = (*product(tree_env.operators, RULES), *stop)
        rows = (f"{node}.{name}" for node in ("root", "best", "newest") for name in tree_env.node_features)
        self.features = (*tree_env.global_features, *rows)
        self.action_space = gymnasium.spaces.Discrete(len(self.actions))
        self.observation_space = gymnasium.spaces.Box(-1, 1, (len(self.features),), np.float32)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Vector, Info]:
        super().reset(seed=seed)
        self.tree_env.np_random = self.np_random
        observation, info = self.tree_env.reset(options=options)
        return self._flattened(observation), info

    def step(self, action: int | np.integer[Any]) -> tuple[Vector, float, bool, bool, Info]:
        observation, reward, terminated, truncated, info = self.tree_env.step(self.decode(action))
        return self._flattened(observation), reward, terminated, truncated, info

    def decode(self, action: int | np.integer[Any]) -> Action:
        """What the action means in the present state."""
        if action not in self.action_space:
            raise SettingsError(f"The action is {action!r}; it must be an integer below {len(self.actions)}.")
        operator, rule = self.actions[action]
        state = self.tree_env.state
        if legal := [node.index for node in state.nodes if state.allows(node.index, operator)]:
            node = RULES[rule](state, legal)
            return Action(node if node in legal else RULES["best"](state, legal), operator)
        return next(iter(state.legal_actions), STOP)

    def render(self) -> str | None:
        return self.tree_env.render()

    def close(self) -> None:
        self.tree_env.close()

    def _flattened(self, observation: Observation) -> Vector:
        nodes = self.tree_env.state.nodes
        best = max(nodes, key=lambda node: node.score).index
        return np.concatenate([observation["global"], *observation["nodes"][[ROOT, best, len(nodes) - 1]]])
