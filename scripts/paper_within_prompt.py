"""The within-prompt search experiment of Verbruggen et al., for any model. See docs/papers.md."""

import sys
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median_low
from typing import Any, Literal, get_args

from codegym import CodegymError, show
from codegym.cli import ModelOptions, run_command
from codegym.env import CodeGymV1Env
from codegym.problems import CallTest, Problem, load_problems
from codegym.search import Attempt, Operator, Prompt, Prompter, Settings
from codegym.study import Comparison, EpisodeRow, bench, make_env, markdown_table, seeded_sample
from codegym_agents import agent_factory

SHOWN_EXAMPLES = 3
SAMPLES_PER_ITERATION = 4
FUNCTION_ENDS = "\nassert ", "\nprint(", "\n# Test", "\n# Example", "\nif __name__"

Ablation = Literal["wps-no-comments", "wps-no-search", "line-tree"]

# Each is an agent, and the settings that it runs with.
METHODS: dict[str, tuple[str, dict[str, Any]]] = {
    "wps": ("wps", {}),
    "best-of-n": ("best-of-n", {}),
    "wps-no-comments": ("wps", {"bloat_comments": False}),
    "wps-no-search": ("wps", {"bloat_lines": 1}),
    "line-tree": ("line-tree", {"bloat_lines": 1, "bloat_samples": 1}),
}


class FunctionAlone(Operator):
    """A fresh program. The replies of wps stop at the function's end, so those of its rival should too."""

    name, settings = "expand", ()

    def prompt(self, prompter: Prompter, parent: Attempt) -> Prompt | None:
        request = prompter.for_program()
        stop = request.stop and request.stop + FUNCTION_ENDS
        return Prompt(replace(request, stop=stop)) if parent.is_root else None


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
    skip: int = 0
    """Leave out so many from the start of the sample, such as those that were tuned on."""
    ablations: tuple[Ablation, ...] = get_args(Ablation)
    """What to run beside wps and Best-of-N."""
    max_characters: int | None = None
    """Only tasks whose three examples are this short together, which saves a slow model's time."""
    iterations: int = 8
    """Every method may draw four samples for each."""
    shown: int | None = None
    """The env's `bloat_shown`, which suits a small model. The paper shows every line."""
    max_tokens: int | None = None
    """The most tokens in a reply. By default 32768 for a server, or else 1024."""
    out: Path | None = None
    """A folder for a run folder per method."""

    def run(self) -> None:
        if not (self.model or self.tape):
            raise CodegymError("Give a --model, or a --tape to replay.")
        eligible = [_by_example(task) for task in load_problems(self.problems) if self._is_eligible(task)]
        tasks = seeded_sample(eligible, self.limit and self.skip + self.limit, self.seed)[self.skip :]
        if self.skip < 0 or not tasks:
            raise CodegymError(
                f"--skip is {self.skip}; it must be from 0 to below {len(eligible)}, the tasks."
            )
        # wps is first, since a new tape takes the settings of its first reply for its own.
        envs = {"wps": self._env(tasks, {})}
        envs["best-of-n"] = self._env(tasks, {"operators": [FunctionAlone()]})
        envs |= {method: self._env(tasks, METHODS[method][1]) for method in self.ablations}
        self.caps.limit(*envs.values())
        runs = [
            bench(
                {method: agent_factory(METHODS[method][0])},
                self.out and self.out / method,
                env=env,
                concurrency=self.concurrency,
            )
            for method, env in envs.items()
        ]
        rows = sorted((row for run in runs for row in run.rows), key=lambda row: row.agent != "best-of-n")
        comparison = Comparison(rows)
        model = runs[0].settings["model"]
        show(
            f"{model} on {len(comparison.problems)} of {len(eligible)} eligible tasks (seed {self.seed}), "
            f"{self.iterations} iterations of {SAMPLES_PER_ITERATION} samples. {comparison.scored_on()}",
            *comparison.caveats(),
        )
        for table in (
            comparison.scores_table().markdown(captioned=True),
            _success_table(comparison, "every sample pays for its prompt"),
            _success_table(Comparison(map(_sharing_prompts, rows)), "each prompt is paid once"),
            _paths_table(comparison),
        ):
            show("", table)

    def _is_eligible(self, task: Problem) -> bool:
        shown = [test for test in task.tests[:SHOWN_EXAMPLES] if isinstance(test, CallTest) and test.expected]
        characters = sum(len("".join(test.args)) + len(test.expected or "") for test in shown)
        return len(shown) == SHOWN_EXAMPLES < len(task.tests) and characters <= (
            self.max_characters or characters
        )

    def _env(self, tasks: list[Problem], changes: dict[str, Any]) -> CodeGymV1Env:
        settings = Settings(
            max_tokens=self.max_tokens, bloat_samples=SAMPLES_PER_ITERATION, bloat_shown=self.shown
        ).prompting
        return make_env(
            problems=tasks,
            model=self.model,
            tape=self.tape,
            sandbox=self.sandbox,
            budget=self.iterations * SAMPLES_PER_ITERATION,
            **self.server,
            **{name: value for name, value in settings.items() if name != "top_p"} | changes,
        )


def _by_example(task: Problem) -> Problem:
    """Public examples are in every method's prompt, so Best-of-N sees as many as the searches do."""
    return replace(task, public=SHOWN_EXAMPLES, hidden=len(task.tests) - SHOWN_EXAMPLES)


def _sharing_prompts(row: EpisodeRow) -> EpisodeRow:
    """All samples that grow one node have one prompt, which a server reads once for `n` of them."""
    grown, steps = set(), []
    for step in row.steps:
        once = 0 if step.parent in grown else step.prompt_tokens // step.samples
        steps.append(replace(step, prompt_tokens=once))
        grown.add(step.parent)
    return replace(row, steps=tuple(steps), prompt_tokens=sum(step.prompt_tokens for step in steps))


def _success_table(comparison: Comparison, charging: str) -> str:
    """The cap is what the thriftiest method typically spends on a task that it does not fit."""
    by_method = [comparison.rows(method) for method in comparison.agents]
    unfit = [[row.tokens for row in rows if row.ending != "solved"] for rows in by_method]
    most = max(row.tokens for rows in by_method for row in rows)
    cap = min((median_low(tokens) for tokens in unfit if any(tokens)), default=most)

    def line(method: str) -> list[str]:
        tokens = f"{comparison.spent(method, 'tokens'):.0f}"
        return [*comparison.cells(method, lambda row: row.score_within(cap) == 1), tokens]

    header = [f"if {charging}", f"solved within {cap} tokens", "vs best-of-n", "tokens in all"]
    return markdown_table(header, map(line, comparison.agents))


def _paths_table(comparison: Comparison) -> str:
    def line(method: str) -> list[str]:
        solved_in, jumps, backtracks = comparison.paths(method)
        by_iteration = ", ".join(f"{number}: {count}" for number, count in sorted(solved_in.items()))
        lead = "" if method == "wps" else f"{comparison.lead(method, lambda row: row.score, 'wps'):+.2f}"
        return [method, lead, by_iteration or "none", str(jumps), str(backtracks)]

    header = ["agent", "pass fraction vs wps", "fit, by iteration", "forward jumps", "backtracks"]
    return markdown_table(header, (line(method) for method in comparison.agents if method != "best-of-n"))


if __name__ == "__main__":
    sys.exit(run_command(WithinPromptStudy))
