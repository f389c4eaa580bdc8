"""`codegym bench`."""

from dataclasses import dataclass
from pathlib import Path

from codegym import show
from codegym.cli.options import ClusterOptions, ProblemOptions
from codegym.study import bench, make_env
from codegym_agents import agent_factory, default_agents


@dataclass(kw_only=True)
class BenchCommand(ClusterOptions, ProblemOptions):
    """Compares agents on the same problems and the same draws. With no flags, it replays the packaged tape.

    Example: codegym bench --problems mbpp --limit 20 --model openai:NAME --agents best-of-n,rex --budget 8
    """

    agents: str | None = None
    """Of best-of-n, mcts-append, mcts-modify, tot, wps, rex, ab-mcts, cascade, random, vote, give-up,
    learned, line-tree, best-of-n-earlier-code, a policy's .npz, a Stable-Baselines3 .zip (whose pickles are
    run) and module:Class. NAME@MODEL pins one to a model. By default, those of the first eight
    that can play."""
    baseline: str | None = None
    """The agent that differences are from. By default the best best-of-n or best-of-n@MODEL."""
    repeats: int = 1
    """Episodes per agent and problem, each with draws of its own."""
    out: Path | None = None
    """A folder for episodes.jsonl and the settings. The same command again resumes it."""
    rejudge: bool = False
    """Run every program again, and not take its verdicts from the tape. Stored episodes are played again."""

    def run(self) -> None:
        names = self.agents.strip(", ").split(",") if self.agents is not None else []
        agents = {name.strip(): agent_factory(name.strip()) for name in names}
        env = make_env(**self.problem_arguments(self.sandbox), **self.env_arguments())
        agents = agents or {name: agent_factory(name) for name in default_agents(env=env)}
        run = bench(
            agents,
            self.out,
            repeats=self.repeats,
            baseline=self.baseline,
            concurrency=self.concurrency,
            caps=self.caps,
            rejudge=self.rejudge,
            ray=self.ray,
            env=env,
            seed=self.seed,
        )
        show(*run.notes(), "", str(run), "", run.comparison.legend)
        if self.out:
            show(f"The episodes are in {self.out}. `codegym report {self.out}` draws them.")
