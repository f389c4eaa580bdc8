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
    "models": (*FROM_MODELS, "known", "pass_rate", "holds_up", "solves", "lag", "log_toll"),
    "global": (*FROM_GLOBAL, "tested", "rollouts", "passed", "mean_score", "surprise", "strongest_failed"),
}
# What a sample of the dearest model takes from the reward, at the ends of the range that is trained on.
LEAST_TOLL, MOST_TOLL = 0.003, 1.5
HOPELESS = -4
TYPICAL = Profile(prompt_tokens=300, completion_tokens=300, passes=0, holds_up=0, solves=0)


class Inputs(NamedTuple):
    nodes: Any
    models: Any
    whole: Any
    is_open: Any
    """By model, whether it has a legal move."""
    log_toll: Any
    """By model, of what its next sample takes from the reward."""
    model_odds: Any
    """By model, the logit of a solution, by its profile alone."""
    node_odds: Any
    """By node, the same for one that passes the visible tests, or HOPELESS for one that fails."""
    spare_samples: Any
    """What the budget leaves after the next. Endless with held-out tests, where counting them did harm."""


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
    budget_left: NDArray[Any]


def inputs(
    scene: Scene, names: Mapping[str, Sequence[str]], market: Market, other_prices: Callable[[Cost], Any]
) -> Inputs:
    """`other_prices` gives what samples and tokens take from the reward."""

    def columns(part: str, wanted: Sequence[str]) -> Floats:
        return scene.observation[part][..., [names[part].index(name) for name in wanted]]

    def of_makers(by_model: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(by_model[np.arange(len(by_model))[:, None], scene.makers])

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
    log_toll = np.log(toll + 1e-5)
    lag = known * (solves - np.where(scene.is_open, solves, 0).max(1, keepdims=True))
    of_model = [known, pass_rate, holds_up, solves, lag, log_toll / 4 + 1]

    passed, scores = (own[:, 1:, FROM_NODES.index(name)] for name in ("passes", "score"))
    is_tested = columns("global", ["visible_tests"]) > 0
    failed = (1 - passed) * is_tested
    of_whole = [
        is_tested[:, 0],
        np.full(len(own), squashed(made)),
        squashed(passed.sum(1), half=2),
        scores.sum(1) / max(made, 1),
        squashed((-np.log1p(-of_makers(pass_rate)) * failed).sum(1), half=2),
        (of_makers(solves) * failed).max(1, initial=0),
    ]
    model_odds = _logit(np.where(known, solves, 0.5))
    node_odds = np.full(own.shape[:2], HOPELESS, np.float32)
    if_right_so_far = np.where(is_tested, _logit(np.where(known, holds_up, 0.8)), model_odds)
    node_odds[:, 1:] = np.where(failed, HOPELESS, of_makers(if_right_so_far))
    spare = np.where(columns("global", ["holds_out"]), np.inf, (scene.budget_left[:, None] - 1).clip(min=0))
    return Inputs(
        np.concatenate([own, of_node], axis=-1),
        np.concatenate([columns("models", FROM_MODELS), np.stack(of_model, -1)], axis=-1, dtype=np.float32),
        np.concatenate([columns("global", FROM_GLOBAL), np.stack(of_whole, -1)], axis=-1, dtype=np.float32),
        scene.is_open,
        log_toll.astype(np.float32),
        model_odds.astype(np.float32),
        node_odds,
        spare.astype(np.float32),
    )


def _logit(chance: NDArray[Any]) -> NDArray[Any]:
    chance = chance.clip(0.02, 0.98)
    return np.asarray(np.log(chance / (1 - chance)))
