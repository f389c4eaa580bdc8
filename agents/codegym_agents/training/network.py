"""The learned agent's network, in the form that MaskablePPO trains."""

from collections.abc import Sequence
from typing import Any

import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableMultiInputActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, MlpExtractor
from stable_baselines3.common.type_aliases import Schedule

from codegym_agents.learned import Weights, forward, weight_shapes

OUTPUTS = ("operators", "stop_and_value")


class NodeScorer(BaseFeaturesExtractor):
    """Gives every action's logit, and last the value."""

    def __init__(self, space: spaces.Dict, operators: Sequence[str], hidden: int) -> None:
        rows, _ = space["nodes"].shape or ()
        super().__init__(space, features_dim=rows * len(operators) + 2)
        self.weights = torch.nn.ParameterDict()
        for name, shape in weight_shapes(operators, hidden).items():
            self.weights[name] = weight = torch.nn.Parameter(torch.zeros(shape))
            if len(shape) == 2:
                # Small outputs start the policy off as uniform.
                torch.nn.init.orthogonal_(weight, gain=0.01 if name in OUTPUTS else 1)

    def forward(self, observation: dict[str, torch.Tensor]) -> torch.Tensor:
        logits, stop_and_value = forward(dict(self.weights), observation["nodes"], observation["global"])
        return torch.cat([logits.flatten(1), stop_and_value], dim=1)


class _Columns(torch.nn.Module):
    def __init__(self, columns: slice) -> None:
        super().__init__()
        self.columns = columns

    def forward(self, outputs: torch.Tensor) -> torch.Tensor:
        return outputs[:, self.columns]


class NodePolicy(MaskableMultiInputActorCriticPolicy):
    """The stock policy's own layers are tied to one budget, so here the scorer does all the work."""

    def __init__(
        self,
        observations: spaces.Dict,
        actions: spaces.Space[Any],
        schedule: Schedule,
        weight_decay: float,
        **sizes: Any,
    ) -> None:
        super().__init__(
            observations,
            actions,
            schedule,
            features_extractor_class=NodeScorer,
            features_extractor_kwargs=sizes,
            optimizer_kwargs={"eps": 1e-5, "weight_decay": weight_decay},
        )

    def arrays(self) -> Weights:
        weights = self.features_extractor.state_dict().items()
        return {name.removeprefix("weights."): weight.numpy().copy() for name, weight in weights}

    def _build(self, lr_schedule: Schedule) -> None:
        self.mlp_extractor = MlpExtractor(self.features_dim, [], torch.nn.Identity, self.device)
        self.action_net = _Columns(slice(-1))
        self.value_net = _Columns(slice(-1, None))  # type: ignore[assignment]
        self.optimizer = torch.optim.AdamW(self.parameters(), lr_schedule(1), **self.optimizer_kwargs)
