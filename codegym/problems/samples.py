"""Files of programs that a model wrote elsewhere, and the pass@k estimate over them."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from codegym.problems.problem import Problem, ProblemError
from codegym.problems.rows import Row, fold, located, read_rows

MAX_TOKENS = 10**8


@dataclass(frozen=True)
class Sample:
    row: dict[str, Any]
    """As the file has it. A row of CodeT's layout becomes a row per sample, with a `task_id`."""
    problem: Problem
    program: str = ""
    reply: str | None = None
    """A model's raw text, in place of a program."""
    place: str = ""
    """Its file and line."""
    model: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    estimated: bool = False
    id: str | None = None
    parent: str | None = None
    operator: str | None = None
    score: float | None = None
    """Of an outcome-only sample, which has no text."""
    visible_score: float | None = None
    seconds: float | None = None
    dollars: float | None = None

    @property
    def written(self) -> str:
        """The part that the model wrote."""
        return self.reply or self.program.removeprefix(self.problem.starter)

    @property
    def origin(self) -> str:
        """Its place, without the folder, which is private."""
        return Path(self.place).name


def read_samples(
    source: str | os.PathLike[str] | Iterable[Mapping[str, Any]],
    problems: Iterable[Problem],
    raw: bool = False,
) -> list[Sample]:
    """Reads rows of `task_id` with `completion` or `solution`, or CodeT's rows of `prompt` and `samples`.

    With `raw`, a row may give a `reply` instead, and its model and tokens are read too.
    """
    index = ProblemIndex(problems)
    samples: list[Sample] = []
    for place, row in _rows(source):
        with located(place):
            usage = _usage(row) if raw else {}
            samples += (replace(each, place=place, **usage) for each in _read_row(row, index, raw))
    if not samples:
        name = source if isinstance(source, str | os.PathLike) else "The list"
        raise ProblemError(f'{name} holds no samples: rows of "task_id" with "completion" or "solution".')
    return samples


def pass_at_k(samples: int, passed: int, k: int) -> float:
    """The chance that k of the samples, drawn without replacement, include one that passed.

    This is the unbiased estimator of Chen et al. (2021).
    """
    if not (1 <= k <= samples and 0 <= passed <= samples):
        raise ValueError(f"pass@{k} is not defined for {passed} passed of {samples} samples")
    return 1 - math.comb(samples - passed, k) / math.comb(samples, k)


def _rows(source: str | os.PathLike[str] | Iterable[Mapping[str, Any]]) -> Iterator[tuple[str, Row]]:
    if isinstance(source, str | os.PathLike):
        yield from read_rows(Path(source).expanduser())
        return
    for number, fields in enumerate(source, start=1):
        with located(place := f"row {number}"):
            row = Row(fields)
        yield place, row


def _usage(row: Row) -> dict[str, Any]:
    counts = {key: row.get(key, int) for key in ("prompt_tokens", "completion_tokens")}
    for key, count in counts.items():
        if count is not None and not 0 <= count <= MAX_TOKENS:
            raise ProblemError(f'"{key}" must be from 0 to {MAX_TOKENS:,}, not {count}')
    return {"model": row.label("model"), **counts}


def _read_row(row: Row, index: "ProblemIndex", raw: bool) -> Iterator[Sample]:
    task_id = row.label("task_id", "problem_id", "id")
    if "samples" in row:
        problem = index.by_id(task_id) if task_id else index.by_prompt(row.need("prompt", str))
        shared = {key: value for key, value in row.original.items() if fold(key) not in ("samples", "taskid")}
        for completion in row.texts("samples"):
            program = _continued(row.text("prompt") or problem.starter, completion)
            yield Sample({"task_id": problem.id, **shared, "completion": completion}, problem, program)
        return
    if task_id is None:
        raise ProblemError(f'"task_id" is missing; the row has {row.key_names()}')
    problem = index.by_id(task_id)
    if "solution" in row:
        program = row.text("solution").removeprefix("\ufeff")
    elif "completion" in row:
        program = _continued(problem.starter, row.text("completion"))
    elif raw and "reply" in row:
        yield Sample(dict(row.original), problem, reply=row.get("reply", str))
        return
    else:
        keys = '"reply", ' * raw + '"completion" or "solution"'
        raise ProblemError(f"a sample needs text in {keys}; the row has {row.key_names()}")
    yield Sample(dict(row.original), problem, program)


def _continued(prompt: str, completion: str) -> str:
    separator = "\n" if prompt.endswith(":") else ""
    return prompt + separator + completion.replace("\r\n", "\n")


class ProblemIndex:
    def __init__(self, problems: Iterable[Problem]) -> None:
        self._by_id = {problem.id: problem for problem in problems}
        self._by_loose_id: dict[tuple[str, str], list[Problem]] = defaultdict(list)
        for problem in self._by_id.values():
            benchmark, name = _parts(problem.id)
            for key in {(benchmark, name), ("", name)}:
                self._by_loose_id[key].append(problem)

    def by_id(self, task_id: str) -> Problem:
        """Harnesses disagree on prefixes, so `Mbpp/2` and 2 find each other where that is unambiguous."""
        if task_id in self._by_id:
            return self._by_id[task_id]
        benchmark, name = _parts(task_id)
        matches = self._by_loose_id.get((benchmark, name), [])
        if not matches and benchmark == "mbpp" and name in self._by_id:
            matches = [self._by_id[name]]
        if len(matches) != 1:
            raise ProblemError(
                f"no problem has the id {task_id!r}. Their ids look like {', '.join(list(self._by_id)[:3])}; "
                "is --problems the set that these samples were written for?"
            )
        return matches[0]

    def by_prompt(self, prompt: str) -> Problem:
        """CodeT cut the examples out of its prompts, and some HumanEval functions share a name."""
        from rapidfuzz.distance import Indel

        functions = re.findall(r"(?m)^def (\w+)", prompt)[-1:]
        matches = [problem for problem in self._by_id.values() if problem.entry_point in functions]
        if not matches:
            raise ProblemError('no problem matches this "prompt"; give the row a "task_id"')
        return max(matches, key=lambda problem: Indel.normalized_similarity(prompt, problem.starter))


def _parts(task_id: str) -> tuple[str, str]:
    """`APPS/0012` is ("apps", "12")."""
    benchmark, _, name = task_id.lower().rpartition("/")
    return benchmark, (name.lstrip("0") or "0") if name.isdecimal() else name
