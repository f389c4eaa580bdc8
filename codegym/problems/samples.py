"""Files of programs that a model wrote elsewhere, and the pass@k estimate over them."""

import logging
import math
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

from codegym.problems.formats.native import read_features
from codegym.problems.parsing import try_parse
from codegym.problems.problem import Problem, ProblemError
from codegym.problems.rows import NotNegative, Row, Share, fold, located, read_rows

log = logging.getLogger(__name__)

MAX_TOKENS = 10**8
_TASK_KEYS = "task_id", "problem_id", "question_id", "id"


@dataclass(frozen=True, slots=True)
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
    characters: int = 0
    """Of a text that it does not keep."""

    @property
    def written(self) -> int:
        """How many characters the model wrote."""
        return self.characters or len(self.reply or self.program.removeprefix(self.problem.starter))

    @property
    def origin(self) -> str:
        """Its place, without the folder, which is private."""
        return self.place.rpartition(os.sep)[2]


def read_samples(
    source: str | os.PathLike[str] | Iterable[Mapping[str, Any]],
    problems: Iterable[Problem] | None,
    raw: bool = False,
) -> list[Sample]:
    """Reads rows of `task_id` with `completion` or `solution`, CodeT's rows, or LiveCodeBench's output.

    With `raw`, a row may give a `reply` or only an outcome instead, and its model, its cost and its place in
    a tree are read too. With no `problems`, the rows need grades, and make their own.
    """
    index = ProblemIndex(problems)
    samples: list[Sample] = []
    firsts: dict[bool, str] = {}
    for place, row in _rows(source):
        with located(place):
            if raw and any(map(_is_gap, row.original.values())):
                row = Row({key: value for key, value in row.original.items() if not _is_gap(value)})
            samples += _read_row(row, index, raw, {"place": place, **(_usage(row) if raw else {})})
            firsts.setdefault(row.label(*_TASK_KEYS[:-1]) is None, place)
    if len(firsts) > 1 and problems is None:  # or its `id` would name a task of its own
        raise ProblemError(f'{firsts[True]}: "task_id" is missing, and other rows have one')
    if not samples:
        name = source if isinstance(source, str | os.PathLike) else "The list"
        raise ProblemError(f'{name} holds no samples: rows of "task_id" with "completion" or "solution".')
    if (written := [each.program for each in samples if each.program]) and all(
        "```" in program and not try_parse(program) for program in written
    ):
        log.warning(
            'No sample is valid Python, and all hold code fences. A model\'s raw text belongs in "reply", '
            "which `codegym tape import` reads."
        )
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


def _is_gap(value: object) -> bool:
    """As pandas marks an empty cell."""
    return isinstance(value, float) and math.isnan(value)


def _usage(row: Row) -> dict[str, Any]:
    counts = {key: row.get(key, int) for key in ("prompt_tokens", "completion_tokens")}
    for key, count in counts.items():
        if count is not None and not 0 <= count <= MAX_TOKENS:
            raise ProblemError(f'"{key}" must be from 0 to {MAX_TOKENS:,}, not {count}')
    operator = row.label("operator")
    if operator in ("submit", "stop") or not (operator or "").isprintable():
        raise ProblemError(f"an operator cannot be named {operator!a}")
    return counts | {
        "model": row.label("model"),
        "id": row.label("id") if row.label(*_TASK_KEYS[:-1]) else None,
        "parent": row.label("parent", "parent_id"),
        "operator": operator and re.sub(r"[\s,/=@~+]+", "-", operator),  # shapes and moves are split at these
        "seconds": row.get("seconds", NotNegative),
        "dollars": row.get("dollars", NotNegative),
    }


def _read_row(row: Row, index: "ProblemIndex", raw: bool, known: dict[str, Any]) -> Iterator[Sample]:
    task_id = row.label(*_TASK_KEYS)
    if index.is_given and "samples" in row and not isinstance(row.raw("samples"), int):
        problem = index.by_id(task_id) if task_id else index.by_prompt(row.need("prompt", str))
        shared = {key: value for key, value in row.original.items() if fold(key) not in ("samples", "taskid")}
        for completion in row.texts("samples"):
            program = _continued(row.text("prompt") or problem.starter, completion)
            yield Sample(
                {"task_id": problem.id, **shared, "completion": completion}, problem, program, **known
            )
        return
    if task_id is None:
        raise ProblemError(f'"task_id" is missing; the row has {row.key_names()}')
    problem, kept = index.by_id(task_id, row), {} if raw else dict(row.original)
    if "code_list" in row or "graded_list" in row:
        yield from _from_livecodebench(row, problem, raw, known)
        return
    text: dict[str, Any]
    if not (problem.tests or index.is_given):
        text = _outcome(row, "with no --problems to judge its text by, a sample needs")
        text["characters"] = max(len(str(row.raw(key) or "")) for key in ("reply", "solution", "completion"))
    elif "solution" in row:
        text = {"program": row.text("solution").removeprefix("\ufeff")}
    elif "completion" in row:
        text = {"program": _continued(problem.starter, row.text("completion"))}
    elif not raw:
        raise ProblemError(
            f'a sample needs text in "completion" or "solution"; the row has {row.key_names()}'
        )
    elif "reply" in row:
        text = {"reply": row.get("reply", str)}
    else:
        text = _outcome(row, 'a sample needs text in "reply", "completion" or "solution", or')
    yield Sample(kept, problem, **text, **known)


def _outcome(row: Row, needs: str) -> dict[str, Any]:
    score = row.get("passed", bool) if (given := row.get("score", Share)) is None else given
    if score is None:
        raise ProblemError(f'{needs} a "score" or "passed"; the row has {row.key_names()}')
    return {"score": float(score), "visible_score": row.get("visible_score", Share)}


def _from_livecodebench(row: Row, problem: Problem, raw: bool, known: dict[str, Any]) -> Iterator[Sample]:
    programs, replies = row.texts("code_list"), row.texts("output_list")
    grades = [] if problem.tests else row.get("graded_list", list[bool])
    if grades is None or ((programs or replies) and not (grades or problem.tests)):
        raise ProblemError('its problem has no tests, and it has no "graded_list"; give --problems')
    if len({len(each) for each in (programs, replies, grades) if each}) > 1:
        raise ProblemError('"output_list", "code_list" and "graded_list" differ in length')
    for program, reply, grade in zip_longest(programs, replies, grades):
        own = {"task_id": problem.id, "solution": program}
        if grades:
            yield Sample(own, problem, score=float(grade), characters=len(reply or program or ""), **known)
        elif raw and reply is not None:
            yield Sample(own, problem, reply=reply, **known)
        else:
            yield Sample(own, problem, program or "", **known)


def _untested(known: Problem, row: Row) -> Problem:
    """With what one more row of outcomes says of it. A log may say that on any of a task's rows."""
    if "question_content" in row and not known.description:
        starter = row.text("starter_code")
        known = Problem(
            known.id, row.text("question_content"), (), starter=starter, features={"stdin": int(not starter)}
        )
    if "features" in row and (features := read_features(row)).keys() - known.features.keys():
        known = replace(known, features=features | dict(known.features))
    if "difficulty" in row and not known.difficulty:
        known = replace(known, difficulty=row.label("difficulty"))
    return known


def _continued(prompt: str, completion: str) -> str:
    if prompt.startswith("class Solution") and re.search(r"(?m)^class Solution\b", completion):
        prompt = ""  # LeetCodeDataset's completions are whole programs.
    separator = "\n" if prompt.endswith(":") else ""
    return prompt + separator + completion.replace("\r\n", "\n")


class ProblemIndex:
    def __init__(self, problems: Iterable[Problem] | None) -> None:
        self.is_given = problems is not None
        self._by_id = {problem.id: problem for problem in problems or ()}
        self._by_loose_id: dict[tuple[str, str], list[Problem]] = defaultdict(list)
        for problem in self._by_id.values():
            benchmark, name = _parts(problem.id)
            for key in {(benchmark, name), ("", name)}:
                self._by_loose_id[key].append(problem)

    def by_id(self, task_id: str, row: Row | None = None) -> Problem:
        """Harnesses disagree on prefixes, so `Mbpp/2` and 2 find each other where that is unambiguous."""
        if row and not self.is_given:
            self._by_id[task_id] = _untested(self._by_id.get(task_id) or Problem(task_id, "", ()), row)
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
