"""`codegym bench`."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from codegym.cli.options import ClusterOptions, ProblemOptions
from codegym.cli.terminal import show
from codegym.env.env import TreeEnv
from codegym.search.settings import Settings
from codegym.study import bench
from codegym.study.comparison import LEGEND, Comparison
from codegym.study.within_prompt import paths
from codegym_agents import Learned, PricedPolicy, agent_factory
from codegym_agents.learned import Shipped

SEARCHES = "best-of-n,mcts-append,mcts-modify,tot,wps,rex,ab-mcts,random"


@dataclass(kw_only=True)
class BenchCommand(ClusterOptions, ProblemOptions):
    """Compares agents on the same problems and the same draws. With no flags, it replays the packaged tape.

    Example: codegym bench --problems mbpp --limit 20 --model openai:NAME --agents best-of-n,rex --budget 8
    """

    agents: str | None = None
    """Of best-of-n, mcts-append, mcts-modify, tot, wps, rex, ab-mcts, random, cascade, vote, give-up,
    learned, line-tree, best-of-n-earlier-code, a policy's .npz, a Stable-Baselines3 .zip (whose pickles are
    run) and module:Class. NAME@MODEL pins one to a model. By default the first eight, or with several models,
    best-of-n on each, cascade and ab-mcts."""
    repeats: int = 1
    """Episodes per agent and problem, each with draws of its own."""
    out: Path | None = None
    """A folder for episodes.jsonl and the settings. The same command again resumes it."""
    rejudge: bool = False
    """Run every program again, instead of taking its verdicts from the tape."""

    def run(self) -> None:
        names = self._default_agents() if self.agents is None else self.agents.strip(", ").split(",")
        agents = {name.strip(): agent_factory(name.strip()) for name in names}
        run = bench(
            agents,
            self.out,
            repeats=self.repeats,
            concurrency=self.concurrency,
            caps=self.caps,
            rejudge=self.rejudge,
            ray=self.ray,
            **self.problem_arguments(self.sandbox),
            **self.env_arguments(agents.values()),
        )
        env, comparison = run.env, run.comparison
        assert env is not None
        show(provenance(env), *_conditions(env, comparison), comparison.scored_on(), *comparison.caveats())
        for table in reversed(comparison.tables()):
            show("", table.markdown())
        show("", LEGEND)
        for agent, make in agents.items():
            if agent in ("wps", "line-tree"):
                show(f"Solved by {agent}: {paths(comparison.rows(agent))}.")
            if seen := _overlap(make(), env):
                show(f"{agent} was trained on {seen} of these problems, so its score here flatters it.")
        if self.out:
            show(f"The episodes are in {self.out}. `codegym report {self.out}` draws them.")

    def _default_agents(self) -> list[str]:
        models = self.model_labels()
        if len(models) < 2:
            return SEARCHES.split(",")
        return [*(f"best-of-n@{model}" for model in reversed(models)), "cascade", "ab-mcts"]


def provenance(env: TreeEnv) -> str:
    sources, names = env.setup.sources, ", ".join(card.name for card in env.setup.models)
    if not (paid := sources.paid).samples:
        return f"A replay of {names}: no model was called."
    dollars = f" for ${paid.dollars:.3g}" * bool(paid.dollars)
    return f"{names} gave {paid.samples} new replies{dollars}, which are kept in {sources.tape}."


def _conditions(env: TreeEnv, comparison: Comparison) -> Iterator[str]:
    settings, is_prompted = env.setup.settings, env.setup.sources.is_prompted
    refused = {name for agent in comparison.agents for row in comparison.rows(agent) for name in row.refused}
    sampling = {"temperature": settings.temperature, "top_p": settings.top_p}
    if len(env.models) == 1:
        sampling |= env.setup.models[0].fields
    sent = [
        f"{name} {value}" for name, value in sampling.items() if value is not None and name not in refused
    ]
    parts = [
        f"{len(comparison.problems)} problems, budget {settings.budget} {settings.budget_unit}",
        *[*sent, f"K = {settings.append_lines}"] * is_prompted,
        *[f"shape {settings.shape}"] * bool(settings.shape),
    ]
    yield f"{', '.join(parts)}."
    yield from (
        f"{card.label} is sent {json.dumps(card.fields)}." for card in env.setup.models if card.fields
    )
    if not env.setup.rules.agent_submits and not settings.visible:
        yield "CodeGym-v0 always shows one test; --env v1 shows none."
    if env.setup.sources.is_live and settings.judge_version < Settings.judge_version:
        yield "This run goes on with an older judge and extraction. A new tape and folder get the newest."


def _overlap(agent: object, env: TreeEnv) -> int:
    policy = getattr(agent, "agent", agent)  # it may be pinned
    if isinstance(policy, Shipped) and env.setup.rules.agent_submits:
        policy = policy.priced
    return (
        sum(map(policy.has_seen, env.setup.problems.values()))
        if isinstance(policy, Learned | PricedPolicy)
        else 0
    )
