"""Measures answers that a model wrote elsewhere."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from codegym.judge import Judge
from codegym.problems import Problem, ProblemError
from codegym.problems.samples import Sample
from codegym.stability.measures import Measures, measure
from codegym.threads import in_parallel


class Answers(NamedTuple):
    problem: Problem
    programs: list[str]


def answers_by_problem(samples: Iterable[Sample]) -> list[Answers]:
    """In the file's order. A problem's rows need not be adjacent."""
    grouped: dict[str, Answers] = {}
    for sample in samples:
        # An empty completion leaves the prompt alone, which is no code of the model's.
        is_empty = sample.program.strip() == sample.problem.starter.strip()
        answers = grouped.setdefault(sample.problem.id, Answers(sample.problem, []))
        answers.programs.append("" if is_empty else sample.program)
    for problem, programs in grouped.values():
        if len(programs) < 2:
            raise ProblemError(
                f"Problem {problem.id} has one sample, with nothing to compare it to. Add more, or remove it."
            )
    return list(grouped.values())


def measure_written(answers: Sequence[Answers], judge: Judge, contiguous_lcs: bool) -> Iterator[Measures]:
    def measure_one(each: Answers) -> Measures:
        return measure(each.problem, each.programs, judge.run, contiguous_lcs=contiguous_lcs)

    return in_parallel(measure_one, answers, judge.workers)
