"""Rounds of PPO, each followed by validation and a checkpoint."""

import copy
import math
import pickle
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import configure
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor

from codegym.env.env import TreeEnv
from codegym.files import replacing
from codegym.search.settings import FORMAT_1, Settings
from codegym.study.episodes import mean_return
from codegym_agents.learned import Learned, Origin, PolicyError, feature_names
from codegym_agents.training.hyperparameters import Hyperparameters
from codegym_agents.training.network import NodePolicy

CHECKPOINT_VERSION = 1
ENVS = 32
STEPS_PER_ENV = 32


class Round(NamedTuple):
    steps: int
    validation_return: float
    is_best: bool


def train(
    env: TreeEnv, validation: TreeEnv, folder: Path, hyper: Hyperparameters, seed: int = 0
) -> Iterator[Round]:
    """Keeps the policy with the best validation return in folder/policy.npz. The same call again resumes."""
    torch.set_num_threads(1)  # the network is too small to gain from more
    origin = _origin(env, validation)
    identity = (
        asdict(origin) | origin.settings | asdict(hyper) | {"seed": seed, "steps": None, "settings": None}
    )
    checkpoint = _read_checkpoint(folder / "checkpoint.pt", identity)
    ppo = _make_ppo(env, hyper, seed + checkpoint.get("steps", 0))
    assert isinstance(ppo.policy, NodePolicy)
    best = checkpoint.get("best", -math.inf)
    if checkpoint:
        ppo.policy.load_state_dict(checkpoint["policy"])
        ppo.policy.optimizer.load_state_dict(checkpoint["optimizer"])
        ppo.num_timesteps = checkpoint["steps"]
    ppo.set_logger(configure(str(folder / "tensorboard"), ["tensorboard"]))

    try:
        while ppo.num_timesteps < hyper.steps:
            ppo.learn(min(hyper.round_steps, hyper.steps - ppo.num_timesteps), reset_num_timesteps=False)
            agent = Learned(ppo.policy.arrays(), replace(origin, steps=ppo.num_timesteps))
            earned = mean_return(validation, agent, hyper.validation_repeats)
            ppo.logger.record("validation/return", earned)
            ppo.logger.dump(ppo.num_timesteps)
            if is_best := earned > best:
                best = earned
                agent.save(folder / "policy.npz")
            state = {"policy": ppo.policy.state_dict(), "optimizer": ppo.policy.optimizer.state_dict()}
            header = {
                "version": CHECKPOINT_VERSION,
                "identity": identity,
                "steps": ppo.num_timesteps,
                "best": best,
            }
            with replacing(folder / "checkpoint.pt") as file:
                torch.save(header | state, file)
            yield Round(ppo.num_timesteps, earned, is_best)
    finally:
        ppo.logger.close()


def _make_ppo(env: TreeEnv, hyper: Hyperparameters, seed: int) -> MaskablePPO:
    return MaskablePPO(
        NodePolicy,
        VecMonitor(DummyVecEnv([lambda: copy.copy(env)] * ENVS)),
        policy_kwargs={
            "operators": env.operators,
            "hidden": hyper.hidden,
            "weight_decay": hyper.weight_decay,
        },
        learning_rate=hyper.learning_rate,
        ent_coef=hyper.entropy,
        n_steps=STEPS_PER_ENV,
        batch_size=256,
        n_epochs=4,
        gamma=1,
        gae_lambda=0.5,  # the luck of later draws would drown the small gain from stopping
        seed=seed % 2**31,
        device="cpu",
    )


def _origin(env: TreeEnv, validation: TreeEnv) -> Origin:
    problems = {**env.setup.problems, **validation.setup.problems}
    return Origin(
        operators=list(env.operators),
        features=feature_names(env.operators),
        model=env.setup.models[0].name,
        settings=asdict(env.setup.settings),
        problems={problem.id: problem.fingerprint for problem in problems.values()},
    )


def _read_checkpoint(path: Path, identity: dict[str, Any]) -> dict[str, Any]:
    if not path.exists():
        if path.with_name("policy.npz").exists():
            raise PolicyError(
                f"{path.parent} holds a policy and no checkpoint to go on from. Use another folder."
            )
        return {}
    try:
        checkpoint: dict[str, Any] = torch.load(path, weights_only=True)
        version, before = checkpoint["version"], checkpoint["identity"]
    except (pickle.UnpicklingError, RuntimeError, EOFError, KeyError, TypeError) as error:
        raise PolicyError(f"{path} is damaged or is not a checkpoint. Use another folder.") from error
    if version > CHECKPOINT_VERSION:
        raise PolicyError(f"{path} has format {version}, which is newer than this codegym. Upgrade codegym.")
    before = asdict(Settings.of(FORMAT_1)) | before  # a setting that is newer than the checkpoint
    if changed := [name for name in before | identity if before.get(name) != identity.get(name)]:
        raise PolicyError(
            f"{path.parent} holds a training run that differs in {', '.join(changed)}. "
            "Repeat its settings to resume it, or use another folder."
        )
    return checkpoint
