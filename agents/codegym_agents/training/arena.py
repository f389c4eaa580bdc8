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
from codegym_agents.priced.inputs import LEAST_TOLL, MOST_TOLL, Inputs, Scene, inputs
from codegym_agents.priced.market import Market, Outlook, known_features
from codegym_agents.priced.network import Outputs, forward
from codegym_agents.priced.profiles import Profile

GROUPS, GROUP_SIZE = 128, 8
# So that the policy can meet other models and problems, these shares of the groups are changed.
WITH_FEWER_MODELS, WITH_UNKNOWN_MODELS, WITH_OTHER_PRICES, WITHOUT_FEATURES = 0.35, 0.15, 0.2, 0.15
NEVER = -1e9
FAINT = 1e-9
"""At this weight the curves move no hope, and still say when to give up."""


class Rollout(NamedTuple):
    returns: Any
    log_chances: torch.Tensor
    """Of each episode's actions, summed."""
    entropy: torch.Tensor
    misjudgement: torch.Tensor
    """The loss of the heads that say what a node, and a move's next try, would score."""
    steps: int


class Arena:
    """An env's complete tape, played in groups."""

    def __init__(self, env: CodeGymV1Env, profiles: Mapping[str, Profile], operators: Sequence[str]) -> None:
        self.rules, features = env.setup.rules, env.setup.features
        self.catalogue = catalogue = catalogue_of(env)
        self.batch = Batch(catalogue, self.rules, GROUPS * GROUP_SIZE)
        self.observer, self.names = BatchObserver(self.batch, features), features.names
        prices = {card.label: card.price for card in env.setup.models}
        pays_in_part = not self.rules.settings.all_or_nothing
        self.market = Market(prices, profiles, operators, env.problem_features, env.operators, pays_in_part)
        self._features = np.array(
            [
                known_features(each, env.problem_features, features.problem.of(each))
                for each in env.problems.values()
            ]
        )
        self._columns = np.array([operators.index(name) for name in env.operators])
        self._operators = len(operators)
        self._worth = self.rules.worth(catalogue.score).astype(np.float32)
        # By child and move, how many nodes of its pool solve the problem, and how many it has.
        solved = np.append(0, (catalogue.score == 1).cumsum())
        self._pools = np.stack(
            [solved[catalogue.first + catalogue.size] - solved[catalogue.first], catalogue.size], -1
        ).astype(np.float32)

    @property
    def weight_of_curves(self) -> float:
        """How far a policy for this tape should go by them."""
        # With no feature or operator to tell of, they follow visible failures, which mislead on the rest.
        has_more = self._features.size or self.rules.moves.beyond_fresh
        return 1 if has_more or not self.catalogue.holds_out.any() else FAINT

    def begin(self, rng: np.random.Generator) -> None:
        def alike(values: Any) -> Any:
            return np.repeat(values, GROUP_SIZE, axis=0)

        def some(share: float) -> Any:
            return rng.random((GROUPS, 1)) < share

        batch, dearest, by_model = self.batch, self.market.dearest, (GROUPS, len(self.market.known))
        problems = rng.permutation(GROUPS + len(self.catalogue.roots))[:GROUPS] % len(self.catalogue.roots)
        batch.begin(batch.every, alike(problems), alike(rng.integers(PRIME, size=GROUPS)))
        self.observer.begin(batch.every)
        self._undrawn = self._pools[batch.contents[ROOT]]
        tolls = np.exp(rng.uniform(math.log(LEAST_TOLL), math.log(MOST_TOLL), GROUPS))
        self.dollar_prices = alike(tolls / dearest if dearest else np.zeros(GROUPS))
        lots = rng.random(by_model)
        kept = lots <= np.maximum(rng.uniform(0, 0.8, (GROUPS, 1)), lots.min(1, keepdims=True))
        self.offered = alike(kept | ~some(WITH_FEWER_MODELS))
        known = (rng.random(by_model) < rng.choice([0, 0.6])) | ~some(WITH_UNKNOWN_MODELS)
        # The price of another model on offer, so that dearer does not always mean better.
        dollars = self.market.prices.sum(1) + 1e-12
        markups = np.where(
            some(WITH_OTHER_PRICES), rng.permuted(np.tile(dollars, (GROUPS, 1)), axis=1) / dollars, 1
        )
        features = np.where(some(WITHOUT_FEATURES), np.nan, self._features[problems])
        self.markups = alike(markups)
        self.outlook = Outlook(*map(alike, self.market.outlook(features, known & self.market.known, markups)))

    def look(self, episodes: Any, nodes: int) -> tuple[Inputs, Any]:
        """The network's inputs, and by node, model and the env's operator, the legal moves."""
        batch, moves, parts = self.batch, self.rules.moves, self.observer.parts
        self.observer.refresh()
        by_node = batch.legal[episodes, : nodes * moves.width].reshape(len(episodes), nodes, moves.width)
        legal = by_node[..., :-1].reshape(len(episodes), nodes, len(moves.models), -1)
        legal = legal & self.offered[episodes, None, :, None]
        open_nodes = np.zeros((len(episodes), len(moves.models), self._operators), np.float32)
        open_nodes[..., self._columns] = legal.sum(1, np.uint16)
        made = batch.contents[1:nodes, episodes].T
        scene = Scene(
            {
                "global": parts["global"][episodes],
                "models": parts["models"][episodes],
                "nodes": parts["nodes"][episodes, :nodes],
            },
            self.observer.model[made],
            self._columns[self.observer.operator[made]],
            open_nodes,
            self.outlook.of(episodes),
            batch.spent.tokens[episodes],
            self.dollar_prices[episodes],
            batch.left.units[episodes],
        )
        return inputs(scene, self.names, self.market, self.rules.price_of), legal

    def returns(self) -> Any:
        """At each episode's own prices, in place of the env's."""
        batch = self.batch
        markups = self.markups[batch.every, self.observer.model[batch.contents]]
        dollars = (self.catalogue.cost.dollars[batch.contents] * markups).sum(0)
        return (
            batch.earned()
            + self.rules.settings.dollar_price * batch.spent.dollars
            - self.dollar_prices * dollars
        )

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
            misjudgement = misjudgement + self._misjudgement(outputs, episodes, legal)
            self._step(episodes, choices, outputs.worth.detach().numpy())
            steps += len(episodes)
        return Rollout(self.returns(), log_chances, entropy, misjudgement, steps)

    def _log_chances(self, outputs: Outputs, legal: Any) -> torch.Tensor:
        """Of submitting, and then of each node's moves."""
        growing = legal.shape[1] if legal[:, 1:].any() else 1  # on imported samples, only the root may grow
        on_nodes, on_models = outputs.on_nodes[:, :growing], outputs.on_models - outputs.crowding
        logits = on_nodes[:, :, None, self._columns] + on_models[:, None, :, self._columns]
        logits = logits.masked_fill(torch.from_numpy(~legal[:, :growing]), NEVER)
        return torch.cat([outputs.stop[:, None], logits.flatten(1)], 1).log_softmax(1)

    def _misjudgement(self, outputs: Outputs, episodes: Any, legal: Any) -> torch.Tensor:
        def errors(logits: torch.Tensor, targets: Any, weights: Any) -> torch.Tensor:
            targets, weights = (torch.as_tensor(each, dtype=torch.float32) for each in (targets, weights))
            return binary_cross_entropy_with_logits(logits, targets, weights, reduction="sum")

        contents = self.batch.contents[: legal.shape[1], episodes].T
        on_nodes = errors(outputs.worth, self._worth[contents], 1 / legal.shape[1])
        # Of the nodes that a move could make next, how many solve the problem, and how many there are.
        pools, by_move = self._undrawn[episodes], legal.reshape(*contents.shape, -1)
        pools *= by_move[:, ROOT, :, None]
        if by_move[:, 1:].any():
            pools += np.einsum("enm,enmc->emc", by_move[:, 1:], self._pools[contents[:, 1:]])
        solving, count = np.moveaxis(pools.reshape(len(episodes), *legal.shape[2:], 2), -1, 0)
        hopes = (solving / np.maximum(count, 1)).clip(0, 1)
        return on_nodes + errors(outputs.hope[..., self._columns], hopes, (count > 0) / count.shape[1])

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
        drawn = np.stack([self.catalogue.score[fresh] == 1, np.ones(len(fresh))], 1)
        self._undrawn[drew, moves.place(actions[drew])[1]] -= drawn


def _sampled(log_chances: Any, rng: np.random.Generator) -> Any:
    totals = np.exp(log_chances).cumsum(1)
    return (totals <= rng.random((len(totals), 1), np.float32) * totals[:, -1:] * 0.999999).sum(1)
