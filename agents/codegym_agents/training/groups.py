"""Policy gradient in which each episode's baseline is the mean of others on the same problem and draws.

Problems differ far more than actions do, and no value network knows a problem as well as that mean does.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from codegym.env.batch_observation import BatchObserver
from codegym.env.env import TreeEnv
from codegym.env.vector import catalogue_of
from codegym.search import ROOT
from codegym.search.batch import Batch
from codegym.search.draws import PRIME
from codegym.tape import digest
from codegym_agents.priced.inputs import LEAST_TOLL, MOST_TOLL, Inputs, Market, Scene, inputs
from codegym_agents.priced.network import forward, weight_shapes
from codegym_agents.priced.policy import Origin, PricedPolicy
from codegym_agents.priced.profiles import Profile, measure, pooled

GROUPS, GROUP_SIZE = 128, 8
# So that the policy can meet other models, some groups lack some, or know only their prices.
SHARE_WITH_FEWER_MODELS, SHARE_WITH_UNKNOWN_MODELS = 0.3, 0.2
AVERAGING = 0.03
"""The policy that is kept is a moving average of the weights, which is steadier than the last ones."""
MISJUDGEMENT = 0.05
"""The weight of the loss for misjudging what a node would score."""
NEVER = -1e9


class Rollout(NamedTuple):
    returns: Any
    log_chances: torch.Tensor
    """Of each episode's actions, summed."""
    entropy: torch.Tensor
    misjudgement: torch.Tensor
    """The loss of the head that says what a node would score."""
    steps: int


class Arena:
    """An env's complete tape, played in groups."""

    def __init__(self, env: TreeEnv, profiles: Mapping[str, Profile], operators: Sequence[str]) -> None:
        self.rules, features = env.setup.rules, env.setup.features
        self.catalogue = catalogue_of(env)
        self.batch = Batch(self.catalogue, self.rules, GROUPS * GROUP_SIZE)
        self.observer = BatchObserver(self.batch, features)
        self.market = Market({card.label: card.price for card in env.setup.models}, profiles)
        self.names = {"global": features.whole, "models": features.model, "nodes": features.node}
        self._columns = [operators.index(name) for name in env.operators]
        self._worth = torch.tensor(self.rules.worth(self.catalogue.score), dtype=torch.float32)

    def begin(self, rng: np.random.Generator) -> None:
        def alike(values: Any) -> Any:
            return np.repeat(values, GROUP_SIZE, axis=0)

        def some_models(share: float, kept: float) -> Any:
            chosen = rng.random((GROUPS, len(self.market.known))) < kept
            return chosen | (rng.random((GROUPS, 1)) >= share)

        batch, dearest = self.batch, self.market.dearest
        problems = rng.permutation(GROUPS + len(self.catalogue.roots))[:GROUPS] % len(self.catalogue.roots)
        batch.begin(batch.every, alike(problems), alike(rng.integers(PRIME, size=GROUPS)))
        self.observer.begin(batch.every)
        tolls = np.exp(rng.uniform(math.log(LEAST_TOLL), math.log(MOST_TOLL), GROUPS))
        self.dollar_prices = alike(tolls / dearest if dearest else np.zeros(GROUPS))
        self.offered = alike(some_models(SHARE_WITH_FEWER_MODELS, kept=0.6))
        self.known = alike(
            some_models(SHARE_WITH_UNKNOWN_MODELS, kept=rng.choice([0, 0.6])) & self.market.known
        )

    def look(self, episodes: Any, nodes: int) -> tuple[Inputs, Any]:
        """The network's inputs, and by node, model and operator, the legal moves."""
        batch, moves = self.batch, self.rules.moves
        self.observer.refresh()
        whole, models, rows = self.observer.parts.values()
        by_node = batch.legal[episodes, : nodes * moves.width].reshape(len(episodes), nodes, moves.width)
        legal = by_node[..., :-1].reshape(len(episodes), nodes, len(moves.models), -1)
        legal = legal & self.offered[episodes, None, :, None]
        scene = Scene(
            {"global": whole[episodes], "models": models[episodes], "nodes": rows[episodes, :nodes]},
            self.observer.model[batch.contents[episodes, 1:nodes]],
            legal.any((1, 3)),
            self.known[episodes],
            batch.spent.tokens[episodes],
            self.dollar_prices[episodes],
        )
        return inputs(scene, self.names, self.market, self.rules.price_of), legal

    def returns(self) -> Any:
        """At each episode's own price of a dollar, in place of the env's."""
        prices = self.dollar_prices - self.rules.settings.dollar_price
        return self.batch.earned() - prices * self.batch.spent.dollars

    def play(self, weights: Mapping[str, torch.Tensor], rng: np.random.Generator) -> Rollout:
        """No action is masked, so all episodes that still run have the same number of nodes."""
        self.begin(rng)
        batch, moves = self.batch, self.rules.moves
        log_chances, entropy, misjudgement, steps = (
            torch.zeros(len(batch.every)),
            torch.zeros(()),
            torch.zeros(()),
            0,
        )
        for nodes in range(1, moves.rows + 1):
            [episodes] = (~batch.is_over).nonzero()
            if not len(episodes):
                break
            given, legal = self.look(episodes, nodes)
            outputs = forward(weights, Inputs(*map(torch.from_numpy, given)), torch)
            growing = nodes if legal[:, 1:].any() else 1  # on imported samples, only the root ever grows
            logits = (
                outputs.on_nodes[:, :growing, None, self._columns]
                + outputs.on_models[:, None, :, self._columns]
            )
            logits = logits.masked_fill(torch.from_numpy(~legal[:, :growing]), NEVER).flatten(1)
            chances = torch.cat([logits, outputs.stop[:, None]], 1).log_softmax(1)
            choices = (chances.detach().numpy() + rng.gumbel(size=chances.shape)).argmax(1)

            contents = batch.contents[episodes, :nodes]
            best = np.where(self.catalogue.has_code[contents], outputs.worth.detach().numpy(), NEVER).argmax(
                1
            )
            actions = np.zeros(len(batch.every), np.int64)
            actions[episodes] = np.where(
                choices == logits.shape[1],
                moves.number(best, moves.submit_column),
                moves.number(*divmod(choices, len(moves.table))),
            )
            self.observer.add(batch.step(actions)[0])

            taken = chances[np.arange(len(episodes)), choices]
            log_chances = log_chances.index_add(0, torch.from_numpy(episodes), taken)
            entropy = entropy - (chances.exp() * chances).sum()
            errors = binary_cross_entropy_with_logits(outputs.worth, self._worth[contents], reduction="none")
            misjudgement = misjudgement + errors[:, ROOT].sum() + errors[:, 1:].sum() / max(nodes - 1, 1)
            steps += len(episodes)
        return Rollout(self.returns(), log_chances, entropy, misjudgement, steps)


class GroupLearner:
    """Takes turns over its envs, at prices that span the whole trade-off."""

    def __init__(self, envs: Sequence[TreeEnv], hyper: Mapping[str, Any], seed: int) -> None:
        self._hyper, self._rng, self.steps = hyper, np.random.default_rng(seed % 2**63), 0
        self._profiles = pooled(map(measure, envs))
        operators = list(dict.fromkeys(name for env in envs for name in env.operators))
        self.arenas = [Arena(env, self._profiles, operators) for env in envs]
        self.origin = Origin(
            operators,
            practised=[_practised(self.arenas, below_root) for below_root in (False, True)],
            settings=[asdict(env.setup.settings) for env in envs],
            problems=sorted({each.fingerprint for env in envs for each in env.setup.problems.values()}),
        )
        markets = [[(card.label, card.price) for card in env.setup.models] for env in envs]
        self.identity = asdict(self.origin) | {"models": digest(markets, self._profiles)}
        self._weights = {
            name: torch.tensor(self._initial(name, shape), dtype=torch.float32, requires_grad=True)
            for name, shape in weight_shapes(len(operators), hyper["hidden"]).items()
        }
        self._average = {name: weight.detach().clone() for name, weight in self._weights.items()}
        self._optimizer = torch.optim.AdamW(
            self._weights.values(),
            hyper["learning_rate"],
            betas=(0.9, 0.99),
            weight_decay=hyper["weight_decay"],
        )

    def learn(self, steps: int) -> float:
        """Returns the mean return of these steps' episodes, over all prices."""
        goal, returns = self.steps + steps, []
        while self.steps < goal:
            self._optimizer.zero_grad()
            for arena in self.arenas:
                rollout = arena.play(self._weights, self._rng)
                self._loss(rollout).backward()
                self.steps += rollout.steps
                returns.append(rollout.returns.mean())
            torch.nn.utils.clip_grad_norm_(self._weights.values(), 1)
            self._optimizer.step()
            for name, weight in self._weights.items():
                self._average[name].lerp_(weight.detach(), AVERAGING)
        return float(np.mean(returns))

    def close(self) -> None:
        pass

    def policy(self) -> PricedPolicy:
        weights = {name: weight.numpy().copy() for name, weight in self._average.items()}
        return PricedPolicy(weights, self._profiles, replace(self.origin, steps=self.steps))

    def state(self) -> dict[str, Any]:
        return {
            "policy": {name: weight.detach() for name, weight in self._weights.items()},
            "average": self._average,
            "optimizer": self._optimizer.state_dict(),
            "rng": str(self._rng.integers(2**63)),
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        for name, weight in self._weights.items():
            weight.data.copy_(state["policy"][name])
        self._optimizer.load_state_dict(state["optimizer"])
        self._average, self.steps = state["average"], state["steps"]
        self._rng = np.random.default_rng(int(state["rng"]))

    def _loss(self, rollout: Rollout) -> Any:
        returns = rollout.returns.reshape(GROUPS, GROUP_SIZE)
        advantages = (returns - returns.mean(1, keepdims=True)) * GROUP_SIZE / (GROUP_SIZE - 1)
        gain = (torch.tensor(advantages.ravel(), dtype=torch.float32) * rollout.log_chances).sum()
        return (
            MISJUDGEMENT * rollout.misjudgement - gain - self._hyper["entropy"] * rollout.entropy
        ) / returns.size

    def _initial(self, name: str, shape: tuple[int, ...]) -> Any:
        """Small outputs start the policy off as uniform."""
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
