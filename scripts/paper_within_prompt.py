"""The within-prompt search experiment of Verbruggen et al., for any model. docs/results.md has a run."""

import sys
from concurrent.futures import as_completed
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from codegym.cli.options import ModelOptions
from codegym.cli.running import run_command
from codegym.cli.terminal import progress, show
from codegym.errors import CodegymError
from codegym.problems import CallTest, Problem, load_problems
from codegym.search.settings import FORMAT_1, Settings
from codegym.study.benchmark import Benchmark
from codegym.study.comparison import Comparison
from codegym.study.concurrency import concurrency_for
from codegym.study.envs import V0, make_env
from codegym.study.rows import EpisodeRow
from codegym.study.run_folder import RunFolder
from codegym.study.sampling import seeded_sample
from codegym.study.tables import markdown_table
from codegym.study.within_prompt import paths
from codegym.threads import threads
from codegym_agents import agent_factory

SHOWN_EXAMPLES = 3
SAMPLES_PER_ITERATION = 4

# Each is an agent, and the settings that it runs with.
METHODS: dict[str, tuple[str, dict[str, Any]]] = {
    "best-of-n": ("best-of-n", {}),
    "wps": ("wps", {}),
    "wps-no-comments": ("wps", {"bloat_comments": False}),
    "wps-no-search": ("wps", {"bloat_lines": 1}),
    "line-tree": ("line-tree", {"bloat_lines": 1, "bloat_samples": 1}),
}


@dataclass(kw_only=True)
class WithinPromptStudy(ModelOptions):
    """Within-prompt search, its ablations and Best-of-N. Each sees three examples and is scored on the rest.

    Example: python scripts/paper_within_prompt.py --model openai:NAME --limit 50
    """

    problems: str = "prose"
    """A named set or a file, whose tests are calls with literal arguments."""
    limit: int | None = None
    """Only a seeded sample of this many tasks."""
    seed: int = 0
    """Fixes that sample."""
    max_characters: int | None = None
    """Only tasks whose three examples are this short together, which saves a slow model's time."""
    iterations: int = 8
    """Every method may draw four samples for each."""
    max_tokens: int = Settings.max_tokens
    """The most tokens in a reply."""
    out: Path | None = None
    """A folder for a run folder per method."""

    def run(self) -> None:
        if not (self.model or self.tape):
            raise CodegymError("Give a --model, or a --tape to replay.")
        eligible = [_by_example(task) for task in load_problems(self.problems) if self._is_eligible(task)]
        tasks = seeded_sample(eligible, self.limit, self.seed)
        benchmarks = {method: self._benchmark(method, tasks) for method in METHODS}
        sources = [benchmark.env.setup.sources for benchmark in benchmarks.values()]
        self.caps.enforce([replies for each in sources for replies in each.replies.values()])
        share = max(concurrency_for(sources[0].live_models, self.concurrency) // len(METHODS), 1)
        with progress("Episodes", len(tasks) * len(METHODS)) as advance, threads(len(METHODS)) as pool:
            runs = [
                pool.submit(benchmark.run, RunFolder(self.out / method) if self.out else None, share, advance)
                for method, benchmark in benchmarks.items()
            ]
            for run in as_completed(runs):
                run.result()
        comparison = Comparison(row for run in runs for row in run.result())
        model = benchmarks["wps"].env.setup.models[0].name
        show(
            f"{model} on {len(comparison.problems)} of {len(eligible)} eligible tasks (seed {self.seed}), "
            f"{self.iterations} iterations of {SAMPLES_PER_ITERATION} samples. {comparison.scored_on()}",
            *comparison.caveats(),
        )
        for table in (
            comparison.scores_table().markdown(captioned=True),
            _success_table(comparison),
            _paths_table(comparison),
        ):
            show("", table)

    def _is_eligible(self, task: Problem) -> bool:
        shown = [test for test in task.tests[:SHOWN_EXAMPLES] if isinstance(test, CallTest) and test.expected]
        characters = sum(len("".join(test.args)) + len(test.expected or "") for test in shown)
        return len(shown) == SHOWN_EXAMPLES < len(task.tests) and characters <= (
            self.max_characters or characters
        )

    def _benchmark(self, method: str, tasks: list[Problem]) -> Benchmark:
        agent, changes = METHODS[method]
        settings = (
            Settings(max_tokens=self.max_tokens, bloat_samples=SAMPLES_PER_ITERATION).prompting | changes
        )
        env = make_env(
            V0,
            problems=tasks,
            model=self.model,
            tape=self.tape,
            sandbox=self.sandbox,
            budget=self.iterations * SAMPLES_PER_ITERATION,
            **self.server,
            **{name: value for name, value in settings.items() if name not in FORMAT_1},  # the tape's own
        )
        return Benchmark(env, {method: agent_factory(agent)})


def _by_example(task: Problem) -> Problem:
    """Public examples are in every method's prompt, so Best-of-N sees as many as the searches do."""
    return replace(task, public=SHOWN_EXAMPLES, hidden=len(task.tests) - SHOWN_EXAMPLES)


def _success_table(comparison: Comparison) -> str:
    tokens = round(comparison.equal_spend())

    def succeeds_within(row: EpisodeRow) -> bool:
        return row.score_within(tokens) == 1

    def line(method: str) -> list[str]:
        versus_wps = (
            "" if method == "wps" else f"{comparison.lead(method, lambda row: row.score, 'wps'):+.2f}"
        )
        return [*comparison.cells(method, succeeds_within), versus_wps]

    header = ["agent", f"solved within {tokens} tokens", "vs best-of-n", "pass fraction vs wps"]
    return markdown_table(header, map(line, comparison.agents))


def _paths_table(comparison: Comparison) -> str:
    def line(method: str) -> list[str]:
        solved_in, jumps, backtracks = paths(comparison.rows(method))
        by_iteration = ", ".join(f"{number}: {count}" for number, count in sorted(solved_in.items()))
        return [method, by_iteration or "none", str(jumps), str(backtracks)]

    header = ["agent", "fit the examples, by iteration", "forward jumps", "backtracks"]
    return markdown_table(header, (line(method) for method in comparison.agents if method != "best-of-n"))


if __name__ == "__main__":
    sys.exit(run_command(WithinPromptStudy))
