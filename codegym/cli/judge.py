"""`codegym judge`: scores a file of samples."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import tyro

from codegym.cli.output import output_file
from codegym.cli.terminal import console, errors, progress
from codegym.errors import CodegymError
from codegym.judge import Judge, Outcome, Verdict, check_problems
from codegym.judge.plan import make_plan, weak_tests
from codegym.problems import Problem, load_problems
from codegym.problems.catalog import locate
from codegym.problems.rows import fold
from codegym.problems.samples import Sample, pass_at_k, read_samples
from codegym.text import plain
from codegym.threads import in_parallel

Result = dict[str, Any]

_RESULT_KEYS = {fold(key) for key in ("passed", "score", "verdicts", "first_failure", "weak_tests")}


@dataclass(frozen=True)
class JudgeCommand:
    """Judge a file of programs in the sandbox, and print pass@k."""

    samples: tyro.conf.Positional[Path]
    """Rows of task_id with completion (continues the prompt) or solution (a whole program)."""
    problems: str
    """A named set, such as humaneval, or the path of a problem file or folder."""
    split: str | None = None
    """Only this split of the problems, such as test."""
    out: Path | None = None
    """Where to write the rows back, in order, with passed, score and a verdict per test."""
    k: tuple[int, ...] = (1, 10, 100)
    """The k of pass@k. One that exceeds any problem's number of samples is left out."""
    skip_broken: bool = False
    """Leave out the samples of problems that `codegym problems check` would list."""
    workers: int | None = None
    """How many programs run at a time. By default, one per core."""
    sandbox: bool = True
    """Confine the programs. Without it they have time and memory limits alone."""

    def run(self) -> None:
        if any(k < 1 for k in self.k):
            raise CodegymError(f"--k must be 1 or more, not {min(self.k)}.")
        problems = load_problems(self.problems, self.split)
        samples = read_samples(self.samples, problems)
        inputs = [self.samples.expanduser(), *locate(self.problems, self.split)]
        with Judge(self.sandbox, self.workers) as judge, output_file(self.out, inputs) as file:
            if self.skip_broken:
                samples = _without_broken(samples, judge)
            results = _judge_all(samples, judge)
            if file:
                for sample, result in zip(samples, results, strict=True):
                    kept = {key: value for key, value in sample.row.items() if fold(key) not in _RESULT_KEYS}
                    file.write(json.dumps(kept | result, default=str).encode() + b"\n")
        self._summarise(samples, results, len(problems))

    def _summarise(self, samples: Sequence[Sample], results: Sequence[Result], problems: int) -> None:
        scores: dict[str, list[float]] = {}
        for sample, result in zip(samples, results, strict=True):
            scores.setdefault(sample.problem.id, []).append(result["score"])
        passed = sum(result["passed"] for result in results)
        console.print(
            f"{passed:,} of {len(samples):,} samples passed, on {len(scores):,} of {problems:,} problems"
        )
        fewest = min(map(len, scores.values()))
        for k in sorted(k for k in set(self.k) if k <= fewest):
            estimate = fmean(pass_at_k(len(each), each.count(1.0), k) for each in scores.values())
            console.print(f"{f'pass@{k}':<11}{estimate:.4f}")
        console.print(f"{'mean score':<11}{fmean(map(fmean, scores.values())):.4f}")
        if self.k != JudgeCommand.k and (too_large := [k for k in self.k if k > fewest]):
            errors.print(f"No pass@{min(too_large)} or above: one problem has only {fewest} samples.")


def _distinct_problems(samples: Sequence[Sample]) -> list[Problem]:
    return list({sample.problem.id: sample.problem for sample in samples}.values())


def _without_broken(samples: Sequence[Sample], judge: Judge) -> list[Sample]:
    problems = _distinct_problems(samples)
    with progress("Checking problems", len(problems)) as advance:
        reasons = {broken.problem.id: broken.reason for broken in check_problems(problems, judge, advance)}
    for problem_id, reason in reasons.items():
        errors.print(plain(f"Left out {problem_id}: {reason}".replace("\n", "\\n")), soft_wrap=True)
    if len(reasons) == len(problems):
        raise CodegymError("Every problem of these samples is broken, so there is nothing to judge.")
    return [sample for sample in samples if sample.problem.id not in reasons]


def _judge_all(samples: Sequence[Sample], judge: Judge) -> list[Result]:
    problems = {problem.id: problem for problem in _distinct_problems(samples)}
    for problem in problems.values():
        if not problem.tests:
            make_plan(problem)  # Raises now, and not after all the others have been judged.
    weak = {problem.id: weak_tests(problem) for problem in problems.values()}
    # Identical programs run once. A problem's programs run together, while its expected values are cached.
    jobs = sorted({(sample.problem.id, sample.program) for sample in samples})

    def judge_one(job: tuple[str, str]) -> Result:
        problem_id, program = job
        return _result(judge.run(problems[problem_id], program), weak[problem_id])

    results = {}
    with progress("Judging", len(jobs)) as advance:
        for job, result in zip(jobs, in_parallel(judge_one, jobs, judge.workers), strict=True):
            results[job] = result
            advance()
    return [results[sample.problem.id, sample.program] for sample in samples]


def _result(outcomes: Sequence[Outcome], weak: list[int]) -> Result:
    failures = [outcome for outcome in outcomes if outcome.verdict is not Verdict.PASSED]
    result = {
        "passed": not failures,
        "score": (len(outcomes) - len(failures)) / len(outcomes),
        "verdicts": [outcome.verdict for outcome in outcomes],
        "first_failure": failures[0].output if failures else None,
    }
    return result | {"weak_tests": weak} if weak else result
