"""The v0 policy, in the form that MaskablePPO trains."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableMultiInputActorCriticPolicy
from stable_baselines3.common.logger import configure
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, MlpExtractor
from stable_baselines3.common.type_aliases import Schedule
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor

from codegym.env.env import TreeEnv
from codegym.study.episodes import mean_return
from codegym_agents.learned import Learned, Origin, feature_names, forward, weight_shapes
from codegym_agents.policy_files import Weights

OUTPUTS = ("operators", "stop_and_value")
ENVS = 32
STEPS_PER_ENV = 32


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


class PPOLearner:
    def __init__(
        self, env: TreeEnv, validation: TreeEnv, folder: Path, hyper: Mapping[str, Any], seed: int
    ) -> None:
        self._validation, self._repeats, self._seed = validation, hyper["validation_repeats"], seed
        self._logs, self._is_logging = folder / "tensorboard", False
        problems = {**env.setup.problems, **validation.setup.problems}
        self._origin = Origin(
            operators=list(env.operators),
            features=feature_names(env.operators),
            model=env.setup.models[0].name,
            settings=asdict(env.setup.settings),
            problems={problem.id: problem.fingerprint for problem in problems.values()},
        )
        self.identity = asdict(self._origin) | self._origin.settings | {"settings": None}
        sizes = {"operators": env.operators, "hidden": hyper["hidden"], "weight_decay": hyper["weight_decay"]}
        self._ppo = MaskablePPO(
            NodePolicy,
            VecMonitor(DummyVecEnv([lambda: copy.copy(env)] * ENVS)),
            policy_kwargs=sizes,
            learning_rate=hyper["learning_rate"],
            ent_coef=hyper["entropy"],
            n_steps=STEPS_PER_ENV,
            batch_size=256,
            n_epochs=4,
            gamma=1,
            gae_lambda=0.5,  # the luck of later draws would drown the small gain from stopping
            seed=seed % 2**31,
            device="cpu",
        )

    @property
    def steps(self) -> int:
        return self._ppo.num_timesteps

    def learn(self, steps: int) -> float:
        """Returns the validation return."""
        if not self._is_logging:
            self._ppo.set_logger(configure(str(self._logs), ["tensorboard"]))
            self._is_logging = True
        self._ppo.learn(steps, reset_num_timesteps=False)
        earned = mean_return(self._validation, self.policy(), self._repeats)
        self._ppo.logger.record("validation/return", earned)
        self._ppo.logger.dump(self.steps)
        return earned

    def policy(self) -> Learned:
        assert isinstance(self._ppo.policy, NodePolicy)
        return Learned(self._ppo.policy.arrays(), replace(self._origin, steps=self.steps))

    def state(self) -> dict[str, Any]:
        return {"policy": self._ppo.policy.state_dict(), "optimizer": self._ppo.policy.optimizer.state_dict()}

    def restore(self, state: Mapping[str, Any]) -> None:
        self._ppo.policy.load_state_dict(state["policy"])
        self._ppo.policy.optimizer.load_state_dict(state["optimizer"])
        self._ppo.num_timesteps = state["steps"]
        self._ppo.set_random_seed((self._seed + self.steps) % 2**31)

    def close(self) -> None:
        if self._is_logging:
            self._ppo.logger.close()
