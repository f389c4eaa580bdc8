"""Scores a file of samples."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

from codegym.errors import CodegymError
from codegym.judge.judge import Judge
from codegym.judge.plan import make_plan
from codegym.judge.validation import check_problems
from codegym.output import rows_written
from codegym.problems import Problem, Sample, load_problems, locate, read_samples
from codegym.problems.rows import fold
from codegym.problems.samples import pass_at_k
from codegym.sandbox.outcome import Outcome, Verdict
from codegym.terminal import progress, show

Result = dict[str, Any]

_RESULT_KEYS = {fold(key) for key in ("passed", "score", "verdicts", "first_failure", "weak_tests")}


@dataclass(frozen=True)
class JudgedSamples:
    rows: list[Result] = field(repr=False)
    """The file's, in order, with `passed`, `score`, `verdicts` and `first_failure`."""
    scores: dict[str, list[float]] = field(repr=False)
    """By problem, each sample's pass fraction."""
    problems: int
    """How many the set has, with samples or without."""

    def pass_at(self, k: int) -> float:
        """Every problem needs at least k samples."""
        return fmean(pass_at_k(len(each), each.count(1.0), k) for each in self.scores.values())


def judge_samples(
    samples: str | os.PathLike[str],
    problems: str | os.PathLike[str] | None = None,
    split: str | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    skip_broken: bool = False,
    workers: int | None = None,
    sandbox: bool = True,
) -> JudgedSamples:
    """Runs a file's programs on all their problems' tests. The rows of the result also go to `out`.

    With no problems, the file's own grades count.
    """
    whole_set = None if problems is None else load_problems(problems, split, sandbox=sandbox)
    read = read_samples(samples, whole_set)
    inputs = [Path(samples).expanduser(), *(locate(problems, split) if problems else ())]
    judged = JudgedSamples([], {}, len(whole_set or _distinct_problems(read)))
    with Judge(sandbox, workers) as judge, rows_written(out, inputs) as write:
        if skip_broken and whole_set:
            read = _without_broken(read, judge)
        for sample, result in zip(
            read, _judge_all(read, judge) if whole_set else map(_graded, read), strict=True
        ):
            row = {key: value for key, value in sample.row.items() if fold(key) not in _RESULT_KEYS} | result
            write(row)
            judged.rows.append(row)
            judged.scores.setdefault(sample.problem.id, []).append(result["score"])
    return judged


def _distinct_problems(samples: Sequence[Sample]) -> list[Problem]:
    return list({sample.problem.id: sample.problem for sample in samples}.values())


def _without_broken(samples: Sequence[Sample], judge: Judge) -> list[Sample]:
    problems = _distinct_problems(samples)
    with progress("Checking problems", len(problems)) as advance:
        reasons = {broken.problem.id: broken.reason for broken in check_problems(problems, judge, advance)}
    for problem_id, reason in reasons.items():
        show(f"Left out {problem_id}: {reason}".replace("\n", "\\n"), stderr=True)
    if len(reasons) == len(problems):
        raise CodegymError("Every problem of these samples is broken, so there is nothing to judge.")
    return [sample for sample in samples if sample.problem.id not in reasons]


def _judge_all(samples: Sequence[Sample], judge: Judge) -> list[Result]:
    problems = {problem.id: problem for problem in _distinct_problems(samples)}
    for problem in problems.values():
        if not problem.tests or problem.packages:
            make_plan(problem)  # Raises now, and not after all the others have been judged.
    weak = {problem.id: judge.weak_tests(problem) for problem in problems.values()}
    # Identical programs run once. A problem's programs run together, while its expected values are cached.
    jobs = sorted({(sample.problem.id, sample.program) for sample in samples})
    outcomes = judge.run_all((problems[problem_id], program) for problem_id, program in jobs)
    results = {}
    with progress("Judging", len(jobs)) as advance:
        for (problem_id, program), each in zip(jobs, outcomes, strict=True):
            results[problem_id, program] = _result(each, weak[problem_id])
            advance()
    return [results[sample.problem.id, sample.program] for sample in samples]


def _graded(sample: Sample) -> Result:
    return {"passed": sample.score == 1, "score": sample.score}


def _result(outcomes: Sequence[Outcome], weak: list[int]) -> Result:
    failures = [outcome for outcome in outcomes if outcome.verdict is not Verdict.PASSED]
    result = {
        "passed": not failures,
        "score": (len(outcomes) - len(failures)) / len(outcomes),
        "verdicts": [outcome.verdict for outcome in outcomes],
        "first_failure": failures[0].output if failures else None,
    }
    return result | {"weak_tests": weak} if weak else result
