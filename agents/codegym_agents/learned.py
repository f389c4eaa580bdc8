"""A trained selection policy as an agent. It needs NumPy alone."""

import json
import os
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from codegym import CodegymError
from codegym.env.observation import global_features, node_features
from codegym.search import Action, State

FORMAT_VERSION = 1
PACKAGED_POLICY = Path(__file__).with_name("learned.npz")


class PolicyError(CodegymError):
    """A policy cannot be loaded, or does not fit the env."""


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
    """A logit per node and operator, then the logit of `stop` and the value. For NumPy and PyTorch."""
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

    weights: dict[str, NDArray[np.float32]]
    origin: Origin

    def reset(self, rng: np.random.Generator) -> None:
        pass

    def act(self, state: State) -> Action:
        operators = self.origin.operators
        if list(state.operators) != operators:
            raise PolicyError(
                f"The policy needs the operators {operators}, and the env has {list(state.operators)}."
            )
        observation = state.observation
        logits, (stop, _) = forward(
            self.weights, observation["nodes"][: len(state.nodes)], observation["global"]
        )
        scores = [dict(zip(operators, row, strict=True), stop=stop) for row in logits.tolist()]
        return max(state.legal_actions, key=lambda action: scores[action.node][action.operator])

    def save(self, path: Path) -> None:
        header = {"format": "codegym-policy", "version": FORMAT_VERSION, "origin": asdict(self.origin)}
        arrays: dict[str, Any] = {"header": np.array(json.dumps(header)), **self.weights}
        draft = path.with_name(f".{path.name}.draft")
        with draft.open("wb") as file:
            np.savez_compressed(file, **arrays)
        draft.replace(path)

    @classmethod
    def load(cls, path: str | os.PathLike[str] = PACKAGED_POLICY) -> Self:
        try:
            with Path(path).open("rb") as file:
                weights = dict(np.load(file, allow_pickle=False))
            header = json.loads(str(weights.pop("header")))
            if header["version"] > FORMAT_VERSION:
                raise PolicyError(
                    f"{path} has format {header['version']}, and this codegym reads up to {FORMAT_VERSION}. "
                    "Upgrade codegym."
                )
            origin = Origin(**header["origin"])
            expected = weight_shapes(origin.operators, len(weights["node_bias"]))
        except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise PolicyError(
                f"Cannot load {path} ({error}). Give a policy.npz from `codegym train`."
            ) from error
        shapes = {name: array.shape for name, array in weights.items()}
        if origin.features != feature_names(origin.operators) or shapes != expected:
            raise PolicyError(f"{path} was trained on other features than this env gives. Train it again.")
        return cls(weights, origin)
