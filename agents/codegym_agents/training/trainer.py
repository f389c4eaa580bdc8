"""Rounds of learning, each followed by a checkpoint."""

import io
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import torch
from filelock import FileLock, Timeout

from codegym.env.env import TreeEnv
from codegym.files import replacing
from codegym.search.settings import FORMAT_1, Settings
from codegym.terminal import progress
from codegym_agents.learned import Learned
from codegym_agents.policy_files import PolicyError
from codegym_agents.priced.policy import PricedPolicy
from codegym_agents.training.groups import GroupLearner
from codegym_agents.training.hyperparameters import (
    FOR_V0,
    FOR_V1,
    V1_STEPS,
    V1_STEPS_WITH_HELD_OUT_TESTS,
    Hyperparameters,
)

CHECKPOINT_VERSION = 1


class Round(NamedTuple):
    steps: int
    mean_return: float
    is_best: bool


class Learner(Protocol):
    @property
    def steps(self) -> int: ...

    @property
    def identity(self) -> dict[str, Any]:
        """What it learns from."""

    def learn(self, steps: int) -> float:
        """Returns how well the policy then does."""

    def policy(self) -> Learned | PricedPolicy: ...

    def state(self) -> dict[str, Any]: ...

    def restore(self, state: Mapping[str, Any]) -> None: ...

    def close(self) -> None: ...


def train(
    env: TreeEnv, validation: TreeEnv, folder: Path, hyper: Hyperparameters, seed: int = 0
) -> Iterator[Round]:
    """For v0. Keeps the policy with the best validation return in folder/policy.npz."""
    if not all(map(find_spec, ["sb3_contrib", "tensorboard"])):
        raise PolicyError('Training needs the "train" extra. In the checkout: pip install ".[train]"')
    from codegym_agents.training.ppo import PPOLearner  # Stable-Baselines3 is slow to import

    values = hyper.filled(FOR_V0)
    return rounds(
        PPOLearner(env, validation, folder, values, seed), folder, values | {"seed": seed}, keeps_best=True
    )


def train_priced(
    envs: Sequence[TreeEnv], folder: Path, hyper: Hyperparameters, seed: int = 0
) -> Iterator[Round]:
    """For v1. Keeps the last policy, as a few validation problems would pick among them by luck."""
    values = hyper.filled(FOR_V1 | {"steps": sum(map(_usual_steps, envs))})
    return rounds(
        GroupLearner(list(map(complete, envs)), values, seed),
        folder,
        values | {"seed": seed},
        keeps_best=False,
    )


def _usual_steps(env: TreeEnv) -> int:
    sources = map(env.setup.sources.of, env.setup.problems.values())
    return V1_STEPS_WITH_HELD_OUT_TESTS if any(source.holds_out for source in sources) else V1_STEPS


def complete(env: TreeEnv) -> TreeEnv:
    if not env.setup.rules.agent_submits or not all(map(env.is_complete, env.problem_ids)):
        raise PolicyError(
            "Training on v1 replays a complete tape. Import samples, or run `codegym record` with a --shape, "
            "and give that --tape with no live model."
        )
    return env


def rounds(learner: Learner, folder: Path, values: Mapping[str, Any], keeps_best: bool) -> Iterator[Round]:
    """The same call again resumes."""
    torch.set_num_threads(1)  # the network is too small to gain from more
    path, policy = folder / "checkpoint.pt", folder / "policy.npz"
    identity = learner.identity | dict(values) | {"steps": None}
    with (
        held(folder),
        closing(learner),
        progress("Rounds", -(-values["steps"] // values["round_steps"])) as advance,
    ):
        best = -math.inf
        if checkpoint := _read_checkpoint(path, identity):
            learner.restore(checkpoint)
            best, kept = checkpoint["best"], checkpoint.get("kept")
            if kept is not None:
                _write(policy, kept.numpy().tobytes())
            elif not policy.exists():
                learner.policy().save(policy)
        content = policy.read_bytes() if checkpoint else b""
        while learner.steps < values["steps"]:
            earned = learner.learn(min(values["round_steps"], values["steps"] - learner.steps))
            if is_best := earned > best or not keeps_best:
                best, content = earned, learner.policy().to_bytes()
            # The checkpoint goes first and holds the policy too, so any state of the folder resumes.
            header = {
                "version": CHECKPOINT_VERSION,
                "identity": identity,
                "steps": learner.steps,
                "best": best,
            }
            with replacing(path) as file:
                kept = torch.frombuffer(bytearray(content), dtype=torch.uint8)
                torch.save(header | learner.state() | {"kept": kept}, buffer := io.BytesIO())
                file.write(buffer.getvalue())  # PyTorch would hide a full disk behind an error of its own
            _write(policy, content)
            advance()
            yield Round(learner.steps, earned, is_best)


def held(folder: Path) -> Any:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        return FileLock(folder / ".training", blocking=False).acquire()
    except Timeout:
        raise PolicyError(
            f"Another run is training in {folder}. Wait for it, or use another folder."
        ) from None


def _write(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


def _read_checkpoint(path: Path, identity: dict[str, Any]) -> dict[str, Any]:
    if not path.exists():
        if path.with_name("policy.npz").exists():
            raise PolicyError(
                f"{path.parent} holds a policy and no checkpoint to go on from. Use another folder."
            )
        return {}
    content = path.read_bytes()
    try:
        checkpoint: dict[str, Any] = torch.load(io.BytesIO(content), weights_only=True)
        version, before = checkpoint["version"], checkpoint["identity"]
    except Exception as error:  # damage reaches zip, pickle and PyTorch's reader, each with many errors
        raise PolicyError(f"{path} is damaged or is not a checkpoint. Use another folder.") from error
    if version > CHECKPOINT_VERSION:
        raise PolicyError(f"{path} has format {version}, which is newer than this codegym. Upgrade codegym.")
    unsaid = vars(Settings.of(FORMAT_1))  # a setting may be newer than the checkpoint
    if changed := [name for name in identity if before.get(name, unsaid.get(name)) != identity[name]]:
        raise PolicyError(
            f"{path.parent} holds a training run that differs in {', '.join(changed)}. "
            "Repeat its settings to resume it, or use another folder."
        )
    return checkpoint
