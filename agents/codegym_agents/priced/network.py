"""The policy's arithmetic, for NumPy and PyTorch alike. No weight belongs to one node or to one model.

Two heads are taught from the tape: what each node would score, and whether each move's next try would solve
the problem, as a correction of its curve. Together they give a move's expected gain for its toll. To make the
move with the best such ratio, and to stop once it is below 1, is optimal where tries are independent and the
budget has no end. It does end, so in choosing, a try also costs what the budget's last one is worth. The
logits start as that rule, and the reward teaches the rest of the network where to depart from it.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from codegym_agents.policy_files import Weights
from codegym_agents.priced.inputs import FEATURES, Inputs

RULE_WEIGHT = 2


class Outputs(NamedTuple):
    on_nodes: Any
    """By node and operator. A move's logit is this plus its model's."""
    on_models: Any
    """By model and operator."""
    crowding: Any
    """By model and operator, taken from each node's logit, so that many nodes make no move likelier."""
    stop: Any
    """The logit of submitting."""
    worth: Any
    """By node, the logit of what it would score. The highest is the one to submit."""
    hope: Any
    """By model and operator, the logit that its next try solves the problem."""


def weight_shapes(operators: int, hidden: int) -> dict[str, tuple[int, ...]]:
    rows, small = {name: len(each) for name, each in _rows(FEATURES).items()}, hidden // 2
    return {
        "node": (rows["node"], small),
        "node_context": (rows["node_context"], small),
        "node_bias": (small,),
        "node_out": (small, 1 + operators),
        "node_direct": (rows["node_direct"], 1 + operators),
        "hope": (rows["hope"], small),
        "hope_context": (rows["hope_context"], small),
        "hope_bias": (small,),
        "hope_out": (small,),
        "move_out": (small, operators),
        "model": (rows["model"], hidden),
        "model_context": (rows["model_context"], hidden),
        "model_bias": (hidden,),
        "model_out": (hidden, operators),
        "stop_context": (rows["stop_context"], hidden),
        "stop_bias": (hidden,),
        "stop_out": (hidden,),
        "rule": (1,),
        "curves": (1,),  # how far it goes by them; it is set, and not learned
    }


def widened(weights: Weights, features: Mapping[str, Sequence[str]]) -> Weights:
    """An input that was added since training gets no weight, so the policy acts as it did."""
    found = dict(weights)
    for (name, before), now in zip(_rows(features).items(), _rows(FEATURES).values(), strict=True):
        rows = dict(zip(before, weights[name], strict=True))
        if not rows.keys() <= set(now):
            raise ValueError("it was trained on other features than this codegym gives")
        found[name] = np.array([rows.get(each, 0 * weights[name][0]) for each in now])
    return found


def worth_of(w: Mapping[str, Any], given: Inputs) -> tuple[Any, Any]:
    """By node, the logit of what it would score, and those of the operators on it."""
    of_nodes = _layer(w, "node", given.nodes, given.whole) @ w["node_out"] + given.nodes @ w["node_direct"]
    return of_nodes[..., 0] + given.node_odds, of_nodes[..., 1:]


def forward(w: Mapping[str, Any], given: Inputs, xp: Any) -> Outputs:
    """`xp` is the numpy or the torch module."""
    models, whole, is_open = given.models, given.whole, given.open_nodes > 0

    def fixed(value: Any) -> Any:
        return value.detach() if hasattr(value, "detach") else value

    def log_chance(logit: Any) -> Any:
        """Apart from the gradient: the reward must not bend what the tape teaches."""
        return -xp.logaddexp(0 * fixed(logit), -fixed(logit))

    def of_model(by_move: Any, least: float) -> Any:
        return xp.amax(xp.where(is_open, by_move, least), 2)

    def most(by_move: Any, least: float) -> Any:
        return xp.amax(of_model(by_move, least), 1)[:, None, None]

    worth, on_nodes = worth_of(w, given)
    curves, hidden = fixed(w["curves"]), _layer(w, "hope", models, whole)
    hope = (hidden @ w["hope_out"] + (1 - curves) * given.model_odds)[..., None]
    hope = hope + hidden @ w["move_out"] + curves * given.move_odds

    lacking, log_hope = log_chance(-xp.amax(worth, 1))[:, None, None], log_chance(hope)
    log_gain = xp.logaddexp(log_hope + lacking + curves * given.promise, given.log_partial)
    toll, chance = xp.exp(given.log_toll), xp.exp(log_hope)
    best = most(log_gain - given.log_toll, least=-9)
    # The last sample is drawn only if all before it have failed.
    last = (xp.exp(log_gain) - toll).clip(min=0) * (1 - chance).clip(min=1e-4) ** given.spare_samples[
        ..., None
    ]
    merit = log_gain - xp.log(toll + most(last, least=0))
    lag = merit - most(merit, least=-9)

    context = xp.concatenate([whole, xp.exp(lacking[:, 0]), xp.tanh(best[:, 0] / 3)], 1)
    lags = of_model(lag, least=-99)
    judged = xp.stack([of_model(chance, least=0), xp.tanh((best[:, 0] + lags) / 3), xp.tanh(lags / 2)], 2)
    on_models = _layer(w, "model", xp.concatenate([models, judged], 2), context) @ w["model_out"]
    stop = (context @ w["stop_context"] + w["stop_bias"]).clip(min=0) @ w["stop_out"]
    by_rule = RULE_WEIGHT * xp.exp(w["rule"]) * (best + lag)
    crowding = curves * xp.log(given.open_nodes.clip(min=1))
    return Outputs(on_nodes, on_models + by_rule, crowding, stop, worth, hope)


def _layer(w: Mapping[str, Any], name: str, rows: Any, context: Any) -> Any:
    return (rows @ w[name] + (context @ w[f"{name}_context"] + w[f"{name}_bias"])[:, None]).clip(min=0)


def _rows(features: Mapping[str, Sequence[str]]) -> dict[str, Sequence[str]]:
    """By weight, the input that each of its rows takes."""
    nodes, models, whole = (features[part] for part in ("nodes", "models", "global"))
    return {
        **dict.fromkeys(("node", "node_direct"), nodes),
        **dict.fromkeys(("node_context", "hope_context"), whole),
        **dict.fromkeys(("model_context", "stop_context"), (*whole, "lacking", "best ratio")),
        "hope": models,
        "model": (*models, "hope", "ratio", "lag of the ratio"),
    }
