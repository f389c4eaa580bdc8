"""`codegym train`."""

from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

import tyro

from codegym.cli.options import EnvOptions, ProblemOptions
from codegym.cli.terminal import progress, show
from codegym.errors import CodegymError
from codegym.problems import Problem, load_problems
from codegym.study.sampling import seeded_sample
from codegym_agents.training.hyperparameters import Hyperparameters

VALIDATION_SHARE = 0.25


@dataclass(kw_only=True)
class TrainCommand(EnvOptions, ProblemOptions):
    """Trains a selection policy with MaskablePPO, and keeps the one that does best on validation problems.

    It trains on the set's train split if it has one, and validates on its validation split or else on a
    quarter of the training problems. Example: codegym train --token-price 0.0001 --out runs/thrifty
    """

    out: Path = Path("runs/train")
    """A folder for policy.npz, the checkpoint and TensorBoard's logs. The same command again resumes it."""
    training: tyro.conf.OmitArgPrefixes[Hyperparameters] = field(default_factory=Hyperparameters)

    def run(self) -> None:
        if not all(map(find_spec, ["sb3_contrib", "tensorboard"])):
            raise CodegymError('Training needs the "train" extra. In the checkout: pip install ".[train]"')
        training, validation = self._split_problems()
        with (
            self.make_env(training, dense=self.settings.get("dense", True)) as env,
            self.make_env(validation) as held_back,
        ):
            from codegym_agents.training.trainer import train  # PyTorch takes seconds to import

            show(
                f"Training on {len(training)} problems and validating on {len(validation)}, "
                f"with replies of {env.setup.models[0].name}."
            )
            with progress("Rounds", -(-self.training.steps // self.training.round_steps)) as advance:
                for steps, earned, is_best in train(env, held_back, self.out, self.training, self.seed):
                    show(f"{steps:>9,} steps: validation return {earned:.3f}{'  (best)' * is_best}")
                    advance()
        show(f"The best policy is {self.out / 'policy.npz'}. Give that path to `codegym bench --agents`.")

    def _split_problems(self) -> tuple[list[Problem], list[Problem]]:
        everything = load_problems(self.problem_set)
        if self.split is None and any(problem.split == "train" for problem in everything):
            self.split = "train"
        training = self.load_problems(self.sandbox)
        validation = [problem for problem in everything if problem.split == "validation"]
        if validation and self.split not in (None, "validation"):
            return training, validation
        if len(training) < 2:
            raise CodegymError("Training needs at least 2 problems, as some are kept for validation.")
        shuffled, kept = seeded_sample(training, None), max(round(len(training) * VALIDATION_SHARE), 1)
        return shuffled[kept:], shuffled[:kept]
