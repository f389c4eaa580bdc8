"""Rounds of learning, each followed by a checkpoint."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import torch
from filelock import FileLock, Timeout

from codegym.env.env import CodeGymV1Env
from codegym.files import replacing
from codegym.terminal import progress
from codegym_agents.policy_files import PolicyError
from codegym_agents.training.groups import GroupLearner
from codegym_agents.training.hyperparameters import Hyperparameters

CHECKPOINT_VERSION = 3
# For each env. Where tests are held out, episodes are longer and there is more to learn.
STEPS, STEPS_WITH_HELD_OUT_TESTS = 150_000, 1_500_000


class Round(NamedTuple):
    steps: int
    mean_return: float


def train(
    envs: Sequence[CodeGymV1Env], folder: Path, hyper: Hyperparameters, seed: int = 0
) -> Iterator[Round]:
    """Keeps the last policy, as a few validation problems would pick among them by luck. It resumes."""
    torch.set_num_threads(1)  # the network is too small to gain from more
    learner = GroupLearner(list(envs), hyper, seed)
    steps = hyper.steps or sum(STEPS_WITH_HELD_OUT_TESTS if _holds_out(env) else STEPS for env in envs)
    path, policy = folder / "checkpoint.pt", folder / "policy.npz"
    identity = learner.identity | asdict(hyper) | {"steps": None, "seed": seed}
    with held(folder), progress("Rounds", -(-steps // hyper.round_steps)) as advance:
        if checkpoint := _read_checkpoint(path, identity):
            learner.restore(checkpoint)
            learner.policy().save(policy)
        while learner.steps < steps:
            earned = learner.learn(min(hyper.round_steps, steps - learner.steps))
            # The checkpoint goes first, so any state of the folder resumes.
            header = {"version": CHECKPOINT_VERSION, "identity": identity, "steps": learner.steps}
            with replacing(path) as file:
                torch.save(header | learner.state(), buffer := io.BytesIO())
                file.write(buffer.getvalue())  # PyTorch would hide a full disk behind an error of its own
            learner.policy().save(policy)
            advance()
            yield Round(learner.steps, earned)


def _holds_out(env: CodeGymV1Env) -> bool:
    return any(env.setup.sources.of(problem).holds_out for problem in env.problems.values())


def held(folder: Path) -> Any:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        return FileLock(folder / ".training", blocking=False).acquire()
    except Timeout:
        raise PolicyError(
            f"Another run is training in {folder}. Wait for it, or use another folder."
        ) from None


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
    if version != CHECKPOINT_VERSION:
        raise PolicyError(
            f"{path} is from another release, whose policy still plays. Train in another folder."
        )
    if changed := [name for name in identity if before.get(name) != identity[name]]:
        raise PolicyError(
            f"{path.parent} holds a training run that differs in {', '.join(changed)}. "
            "Repeat its settings to resume it, or use another folder."
        )
    return checkpoint
