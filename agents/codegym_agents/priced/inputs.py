"""What the network reads. Every array has a row for each episode, be it one or a thousand."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from codegym.env.features import Observation, of_model_price, squashed
from codegym.search.cost import Cost
from codegym_agents.priced.curves import next_chances
from codegym_agents.priced.market import Market, Outlook

# The observation's own columns, by name. Those that tell problems apart, such as lengths, are left out.
FROM_NODES = (
    *("score", "passes", "no_code", "error", "timeout", "depth", "same_outputs"),
    *("agreeing", "agreeing_models", "agreement"),
)
FROM_MODELS = "tries", "passes", "mean_score"
FROM_GLOBAL = "budget_left", "best_score", "holds_out"
FEATURES = {
    "nodes": (*FROM_NODES, "agreement_share", "known", "holds_up", "solves"),
    "models": (
        *FROM_MODELS,
        "completion_price",
        "known",
        "pass_rate",
        "holds_up",
        "solves",
        "lag",
        "log_toll",
        "chance",
    ),
    "global": (*FROM_GLOBAL, "tested", "rollouts", "passed", "mean_score", "surprise", "strongest_failed"),
}
# What a sample of the dearest model takes from the reward, at the ends of the range that is trained on.
LEAST_TOLL, MOST_TOLL = 0.003, 1.5
HOPELESS = -4


class Inputs(NamedTuple):
    nodes: Any
    models: Any
    whole: Any
    open_nodes: Any
    """By model and operator, on how many nodes the move is legal."""
    log_toll: Any
    """By model and operator, of what its next try takes from the reward."""
    move_odds: Any
    """By model and operator, the logit of a solution, by its curve and the failures so far."""
    promise: Any
    """By model and operator, the log of how much better a buy it is for what can then build on it."""
    log_partial: Any
    """By model and operator, of what its next try would add in partial credit, which curves leave out."""
    model_odds: Any
    """By model, the logit of a solution before any failure."""
    node_odds: Any
    """By node, the same for one that passes the visible tests, or HOPELESS for one that fails."""
    spare_samples: Any
    """What the budget leaves after the next. Endless with held-out tests, where counting them did harm."""


class Scene(NamedTuple):
    """Episodes that all have the same number of nodes."""

    observation: Observation
    """With no rows for nodes that are not made yet."""
    makers: NDArray[np.int64]
    """The model of each node below the root."""
    operators: NDArray[np.int64]
    """Likewise."""
    open_nodes: NDArray[Any]
    outlook: Outlook
    tokens_spent: NDArray[Any]
    dollar_price: NDArray[np.float64]
    budget_left: NDArray[Any]


def inputs(
    scene: Scene, names: Mapping[str, Sequence[str]], market: Market, other_prices: Callable[[Cost], Any]
) -> Inputs:
    """`other_prices` gives what samples and tokens take from the reward."""

    def columns(part: str, wanted: tuple[str, ...]) -> NDArray[np.float32]:
        return scene.observation[part].take(_places(tuple(names[part]), wanted), -1)

    def of_makers(by_model: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(by_model[episodes, scene.makers])

    known, prices, tokens, rates, independence = scene.outlook
    own, made, episodes = columns("nodes", FROM_NODES), scene.makers.shape[1], np.arange(len(known))[:, None]
    pass_rate, holds_up, solves = (known * market.figures[:, column] for column in (2, 3, 4))
    of_node = np.zeros((*own.shape[:2], 4), np.float32)
    agreement = own[:, 1:, FROM_NODES.index("agreement")]
    of_node[:, 1:, 0] = 4 * agreement / (1 - agreement) / max(made - 1, 1)
    for column, by_model in enumerate((known, holds_up, solves), start=1):
        of_node[:, 1:, column] = of_makers(by_model)

    if made:  # a long problem makes every model's sample dear
        expected = tokens[episodes, scene.makers, scene.operators].sum((1, 2))
        tokens = tokens * np.where(scene.tokens_spent, scene.tokens_spent / expected, 1)[:, None, None, None]
    prompt, reply = tokens[..., 0], tokens[..., 1]
    dollars = prompt * prices[..., :1] + reply * prices[..., 1:]
    log_toll = np.log(
        other_prices(Cost(1, prompt, reply)) + scene.dollar_price[:, None, None] * dollars + 1e-5
    )

    passed, scores = (own[:, 1:, FROM_NODES.index(name)] for name in ("passes", "score"))
    is_tested, holds_out = columns("global", ("visible_tests",)) > 0, columns("global", ("holds_out",))
    failed = (1 - passed) * is_tested
    made_by = market.curve_of[scene.makers, scene.operators]
    chances = next_chances(rates, independence, made_by, failed)
    if_right_so_far = np.where(known, holds_up, 0.8)
    chances = chances[:, market.curve_of] * np.where(is_tested * holds_out, if_right_so_far, 1)[..., None]

    def as_a_pair(gains: NDArray[Any]) -> NDArray[Any]:
        """By model, what a fresh program is worth, which may be more because it can then be repaired."""
        toll, fails = np.exp(log_toll), 1 - chances[..., :1]
        ratios = (gains[..., :1] + fails * gains) / (toll[..., :1] + fails * toll)
        can_follow = market.follows & known[..., None] & (scene.budget_left > 1)[:, None, None]
        return np.asarray(np.maximum((ratios * can_follow).max(2) * toll[..., 0], gains[..., 0]))

    promise, log_partial = np.zeros_like(chances), np.full_like(chances, -np.inf)
    if market.follows.any():
        promise[..., 0] = np.log(as_a_pair(chances) / chances[..., 0])
    if market.partial.any():
        # What a draw from Beta(1, k) with the move's mean adds to the best. Tries tend to agree, so it fades.
        mean, lacking = known[..., None] * market.partial, 1 - columns("global", ("best_score",))[..., None]
        tries = (made_by[..., None, None] == market.curve_of).sum(1)
        with np.errstate(divide="ignore"):
            gains = mean * lacking ** (1 / mean) / (1 + tries) ** 2
            gains[..., 0] = as_a_pair(gains)
            log_partial = np.log(gains)

    lag = known * (solves - np.where(scene.open_nodes.any(2), solves, 0).max(1, keepdims=True))
    of_model = [of_model_price(prices[..., 1] * 1e6), known, pass_rate, holds_up, solves, lag]
    of_model += [log_toll[..., 0] / 4 + 1, chances[..., 0]]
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
    node_odds[:, 1:] = np.where(
        failed, HOPELESS, of_makers(np.where(is_tested, _logit(if_right_so_far), model_odds))
    )
    spare = np.where(holds_out, np.inf, (scene.budget_left[:, None] - 1).clip(min=0))
    return Inputs(
        np.concatenate([own, of_node], axis=-1),
        np.concatenate([columns("models", FROM_MODELS), np.stack(of_model, -1)], axis=-1, dtype=np.float32),
        np.concatenate([columns("global", FROM_GLOBAL), np.stack(of_whole, -1)], axis=-1, dtype=np.float32),
        *(
            each.astype(np.float32)
            for each in (
                scene.open_nodes,
                log_toll,
                _logit(chances, 1e-7),
                promise,
                log_partial,
                model_odds,
                node_odds,
                spare,
            )
        ),
    )


@cache
def _places(given: tuple[str, ...], wanted: tuple[str, ...]) -> NDArray[np.int64]:
    return np.array([given.index(name) for name in wanted])


def _logit(chance: NDArray[Any], least: float = 0.02) -> NDArray[Any]:
    chance = np.minimum(np.maximum(chance, least), 0.98)
    return np.asarray(np.log(chance / (1 - chance)))
