"""What the network reads. Every array has a row for each episode, be it one or a thousand."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from codegym.env.features import Observation, squashed
from codegym.models.prices import Price
from codegym.search.cost import Cost
from codegym_agents.priced.profiles import Profile

Floats = NDArray[np.float32]

# The observation's own columns, by name. Those that tell problems apart, such as lengths, are left out.
FROM_NODES = (
    *("score", "passes", "no_code", "error", "timeout", "depth", "same_outputs"),
    *("agreeing", "agreeing_models", "agreement"),
)
FROM_MODELS = "completion_price", "tries", "passes", "mean_score"
FROM_GLOBAL = "budget_left", "best_score", "holds_out"
FEATURES = {
    "nodes": (*FROM_NODES, "agreement_share", "known", "holds_up", "solves"),
    "models": (
        *FROM_MODELS,
        "known",
        "pass_rate",
        "holds_up",
        "solves",
        "lag",
        "toll",
        "log_toll",
        "thrift",
        "edge",
    ),
    "global": (*FROM_GLOBAL, "rollouts", "passed", "surprise", "strongest_failed"),
}
# What a sample of the dearest model takes from the reward, at the ends of the range that is trained on.
LEAST_TOLL, MOST_TOLL = 0.003, 1.5
TYPICAL = Profile(prompt_tokens=300, completion_tokens=300, passes=0, holds_up=0, solves=0)


class Inputs(NamedTuple):
    nodes: Any
    models: Any
    whole: Any
    is_open: Any
    """By model, whether it has a legal move."""


class Market:
    """The models on offer. One that has no profile is known by its price alone."""

    def __init__(self, prices: Mapping[str, Price | None], profiles: Mapping[str, Profile]) -> None:
        self.known = np.array([model in profiles for model in prices])
        self.profiles = np.array([profiles.get(model, TYPICAL) for model in prices])
        self.prices = np.array([price or (0, 0) for price in prices.values()]) / 1e6

    def tokens(self, known: NDArray[np.bool_]) -> NDArray[np.float64]:
        """For each model, those of a prompt and of a reply."""
        return np.where(known[..., None], self.profiles[:, :2], TYPICAL[:2])

    @property
    def dearest(self) -> float:
        """The dollars of a sample."""
        return float((self.tokens(self.known) * self.prices).sum(-1).max())


class Scene(NamedTuple):
    """Episodes that all have the same number of nodes."""

    observation: Observation
    """With no rows for nodes that are not made yet."""
    makers: NDArray[np.int64]
    """The model of each node below the root."""
    is_open: NDArray[np.bool_]
    known: NDArray[np.bool_]
    """Whose profiles may be used."""
    tokens_spent: NDArray[Any]
    dollar_price: NDArray[np.float64]


def inputs(
    scene: Scene, names: Mapping[str, Sequence[str]], market: Market, other_prices: Callable[[Cost], Any]
) -> Inputs:
    """`other_prices` gives what samples and tokens take from the reward."""

    def columns(part: str, wanted: Sequence[str]) -> Floats:
        return scene.observation[part][..., [names[part].index(name) for name in wanted]]

    def of_makers(by_model: NDArray[Any]) -> NDArray[Any]:
        return np.take_along_axis(by_model, scene.makers, axis=1)

    own, known, made = columns("nodes", FROM_NODES), scene.known, scene.makers.shape[1]
    pass_rate, holds_up, solves = (known * market.profiles[:, column] for column in (2, 3, 4))
    of_node = np.zeros((*own.shape[:2], 4), np.float32)
    agreement = own[:, 1:, FROM_NODES.index("agreement")]
    of_node[:, 1:, 0] = 4 * agreement / (1 - agreement) / max(made - 1, 1)
    for column, by_model in enumerate((known, holds_up, solves), start=1):
        of_node[:, 1:, column] = of_makers(by_model)

    tokens = market.tokens(known)
    if made:  # a long problem makes every model's sample dear
        tokens = (
            tokens * (scene.tokens_spent / np.maximum(of_makers(tokens.sum(-1)).sum(1), 1))[:, None, None]
        )
    dollars = (tokens * market.prices).sum(-1)
    toll = other_prices(Cost(1, tokens[..., 0], tokens[..., 1])) + scene.dollar_price[:, None] * dollars
    log_toll = np.log10(toll + 1e-5)
    thrift = np.where(known, np.log10(solves + 0.01), -0.3) - log_toll
    of_model = [
        *(known, pass_rate, holds_up, solves, known * (solves - _most(solves, scene.is_open))),
        *(np.minimum(2 * toll, 2), log_toll / 2 + 1, (thrift - _most(thrift, scene.is_open)).clip(-3, 0) / 2),
        known * (solves - toll).clip(-1),
    ]

    passed = own[:, 1:, FROM_NODES.index("passes")]
    of_whole = [
        np.full(len(own), squashed(made)),
        squashed(passed.sum(1), half=2),
        squashed((-np.log1p(-of_makers(pass_rate)) * (1 - passed)).sum(1), half=2),
        (of_makers(solves) * (1 - passed)).max(1, initial=0),
    ]
    return Inputs(
        np.concatenate([own, of_node], axis=-1),
        np.concatenate([columns("models", FROM_MODELS), np.stack(of_model, -1)], axis=-1, dtype=np.float32),
        np.concatenate([columns("global", FROM_GLOBAL), np.stack(of_whole, -1)], axis=-1, dtype=np.float32),
        scene.is_open,
    )


def _most(by_model: NDArray[Any], is_open: NDArray[np.bool_]) -> NDArray[Any]:
    return np.asarray(np.where(is_open, by_model, -9).max(1, keepdims=True))
