"""Policy gradient in which each episode's baseline is the mean of others on the same problem and draws.

Problems differ far more than actions do, and no value network knows a problem as well as that mean does.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch

from codegym.env.env import CodeGymV1Env
from codegym.tape import digest
from codegym_agents.priced.network import weight_shapes
from codegym_agents.priced.policy import Origin, PricedPolicy
from codegym_agents.priced.profiles import measure, pooled
from codegym_agents.training.adam import AdamW
from codegym_agents.training.arena import GROUP_SIZE, GROUPS, Arena, Rollout
from codegym_agents.training.hyperparameters import Hyperparameters

AVERAGING = 0.03
"""The policy that is kept is a moving average of the weights, which is steadier than the last ones."""


class GroupLearner:
    """Takes turns over its envs, at prices that span the whole trade-off."""

    def __init__(self, envs: Sequence[CodeGymV1Env], hyper: Hyperparameters, seed: int) -> None:
        self._hyper, self._rng = hyper, np.random.default_rng(seed % 2**63)
        self.steps = self._updates = 0
        self._profiles = pooled(map(measure, envs))
        operators = sorted(
            {name for env in envs for name in env.operators}, key=lambda name: (name != "expand", name)
        )
        self.arenas = [Arena(env, self._profiles, operators) for env in envs]
        self.origin = Origin(
            operators,
            practised=[_practised(self.arenas, below_root) for below_root in (False, True)],
            settings=[asdict(env.setup.settings) for env in envs],
            problems=[],
        ).having_seen([each for env in envs for each in env.setup.problems.values()])
        markets = [[(card.label, card.price) for card in env.setup.models] for env in envs]
        self.identity = asdict(self.origin) | {"models": digest(markets, self._profiles)}
        self._weights = {
            name: torch.tensor(self._initial(name, shape), dtype=torch.float32, requires_grad=True)
            for name, shape in weight_shapes(len(operators), hyper.hidden).items()
        }
        self._average = {name: weight.detach().clone() for name, weight in self._weights.items()}
        learned = {name: weight for name, weight in self._weights.items() if name != "curves"}
        self._optimizer = AdamW(learned, hyper.learning_rate, hyper.weight_decay)

    def learn(self, steps: int) -> float:
        """Returns the mean return of these steps' episodes, over all prices."""
        goal, returns = self.steps + steps, []
        while self.steps < goal:
            for arena in self.arenas:
                rollout = arena.play(self._weights, self._rng)
                self._loss(rollout).backward()
                self.steps += rollout.steps
                returns.append(rollout.returns.mean())
            self._updates += 1
            self._optimizer.step(self._updates)
            for name, weight in self._weights.items():
                self._average[name].lerp_(weight.detach(), max(AVERAGING, 3 / (self._updates + 2)))
        return float(np.mean(returns))

    def policy(self) -> PricedPolicy:
        weights = {name: weight.numpy().copy() for name, weight in self._average.items()}
        return PricedPolicy(weights, self._profiles, replace(self.origin, steps=self.steps))

    def state(self) -> dict[str, Any]:
        return {
            "policy": {name: weight.detach() for name, weight in self._weights.items()},
            "average": self._average,
            "moments": self._optimizer.moments,
            "updates": self._updates,
            "rng": str(self._rng.integers(2**63)),
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        for name, weight in self._weights.items():
            weight.data.copy_(state["policy"][name])
        self._optimizer.moments, self._updates = state["moments"], state["updates"]
        self._average, self.steps = state["average"], state["steps"]
        self._rng = np.random.default_rng(int(state["rng"]))

    def _loss(self, rollout: Rollout) -> Any:
        returns = rollout.returns.reshape(GROUPS, GROUP_SIZE)
        advantages = (returns - returns.mean(1, keepdims=True)) * GROUP_SIZE / (GROUP_SIZE - 1)
        gain = (torch.tensor(advantages.ravel(), dtype=torch.float32) * rollout.log_chances).sum()
        return (rollout.misjudgement - gain - self._hyper.entropy * rollout.entropy) / returns.size

    def _initial(self, name: str, shape: tuple[int, ...]) -> Any:
        """Small outputs start the policy off as the network's rule."""
        if name == "curves":
            return np.full(shape, max(arena.weight_of_curves for arena in self.arenas))
        is_output = name.endswith(("_out", "_direct"))
        return self._rng.normal(size=shape) * (0.01 if is_output or len(shape) == 1 else shape[0] ** -0.5)


def _practised(arenas: Sequence[Arena], below_root: bool) -> list[str]:
    return sorted(
        {
            arena.rules.moves.table[move].operator.name
            for arena in arenas
            for child in arena.catalogue.children
            if bool(child.depth) == below_root
            for move in child.openings
        }
    )
