"""The policy's arithmetic, for NumPy and PyTorch alike. No weight belongs to one node or to one model.

Two heads are taught from the tape: what each node would score, and what each model's next program would.
Together they give a model's expected gain for its toll. To ask the model with the best such ratio, and to
stop once it is below 1, is optimal where samples are independent and the budget has no end. It does end, so
in choosing a model, a sample also costs what the budget's last one is worth. The logits start as that rule,
and the reward teaches the rest of the network where to depart from it.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from codegym_agents.priced.inputs import FEATURES, Inputs

RULE_WEIGHT = 2


class Outputs(NamedTuple):
    on_nodes: Any
    """By node and operator. A move's logit is this plus its model's."""
    on_models: Any
    """By model and operator."""
    stop: Any
    """The logit of submitting."""
    worth: Any
    """By node, the logit of what it would score. The highest is the one to submit."""
    hope: Any
    """By model, the logit of what its next fresh program would score."""


def weight_shapes(operators: int, hidden: int) -> dict[str, tuple[int, ...]]:
    nodes, models, whole = (len(FEATURES[part]) for part in ("nodes", "models", "global"))
    small, context = hidden // 2, whole + 2
    return {
        "node": (nodes, small),
        "node_context": (whole, small),
        "node_bias": (small,),
        "node_out": (small, 1 + operators),
        "node_direct": (nodes, 1 + operators),
        "hope": (models, small),
        "hope_context": (whole, small),
        "hope_bias": (small,),
        "hope_out": (small,),
        "model": (models + 3, hidden),
        "model_context": (context, hidden),
        "model_bias": (hidden,),
        "model_out": (hidden, operators),
        "stop_context": (context, hidden),
        "stop_bias": (hidden,),
        "stop_out": (hidden,),
        "rule": (1,),
    }


def forward(w: Mapping[str, Any], given: Inputs, xp: Any) -> Outputs:
    """`xp` is the numpy or the torch module."""
    nodes, models, whole = given.nodes, given.models, given.whole

    def layer(name: str, rows: Any, context: Any) -> Any:
        return (rows @ w[name] + (context @ w[f"{name}_context"] + w[f"{name}_bias"])[:, None]).clip(min=0)

    def log_chance(logit: Any) -> Any:
        """Apart from the gradient: the reward must not bend what the tape teaches."""
        logit = logit.detach() if hasattr(logit, "detach") else logit
        return -xp.logaddexp(0 * logit, -logit)

    def most(by_model: Any, least: float) -> Any:
        return xp.amax(xp.where(given.is_open, by_model, least), 1)[:, None]

    of_nodes = layer("node", nodes, whole) @ w["node_out"] + nodes @ w["node_direct"]
    worth = of_nodes[..., 0] + given.node_odds
    hope = layer("hope", models, whole) @ w["hope_out"] + given.model_odds

    lacking = log_chance(-xp.amax(worth, 1))[:, None]
    log_gain, toll, chance = log_chance(hope) + lacking, xp.exp(given.log_toll), xp.exp(log_chance(hope))
    best = most(log_gain - given.log_toll, least=-9)
    # The last sample is drawn only if all before it have failed.
    last = (xp.exp(log_gain) - toll).clip(min=0) * (1 - chance).clip(min=1e-4) ** given.spare_samples
    merit = log_gain - xp.log(toll + most(last, least=0))
    lag = merit - most(merit, least=-9)
    ratio = best + lag

    context = xp.concatenate([whole, xp.exp(lacking), xp.tanh(best / 3)], 1)
    judged = xp.stack([chance, xp.tanh(ratio / 3), xp.tanh(lag / 2)], 2)
    on_models = layer("model", xp.concatenate([models, judged], 2), context) @ w["model_out"]
    stop = (context @ w["stop_context"] + w["stop_bias"]).clip(min=0) @ w["stop_out"]
    by_rule = RULE_WEIGHT * xp.exp(w["rule"]) * ratio
    return Outputs(of_nodes[..., 1:], on_models + by_rule[..., None], stop, worth, hope)
