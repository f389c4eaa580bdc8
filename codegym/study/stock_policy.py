"""A model of Stable-Baselines3 or sb3-contrib as an agent. Only loading one imports those."""

import inspect
import os
import threading
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

import gymnasium
import numpy as np
from gymnasium import spaces

from codegym.env.env import CodeGymV1Env
from codegym.env.flat import Flattening
from codegym.errors import CodegymError
from codegym.search import State

# A policy keeps its last distribution in itself, and episodes run on several threads.
_predicting = threading.Lock()


class StockPolicyError(CodegymError):
    """A model cannot be loaded, or does not fit the env."""


def is_stock_model(thing: object) -> bool:
    return any(kind.__name__ == "BaseAlgorithm" for kind in type(thing).__mro__)


def is_zip(thing: object) -> bool:
    return isinstance(thing, str | os.PathLike) and Path(thing).suffix.lower() == ".zip"


class StockPolicy:
    """Takes the policy's likeliest action. Its spaces tell which env it knows: wrapped, bare or flat."""

    submits = True

    def __init__(self, policy: Any, name: str) -> None:
        self.policy, self._name = policy, name
        self._takes_masks = "action_masks" in inspect.signature(policy.predict).parameters
        self._env: gymnasium.Env[Any, Any] | None = None

    @classmethod
    def of(cls, model: Any, name: str) -> Self:
        if getattr(model.get_vec_normalize_env(), "norm_obs", False):
            raise StockPolicyError(
                f"{name} was trained on observations that VecNormalize scaled. Train it with norm_obs=False: "
                "they are from -1 to 1 already."
            )
        return cls(model.policy, name)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Runs the pickles in the file, as Stable-Baselines3 does."""
        if not find_spec("stable_baselines3"):
            raise StockPolicyError(f'{path} needs the "train" extra. In the checkout: pip install ".[train]"')
        from stable_baselines3.common.save_util import load_from_zip_file

        try:
            with Path(path).expanduser().open("rb") as file:
                data: Any
                data, weights, _ = load_from_zip_file(file, device="cpu")
            arguments = data["observation_space"], data["action_space"], lambda progress: 0.0
            policy = data["policy_class"](*arguments, **data["policy_kwargs"])
            policy.load_state_dict(weights["policy"])
        except Exception as error:  # damage reaches zipfile, pickle and PyTorch, each with many errors
            raise StockPolicyError(
                f"Cannot load {path} ({error}). Give a file that a Stable-Baselines3 model's `save` wrote."
            ) from error
        return cls(policy, str(path))

    def copy(self) -> Self:
        """For another episode, with the same network."""
        return type(self)(self.policy, self._name)

    def fit_to(self, outer: gymnasium.Env[Any, Any], env: CodeGymV1Env) -> None:
        """`outer` is `env` in its wrappers."""
        flat, own = Flattening(env), _spaces(self.policy)
        if own not in map(_spaces, (outer, env, flat)):
            raise StockPolicyError(
                f"{self._name} was trained with {_sizes(self.policy)}. This env has {_sizes(outer)}, and as "
                f"a flat env {_sizes(flat)}. Give the env id, budget, operators, models and wrappers that "
                "it was trained with."
            )
        self._check_moves(env)
        self._env = outer if own == _spaces(outer) else env
        self._is_outer = own == _spaces(outer)
        self._flat = None if own == _spaces(self._env) else flat

    def _check_moves(self, env: CodeGymV1Env) -> None:
        """Equal spaces do not make equal actions. Other models are fine if the user has named them."""
        trained = [move.partition("@") for move in getattr(self.policy.action_space, "moves", ())[:-1]]
        operators = tuple(dict.fromkeys(operator for operator, _, _ in trained))
        models = tuple(dict.fromkeys(model for _, _, model in trained))
        if trained and operators != env.operators:
            raise StockPolicyError(
                f"{self._name} was trained on the operators {', '.join(operators)}, and this env has "
                f"{', '.join(env.operators)}. Give those, in that order."
            )
        is_moved = any(ours != its and ours in models for ours, its in zip(env.models, models, strict=False))
        if is_moved or not (env.names_its_models or len(env.models) == 1 or env.models == models):
            known = f"was trained on the models {','.join(models)}" if models else "does not name its models"
            raise StockPolicyError(
                f"{self._name} {known}, and this env has {','.join(env.models)}. Give those of its training, "
                "in their order, as `models` or --models."
            )

    def reset(self, rng: np.random.Generator) -> None:
        self._memory = None  # of a recurrent policy

    def observe(self, observation: Any) -> None:
        self._observed = observation

    def act(self, state: State) -> Any:
        """An `Action`, or the number of one."""
        if self._env is None:
            raise StockPolicyError(f"{self._name} chooses among all the env's actions. Play it on its own.")
        seen = self._observed if self._is_outer else state.observation
        if self._flat:
            return self._flat.action(state, self._predict(self._flat.vector(state, seen), None))
        return self._predict(seen, self._env.get_wrapper_attr("action_masks")())

    def _predict(self, seen: Any, mask: Any) -> int:
        masks = {"action_masks": mask} if self._takes_masks else {}
        with _predicting:
            choice, self._memory = self.policy.predict(seen, self._memory, deterministic=True, **masks)
        return int(choice.item())


def _spaces(owner: Any) -> tuple[Any, Any]:
    return owner.observation_space, owner.action_space


def _sizes(owner: Any) -> str:
    seen, choices = _spaces(owner)
    shape = {name: part.shape for name, part in seen.items()} if isinstance(seen, spaces.Dict) else seen.shape
    return f"{getattr(choices, 'n', choices)} actions and observations of shape {shape}"
