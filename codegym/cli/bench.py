"""`codegym bench`."""

from dataclasses import dataclass
from pathlib import Path

from codegym.cli.options import ClusterOptions, ProblemOptions
from codegym.cli.terminal import progress, show
from codegym.env import CodeGymEnv
from codegym.study.benchmark import Benchmark
from codegym.study.comparison import Comparison
from codegym.study.episodes import Match
from codegym.study.run_folder import RunFolder
from codegym.study.tables import markdown_table
from codegym.study.within_prompt import paths
from codegym_agents import Learned, agent_factory


@dataclass(kw_only=True)
class BenchCommand(ClusterOptions, ProblemOptions):
    """Compares agents on the same problems and the same draws. With no flags, it replays the packaged tape.

    Example: codegym bench --problems mbpp --limit 20 --model openai:NAME --agents best-of-n,rex --budget 8
    """

    agents: str = "best-of-n,mcts-append,mcts-modify,tot,wps,rex,ab-mcts,random"
    """Also best-of-n-earlier-code, give-up, line-tree, learned, a policy's .npz, and module:Class."""
    repeats: int = 1
    """Episodes per agent and problem, each with draws of its own."""
    out: Path | None = None
    """A folder for episodes.jsonl and the settings. The same command again resumes it."""
    rejudge: bool = False
    """Run every program again, instead of taking its verdicts from the tape."""

    def run(self) -> None:
        agents = {name.strip(): agent_factory(name.strip()) for name in self.agents.strip(", ").split(",")}
        with self.make_env(self.load_problems(self.sandbox)) as env:
            if self.rejudge:
                env.setup.recorder.rejudge()
            cluster = self.join_cluster(env)
            benchmark = Benchmark(
                env, agents, self.repeats, self.seed, cluster.play if cluster else Match.play
            )
            with progress("Episodes", len(benchmark.episodes)) as advance:
                rows = benchmark.run(RunFolder(self.out) if self.out else None, self.concurrency, advance)
        comparison = Comparison(rows, benchmark.episodes)
        show(provenance(env), _conditions(env, comparison), comparison.scored_on(), *comparison.caveats())
        for table in comparison.steps_table(), comparison.equal_tokens_table(), comparison.scores_table():
            show("", markdown_table(*table))
        show("", "Brackets hold 95% intervals over problems; differences are paired.")
        for agent in comparison.agents:
            if agent in ("wps", "line-tree"):
                show(f"Solved by {agent}: {paths(comparison.rows(agent))}.")
            if isinstance(policy := agents[agent](), Learned) and (seen := _overlap(policy, env)):
                show(f"{agent} was trained on {seen} of these problems, so its score here flatters it.")
        if self.out:
            show(f"The episodes are in {self.out}. `codegym report {self.out}` draws them.")


def provenance(env: CodeGymEnv) -> str:
    recorder = env.setup.recorder
    if not recorder.new_replies:
        return f"A replay of {recorder.model_name}: no model was called."
    return (
        f"{recorder.model_name} gave {recorder.new_replies} new replies, which are kept in {recorder.tape}."
    )


def _conditions(env: CodeGymEnv, comparison: Comparison) -> str:
    settings = env.setup.settings
    shape = f", shape {settings.shape}" if settings.shape else ""
    return (
        f"{len(comparison.problems)} problems, budget {settings.budget} {settings.budget_unit}, "
        f"temperature {settings.temperature}, K = {settings.append_lines}{shape}."
    )


def _overlap(policy: Learned, env: CodeGymEnv) -> int:
    seen = set(policy.origin.problems.values())
    return sum(problem.fingerprint in seen for problem in env.setup.problems.values())
