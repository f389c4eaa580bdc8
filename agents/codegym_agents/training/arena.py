"""A complete tape, played by a network in groups of episodes that share problem, draws and price."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from codegym.env.batch_observation import BatchObserver
from codegym.env.env import CodeGymV1Env
from codegym.env.vector import catalogue_of
from codegym.search import ROOT
from codegym.search.batch import Batch
from codegym.search.draws import PRIME
from codegym_agents.priced.inputs import LEAST_TOLL, MOST_TOLL, Inputs, Market, Scene, inputs
from codegym_agents.priced.network import Outputs, forward
from codegym_agents.priced.profiles import Profile

GROUPS, GROUP_SIZE = 128, 8
# So that the policy can meet other models, some groups lack some, or know only their prices.
SHARE_WITH_FEWER_MODELS, SHARE_WITH_UNKNOWN_MODELS = 0.3, 0.2
NEVER = -1e9


class Rollout(NamedTuple):
    returns: Any
    log_chances: torch.Tensor
    """Of each episode's actions, summed."""
    entropy: torch.Tensor
    misjudgement: torch.Tensor
    """The loss of the heads that say what a node, and a model's next program, would score."""
    steps: int


class Arena:
    """An env's complete tape, played in groups."""

    def __init__(self, env: CodeGymV1Env, profiles: Mapping[str, Profile], operators: Sequence[str]) -> None:
        self.rules, features = env.setup.rules, env.setup.features
        self.catalogue = catalogue_of(env)
        self.batch = Batch(self.catalogue, self.rules, GROUPS * GROUP_SIZE)
        self.observer = BatchObserver(self.batch, features)
        self.market = Market({card.label: card.price for card in env.setup.models}, profiles)
        self.names = {"global": features.whole, "models": features.model, "nodes": features.node}
        self._columns = [operators.index(name) for name in env.operators]
        self._worth = self.rules.worth(self.catalogue.score).astype(np.float32)
        # By problem and model, the total worth of the root's children, and their number.
        self._pools = np.zeros((len(self.catalogue.roots), len(env.models), 2), np.float32)
        [fresh] = np.nonzero([child.depth == 1 for child in self.catalogue.children])
        problems = self.catalogue.roots.searchsorted(fresh) - 1
        np.add.at(self._pools, (problems, self.observer.model[fresh]), self._counted(fresh))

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
        self._undrawn = self._pools[batch.problem]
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
            self.observer.model[batch.contents[1:nodes, episodes].T],
            legal.any((1, 3)),
            self.known[episodes],
            batch.spent.tokens[episodes],
            self.dollar_prices[episodes],
            batch.left.units[episodes],
        )
        return inputs(scene, self.names, self.market, self.rules.price_of), legal

    def returns(self) -> Any:
        """At each episode's own price of a dollar, in place of the env's."""
        prices = self.dollar_prices - self.rules.settings.dollar_price
        return self.batch.earned() - prices * self.batch.spent.dollars

    def play(self, weights: Mapping[str, torch.Tensor], rng: np.random.Generator) -> Rollout:
        """No action is masked, so all episodes that still run have the same number of nodes."""
        self.begin(rng)
        batch, steps = self.batch, 0
        log_chances, entropy, misjudgement = torch.zeros(len(batch.every)), torch.zeros(()), torch.zeros(())
        for nodes in range(1, self.rules.moves.rows + 1):
            [episodes] = (~batch.is_over).nonzero()
            if not len(episodes):
                break
            given, legal = self.look(episodes, nodes)
            outputs = forward(weights, Inputs(*map(torch.from_numpy, given)), torch)
            chances = self._log_chances(outputs, legal)
            choices = _sampled(chances.detach().numpy(), rng)
            taken = chances[np.arange(len(episodes)), choices]
            log_chances = log_chances.index_add(0, torch.from_numpy(episodes), taken)
            entropy = entropy - (chances.exp() * chances).sum()
            misjudgement = misjudgement + self._misjudgement(outputs, episodes)
            self._step(episodes, choices, outputs.worth.detach().numpy())
            steps += len(episodes)
        return Rollout(self.returns(), log_chances, entropy, misjudgement, steps)

    def _log_chances(self, outputs: Outputs, legal: Any) -> torch.Tensor:
        """Of submitting, and then of each node's moves."""
        growing = legal.shape[1] if legal[:, 1:].any() else 1  # on imported samples, only the root grows
        logits = outputs.on_nodes[:, :growing, None] + outputs.on_models[:, None]
        logits = logits[..., self._columns].masked_fill(torch.from_numpy(~legal[:, :growing]), NEVER)
        return torch.cat([outputs.stop[:, None], logits.flatten(1)], 1).log_softmax(1)

    def _misjudgement(self, outputs: Outputs, episodes: Any) -> torch.Tensor:
        def errors(logits: torch.Tensor, targets: Any, weights: Any) -> torch.Tensor:
            targets, weights = (torch.as_tensor(each, dtype=torch.float32) for each in (targets, weights))
            return binary_cross_entropy_with_logits(logits, targets, weights, reduction="sum")

        nodes, (total, count) = outputs.worth.shape[1], np.moveaxis(self._undrawn[episodes], -1, 0)
        on_nodes = errors(outputs.worth, self._worth[self.batch.contents[:nodes, episodes].T], 1 / nodes)
        hopes = (total / np.maximum(count, 1)).clip(0, 1)
        return on_nodes + errors(outputs.hope, hopes, (count > 0) / count.shape[1])

    def _step(self, episodes: Any, choices: Any, worth: Any) -> None:
        batch, moves = self.batch, self.rules.moves
        has_code = self.catalogue.has_code[batch.contents[: worth.shape[1], episodes].T]
        submission = moves.number(np.where(has_code, worth, NEVER).argmax(1), moves.submit_column)
        actions = np.zeros(len(batch.every), np.int64)
        actions[episodes] = np.where(
            choices, moves.number(*divmod(choices - 1, len(moves.table))), submission
        )
        self.observer.add(grown := batch.step(actions)[0])
        drew, fresh = grown.episodes[grown.parents == ROOT], grown.children[grown.parents == ROOT]
        self._undrawn[drew, self.observer.model[fresh]] -= self._counted(fresh)

    def _counted(self, children: Any) -> Any:
        return np.stack([self._worth[children], np.ones(len(children), np.float32)], 1)


def _sampled(log_chances: Any, rng: np.random.Generator) -> Any:
    return (log_chances + rng.gumbel(size=log_chances.shape)).argmax(1)
