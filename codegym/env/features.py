"""The observation's columns, and how an amount becomes a number from -1 to 1."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from codegym.env.problem_features import ProblemFeatures
from codegym.search.rules import Rules
from codegym.search.settings import Settings
from codegym.search.source import Source
from codegym.search.state import Observation as Observation

NODE_FEATURES = (
    *("exists", "depth", "score", "gain", "wrong", "error", "timeout", "no_code", "same_as_parent"),
    *("value", "visits", "same_outputs", "is_newest"),
)
EPISODE_FEATURES = (
    *("budget_left", "budget_share_left", "token_share_left"),
    *("best_score", "steps_since_rise", "sample_price", "token_price", "tokens_spent"),
)
# These come after the operators' columns.
LAST_NODE_FEATURES = "passes", "price", "cost", "length", "agreeing", "agreeing_models", "agreement"
LAST_EPISODE_FEATURES = "holds_out", "visible_tests", "dollar_price", "dollars_spent"
MODEL_FEATURES = "prompt_price", "completion_price", "tries", "passes", "mean_score", "mean_cost"


def node_features(operators: Sequence[str]) -> tuple[str, ...]:
    per_operator = (f"{kind}_{name}" for kind in ("made_by", "tries", "gain") for name in operators)
    return *NODE_FEATURES, *per_operator


def global_features(operators: Sequence[str]) -> tuple[str, ...]:
    return *EPISODE_FEATURES, *(f"{kind}_{name}" for kind in ("tries", "gain") for name in operators)


def squashed(amount: Any, half: float = 4) -> Any:
    """Maps 0 to 0 and `half` to 0.5, and stays below 1. It means the same at every budget."""
    return amount / (amount + half)


def decades(amount: Any, least: float) -> Any:
    """For money, which spans many powers of ten. It is 0 at 0, and 0.5 at a million times `least`."""
    log10: Any = math.log10 if isinstance(amount, float) else np.log10  # NumPy is slow on one number
    return squashed(log10(1 + amount / least), half=6)


def price_features(settings: Settings) -> tuple[float, float]:
    return squashed(settings.sample_price, half=0.02), squashed(settings.token_price, half=0.0001)


def of_dollars(dollars: Any) -> Any:
    return decades(dollars, least=1e-7)


def of_model_price(dollars_per_million: Any) -> Any:
    return decades(dollars_per_million, least=1e-3)


def of_dollar_price(reward_per_dollar: Any) -> Any:
    return decades(reward_per_dollar, least=0.01)


class Features:
    """Names each part's columns. One flat array holds the parts, so that an observation is one copy."""

    def __init__(self, rules: Rules, problem: ProblemFeatures) -> None:
        moves, self.problem = rules.moves, problem
        self.node = node_features(moves.operators) + LAST_NODE_FEATURES
        self.whole = global_features(moves.operators) + LAST_EPISODE_FEATURES
        self.model = MODEL_FEATURES
        self.names = {
            "global": self.whole,
            "models": self.model,
            "nodes": self.node,
            "problem": problem.names,
        }
        self.shapes: dict[str, tuple[int, ...]] = {
            "global": (len(self.whole),),
            "models": (len(moves.models), len(self.model)),
            "nodes": (moves.rows, len(self.node)),
        }
        if problem.names:
            self.shapes["problem"] = (len(problem.names),)
        self.models_start = len(self.whole)
        self.nodes_start = self.models_start + len(moves.models) * len(self.model)
        self.problem_start = self.nodes_start + moves.rows * len(self.node)
        self.size = self.problem_start + len(problem.names)
        self.blank = self._blank(rules)
        self._firsts: dict[str, bytes] = {}

    @property
    def space(self) -> spaces.Space[Any]:
        return spaces.Dict(
            {name: spaces.Box(-1, 1, shape, np.float32) for name, shape in self.shapes.items()}
        )

    def parts(self, flat: NDArray[np.float32]) -> Observation:
        """Views of a flat observation."""
        parts = {
            "global": flat[: self.models_start],
            "models": flat[self.models_start : self.nodes_start].reshape(self.shapes["models"]),
            "nodes": flat[self.nodes_start : self.problem_start].reshape(self.shapes["nodes"]),
        }
        if self.problem.names:
            parts["problem"] = flat[self.problem_start :]
        return parts

    def first(self, source: Source) -> bytes:
        """The flat observation with which an episode on this problem begins, but for its budget."""
        if source.problem.id not in self._firsts:
            parts = self.parts(flat := self.blank.copy())
            parts["global"][self.whole.index("holds_out")] = source.holds_out
            parts["global"][self.whole.index("visible_tests")] = squashed(source.visible_tests)
            flat[self.problem_start :] = self.problem.of(source.problem)
            self._firsts[source.problem.id] = flat.tobytes()
        return self._firsts[source.problem.id]

    def _blank(self, rules: Rules) -> NDArray[np.float32]:
        parts, settings = self.parts(flat := np.zeros(self.size, np.float32)), rules.settings
        parts["nodes"][0, [self.node.index("exists"), self.node.index("is_newest")]] = 1
        whole = dict(zip(("sample_price", "token_price"), price_features(settings), strict=True))
        whole |= {"token_share_left": 1, "dollar_price": of_dollar_price(settings.dollar_price)}
        parts["global"][:] = [whole.get(name, 0) for name in self.whole]
        parts["models"][:, :2] = of_model_price(
            np.array([card.price or (0, 0) for card in rules.moves.models])
        )
        return flat
