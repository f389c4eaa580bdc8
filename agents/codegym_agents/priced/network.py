"""The policy's arithmetic, for NumPy and PyTorch alike. No weight belongs to one node or to one model."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from codegym_agents.priced.inputs import FEATURES, Inputs


class Outputs(NamedTuple):
    on_nodes: Any
    """By node and operator. A move's logit is this plus its model's."""
    on_models: Any
    """By model and operator."""
    stop: Any
    """The logit of submitting."""
    worth: Any
    """By node, the logit of what it would score. The highest is the one to submit."""


def weight_shapes(operators: int, hidden: int) -> dict[str, tuple[int, ...]]:
    nodes, models, whole = (len(FEATURES[part]) for part in ("nodes", "models", "global"))
    small, context = hidden // 2, whole + 1
    return {
        "node": (nodes, small),
        "node_context": (whole, small),
        "node_bias": (small,),
        "node_out": (small, 1 + operators),
        "node_direct": (nodes, 1 + operators),
        "model": (models, hidden),
        "model_context": (context, hidden),
        "model_bias": (hidden,),
        "model_out": (hidden, operators),
        "model_direct": (models, operators),
        "stop_models": (hidden, hidden),
        "stop_context": (context, hidden),
        "stop_bias": (hidden,),
        "stop_out": (hidden, 1),
    }


def forward(w: Mapping[str, Any], given: Inputs, xp: Any) -> Outputs:
    """`xp` is the numpy or the torch module."""
    nodes, models, whole, is_open = given
    each = (nodes @ w["node"] + (whole @ w["node_context"] + w["node_bias"])[:, None]).clip(min=0)
    of_nodes = each @ w["node_out"] + nodes @ w["node_direct"]
    worth = of_nodes[..., 0]

    in_hand = xp.amax(xp.tanh(worth / 2), 1)[:, None]
    context = xp.concatenate([whole, in_hand], 1)
    each = (models @ w["model"] + (context @ w["model_context"] + w["model_bias"])[:, None]).clip(min=0)
    on_offer = xp.amax(each * is_open[..., None], 1)
    stop = (on_offer @ w["stop_models"] + context @ w["stop_context"] + w["stop_bias"]).clip(min=0)
    on_models = each @ w["model_out"] + models @ w["model_direct"]
    return Outputs(of_nodes[..., 1:], on_models, (stop @ w["stop_out"])[:, 0], worth)
