"""`codegym stability`: how much several answers to one prompt differ."""

import json
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import tyro

from codegym.cli.options import ModelOptions, ProblemOptions
from codegym.cli.output import output_file
from codegym.cli.terminal import errors, progress, show
from codegym.env.roster import roster, wanted_models
from codegym.errors import CodegymError
from codegym.judge import Judge
from codegym.problems import Problem, load_problems
from codegym.problems.catalog import locate
from codegym.problems.samples import read_samples
from codegym.search.settings import FORMAT_1, Settings
from codegym.stability import tables
from codegym.stability.drawing import Condition, Design, Drawn, Requests, Style, WatchedModel, draw
from codegym.stability.measures import Measures
from codegym.stability.written import answers_by_problem, measure_written
from codegym.study.envs import cached_tape
from codegym.study.sampling import seeded_sample
from codegym.tape import Executions, Replies
from codegym.tape.named import open_tape


@dataclass(kw_only=True)
class DrawingOptions:
    styles: tuple[Style, ...] = ("direct", "plan")
    """The prompts: ask for code, or to analyse and plan first. The first is the baseline."""
    temperatures: tuple[float, ...] = (1.0,)
    """The sampling temperatures. The first is the baseline."""
    requests: tuple[Requests, ...] = ("separate",)
    """A separate request for each answer, one request for all, or both. The first is the baseline."""
    answers: int = 5
    """How many answers to each prompt are compared."""
    max_tokens: int = Settings.max_tokens
    """The most tokens in a reply."""
    minutes: float | None = None
    """After this long, begin no new problem, and report on those that were begun."""


@dataclass(kw_only=True)
class StabilityStudy(DrawingOptions, ModelOptions, ProblemOptions):
    """Draws answers from a model and compares them."""

    seed: int = 0
    """Fixes the order of the problems, and so the sample that --limit takes."""
    out: Path | None = None
    """Where to write a JSON line per problem, or per problem and way of asking."""
    contiguous_lcs: bool = False
    """Let LCS be the longest contiguous run of tokens, not the longest subsequence."""

    def run(self) -> None:
        if self.model is None and self.tape is None:
            raise CodegymError("There are no answers to compare. Give a --model, or a --tape to replay.")
        if self.minutes is not None and not self.minutes > 0:
            raise CodegymError(f"--minutes is {self.minutes:g}; it must be more than 0.")
        design = Design(
            self.styles, self.temperatures, self.requests, self.answers, self.max_tokens, self.contiguous_lcs
        )
        problems = seeded_sample(self.load_problems(self.sandbox), None, self.seed)
        _check_testable(problems)
        replies = self._replies()
        with (
            replies.tape,
            Judge(self.sandbox, version=replies.settings["judge_version"]) as judge,
            self._rows_written(replies.tape.path) as write,
        ):
            results = self._draw(problems, design, replies, Executions(replies.tape, judge))
            shared = {"model": replies.card.name, "max_tokens": self.max_tokens}
            for result in results:
                for condition, (measures, cut_off, completion_tokens) in result.items():
                    costs = {"cut_off": cut_off, "completion_tokens": completion_tokens}
                    write(asdict(measures) | condition._asdict() | costs | shared)
        show(
            f"{replies.card.name} on {len(results)} problems of {self.problem_set} (seed {self.seed}), "
            f"with {self.answers} answers of at most {self.max_tokens} tokens to each prompt.\n",
            tables.comparison(results),
        )

    def _replies(self) -> Replies:
        wanted = wanted_models([self.model] if self.model else [], **self.server)
        live = [each.model for each in wanted if not isinstance(each.model, str)]
        tape = open_tape(self.tape or cached_tape(live, self.base_url), to_grow=bool(live))
        card, model = roster(wanted, tape, {})[0]
        # A tape that was named keeps its wording. Unrelated runs share the one in the cache.
        remembered = Settings.completed((self.tape and tape.get("meta", "settings")) or {})
        versions = {name: remembered.get(name, getattr(Settings, name)) for name in FORMAT_1}
        replies = Replies(tape, card, model and WatchedModel(model), versions)
        self.caps.enforce([replies])
        return replies

    def _draw(
        self, problems: Sequence[Problem], design: Design, replies: Replies, executions: Executions
    ) -> list[dict[Condition, Drawn]]:
        started = time.monotonic()

        def minutes_gone() -> float:
            return (time.monotonic() - started) / 60

        def in_time() -> bool:
            return minutes_gone() < (self.minutes or math.inf)

        results = []
        with progress("Drawing answers", len(problems)) as advance:
            for result in draw(problems, design, replies, executions, self.concurrency, in_time):
                results.append(result)
                advance()
                if not errors.is_terminal:
                    errors.print(f"{len(results)} of {len(problems)} problems after {minutes_gone():.1f} min")
        if len(results) < len(problems):
            errors.print(f"Time is up. --limit {len(results)} gives the same report.", soft_wrap=True)
        return results

    @contextmanager
    def _rows_written(self, source: Path | None) -> Iterator[Callable[[dict[str, Any]], object]]:
        """Yields the function that adds a row to --out, which must be neither `source` nor the problems."""
        # Compared by name too, since a new tape does not exist yet.
        if self.out and source and self.out.expanduser().resolve() == source.resolve():
            raise CodegymError(f"--out {self.out} is one of the input files. Choose another name.")
        inputs = [path for path in (source, *locate(self.problem_set)) if path and path.exists()]
        with output_file(self.out, inputs) as file:
            yield lambda row: file and file.write(json.dumps(row).encode() + b"\n")


@dataclass(kw_only=True)
class StabilityCommand(StabilityStudy):
    """Measure how much several answers to one prompt differ: in test results, in text and in structure.

    The answers come from a file of samples, or with --model are drawn and recorded, so that a run resumes.
    """

    samples: tyro.conf.Positional[Path | None] = None
    """Rows of task_id with completion or solution, two or more per problem. The first is the reference."""

    def run(self) -> None:
        if self.samples is not None:
            self._measure_file(self.samples.expanduser())
        elif self.model is None and self.tape is None:
            raise CodegymError("There are no answers to compare. Give a file of samples, or a --model.")
        else:
            super().run()

    def _measure_file(self, path: Path) -> None:
        for name, default in (vars(DrawingOptions()) | vars(ModelOptions())).items():
            if name != "sandbox" and getattr(self, name) != default:
                flag = name.replace("_", "-")
                raise CodegymError(f"--{flag} is for drawing answers. Leave it out, or the file of samples.")
        samples = read_samples(path, load_problems(self.problem_set))
        chosen = {problem.id for problem in self.load_problems(self.sandbox)}
        answers = answers_by_problem(sample for sample in samples if sample.problem.id in chosen)
        _check_testable([each.problem for each in answers])

        results: list[Measures] = []
        with Judge(self.sandbox) as judge, self._rows_written(path) as write:
            with progress("Measuring", len(answers)) as advance:
                for result in measure_written(answers, judge, self.contiguous_lcs):
                    results.append(result)
                    advance()
            for result in results:
                write(asdict(result))
        count = sum(result.answers for result in results)
        show(f"{count} answers to {len(results)} problems.\n", tables.summary(results))


def _check_testable(problems: Sequence[Problem]) -> None:
    if not problems:
        raise CodegymError("No problem is left to measure. Check --split, --limit and --skip-broken.")
    for problem in problems:
        if not problem.tests:
            raise CodegymError(f"Problem {problem.id} has no usable test. --skip-broken leaves it out.")
