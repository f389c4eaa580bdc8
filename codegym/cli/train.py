"""`codegym train` and `codegym measure`."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import tyro

from codegym import CodegymError, show
from codegym.cli.options import EnvOptions, ProblemOptions
from codegym.study import markdown_table
from codegym_agents import PricedPolicy, measure
from codegym_agents.training import Hyperparameters, cross_validate, trade_off_table, train


@dataclass(kw_only=True)
class TrainCommand(EnvOptions, ProblemOptions):
    """Trains a selection policy, on the set's train split if it has one.

    One policy learns every price of a dollar, from a complete tape.
    Example: codegym train --tape adaptivellm-leetcode --all-or-nothing --folds 4 --out runs/leetcode
    """

    out: Path = Path("runs/train")
    """A folder for policy.npz and the checkpoint. The same command again resumes it."""
    folds: int | None = None
    """Train so many policies, and play each problem with one that never saw it, beside tuned rivals."""
    seeds: int = 1
    """Policies for each fold. Each repeat is played by one of them."""
    dollar_prices: tuple[float, ...] = ()
    """At which the folds are played. By default five that span the trade-off."""
    repeats: int = 5
    """Episodes of the folds, per agent and problem."""
    training: tyro.conf.OmitArgPrefixes[Hyperparameters] = field(default_factory=Hyperparameters)

    def run(self) -> None:
        arguments = self.problem_arguments(self.sandbox) | self.env_arguments() | asdict(self.training)
        if self.folds is None:
            policy = train(self.out, on_round=self._show, caps=self.caps, **arguments)
            show(
                f"The policy is {self.out / 'policy.npz'}. It has seen {len(policy.origin.statements)} "
                "problems. Give that path to `codegym bench --agents`."
            )
            return
        run = cross_validate(
            self.out,
            self.folds,
            seeds=self.seeds,
            dollar_prices=self.dollar_prices,
            repeats=self.repeats,
            on_round=self._show,
            **arguments,
        )
        show(
            f"\nOn {len(run.comparison.problems)} unseen problems: the share solved, and "
            f"{run.comparison.unit_name('dollars')} per 1,000.",
            "",
            trade_off_table(run).markdown(),
            *run.comparison.caveats(),
            f"\nThe episodes are in {self.out}. `codegym report {self.out}` draws them.",
        )

    def _show(self, done: Any) -> None:
        show(f"{done.steps:>9,} steps: training return {done.mean_return:.3f}")


@dataclass(kw_only=True)
class MeasureCommand(EnvOptions, ProblemOptions):
    """Tells a policy about models that it was not trained with, from their programs for a few problems.

    Example: codegym measure learned --models openai:a,openai:b --prices p.json --limit 20 --out mine.npz
    """

    policy: tyro.conf.Positional[str]
    """A policy's .npz, or `learned`."""
    out: Path
    """The .npz for the same weights with the new figures."""
    samples: int | None = None
    """The most programs from each model for each problem. By default 5, or 10 from a complete tape."""

    def run(self) -> None:
        if self.out.suffix != ".npz" or not self.out.parent.is_dir():
            raise CodegymError(f"--out is {self.out}; it must end in .npz, in a folder that exists.")
        policy = PricedPolicy.load() if self.policy == "learned" else PricedPolicy.load(self.policy)
        with self.make_env(**self.problem_arguments(self.sandbox)) as env:
            profiles = measure(env, self.samples, self.concurrency)
        policy.knowing(profiles, env.problems.values()).save(self.out)
        lines = [[model, *(f"{value:.3g}" for value in profile[:5])] for model, profile in profiles.items()]
        figures = next(iter(profiles.values()))._fields[:5]
        show(markdown_table(["model", *figures], lines), "", f"Wrote {self.out}.")
