"""Loads any saved policy, and plays those of format 1, which know one model and no dollars."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from codegym.env.features import global_features, node_features, price_features
from codegym.problems import Problem
from codegym.search import ROOT, STOP, Action, State
from codegym.search.settings import Settings
from codegym_agents.policy_files import PolicyError, Weights, check_sound, read_policy
from codegym_agents.priced.policy import PACKAGED_POLICY, PricedPolicy


def weight_shapes(operators: Sequence[str], hidden: int) -> dict[str, tuple[int, ...]]:
    """None depends on the budget, so a policy runs at any."""
    per_node, whole = len(node_features(operators)), len(global_features(operators))
    return {
        "node": (per_node, hidden),
        "node_context": (whole, hidden),
        "node_bias": (hidden,),
        "tree": (hidden, hidden),
        "tree_context": (whole, hidden),
        "tree_bias": (hidden,),
        "mix": (hidden, hidden),
        "operators": (hidden, len(operators)),
        "stop_and_value": (hidden, 2),
    }


def forward(w: Mapping[str, Any], nodes: Any, whole: Any) -> tuple[Any, Any]:
    """A logit per node and operator, then the logit of `stop` and the value."""
    exists = nodes[..., :1]
    each = (nodes @ w["node"] + (whole @ w["node_context"] + w["node_bias"])[..., None, :]).clip(min=0)
    mean = (each * exists).sum(-2) / exists.sum(-2)
    tree = (mean @ w["tree"] + whole @ w["tree_context"] + w["tree_bias"]).clip(min=0)
    return (each @ w["mix"] + tree[..., None, :]).clip(min=0) @ w["operators"], tree @ w["stop_and_value"]


@dataclass(frozen=True)
class Origin:
    """What a policy was trained on."""

    operators: list[str]
    features: list[str]
    model: str
    settings: dict[str, Any]
    """The env's, with its shape, budget and prices."""
    problems: dict[str, str]
    """The fingerprint of each training and validation problem, by id."""
    steps: int = 0


def feature_names(operators: Sequence[str]) -> list[str]:
    return [*node_features(operators), *global_features(operators)]


@dataclass(frozen=True)
class Learned:
    """Scores every node with the same weights, and takes the legal action with the highest score."""

    weights: Weights
    origin: Origin

    def reset(self, rng: np.random.Generator) -> None:
        pass

    def act(self, state: State) -> Action:
        """It reads features and operators by name, so an env may have more of either, or fewer."""
        operators, observation, names = self.origin.operators, state.observation, state.features
        if not set(operators) & set(state.operators):
            raise PolicyError(
                f"The policy knows the operators {operators}, and the env has {list(state.operators)}."
            )
        count, known = len(state.nodes), (node_features(operators), global_features(operators))
        nodes = observation["nodes"][:count] @ _picker(names["nodes"], known[0])
        whole = observation["global"] @ _picker(names["global"], known[1])
        # It knows no other prices or caps than those that it was trained at.
        whole[[known[1].index("sample_price"), known[1].index("token_price")]] = price_features(
            self._settings
        )
        if not self._settings.token_cap:
            whole[known[1].index("token_share_left")] = 1
        logits, (stop, _) = forward(self.weights, nodes, whole)
        scores = {
            Action(node, operator): score
            for node, row in enumerate(logits.tolist())
            for operator, score in zip(operators, row, strict=True)
        } | {STOP: stop}
        legal = [action for action in scores if state.allows(*action)]
        practised = [action for action in legal if action.operator in self._practised[action.node != ROOT]]
        return max(practised or legal, key=scores.__getitem__)

    @cached_property
    def _settings(self) -> Settings:
        kept = "shape", "token_cap", "sample_price", "token_price"
        return Settings.of({name: self.origin.settings[name] for name in kept})

    @cached_property
    def _practised(self) -> tuple[set[str], set[str]]:
        """What training allowed on the root, and below it. Its scores for anything else mean nothing."""
        layers: Sequence[Iterable[str]] = [self.origin.operators] * 2
        if shape := self._settings.parsed_shape:
            layers = [[name for name in layer if layer[name]] for layer in shape.layers]
        return {*layers[0], *[STOP.operator] * self._settings.priced}, set().union(*layers[1:])

    def has_seen(self, problem: Problem) -> bool:
        return problem.fingerprint in self.origin.problems.values()

    @classmethod
    def load(cls, path: str | os.PathLike[str] = PACKAGED_POLICY) -> Self | PricedPolicy:
        """Any file of `codegym train`. One of a later format gives a `PricedPolicy`."""
        return read_policy(
            path,
            lambda header, weights: (cls if header["version"] == 1 else PricedPolicy).of(header, weights),
        )

    @classmethod
    def of(cls, header: dict[str, Any], weights: Weights) -> Self:
        origin = Origin(**header["origin"])
        weights = _for_todays_features(weights, origin)
        check_sound(weights, weight_shapes(origin.operators, len(weights["node_bias"])))
        return cls(weights, replace(origin, features=feature_names(origin.operators)))


@cache
def _picker(given: tuple[str, ...], wanted: tuple[str, ...]) -> NDArray[np.float32]:
    """A matrix that picks the wanted columns, with 0 for those that are not given."""
    return np.array([[name == other for other in wanted] for name in given], np.float32)


def _for_todays_features(weights: Weights, origin: Origin) -> Weights:
    """A feature that the env has gained since training gets no weight, so the policy acts as it did."""

    def widened(name: str, before: Sequence[str], now: Sequence[str]) -> NDArray[np.float32]:
        rows = dict(zip(before, weights[name], strict=True))
        if not rows.keys() <= set(now):
            raise ValueError("it was trained on other features than this env gives")
        return np.array([rows.get(feature, np.zeros_like(weights["node_bias"])) for feature in now])

    per_node = len(weights["node"])
    whole = origin.features[per_node:], global_features(origin.operators)
    return weights | {
        "node": widened("node", origin.features[:per_node], node_features(origin.operators)),
        "node_context": widened("node_context", *whole),
        "tree_context": widened("tree_context", *whole),
    }
