"""Loads problems by name or path, in whichever format they are."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from codegym.problems import preludes
from codegym.problems.catalog import is_subset, locate, split_in
from codegym.problems.dates import Window, window_in
from codegym.problems.folders import holds_folders, list_files, read_folders
from codegym.problems.formats import (
    apps,
    bigcodebench,
    contests,
    evalplus,
    humaneval,
    leetcode,
    leetcode_dataset,
    livecodebench,
    mbpp,
    native,
    prose,
    tasks,
)
from codegym.problems.limits import check_tests
from codegym.problems.ordering import arrange
from codegym.problems.problem import Problem, ProblemError
from codegym.problems.rows import Row, fold, located, read_rows
from codegym.problems.suites.completing import with_items

_PYTHON = re.compile(r"(python|py|pypy|cpython)(3[.\d]*)?")
_READERS_BY_KEY: dict[str, Callable[[Row], Problem]] = {
    "base_input": evalplus.read,
    "sample_io": contests.read_map_coder,
    "test_list": mbpp.read,
    "complete_prompt": bigcodebench.read,
    "problem_description": leetcode_dataset.read,
    "input_output": apps.read,
    "public_tests": contests.read,
    "content": contests.read_sandbox_fusion,
    "public_test_cases": livecodebench.read,
    "prompt_sft": leetcode.read,
    "test": humaneval.read,
}


def load_problems(
    source: str | os.PathLike[str], split: str | None = None, *, sandbox: bool = True
) -> tuple[Problem, ...]:
    """Reads a named set, a file or a folder. A problem with no usable test is kept, with `tests == ()`.

    `split` is a name such as "test" or "release_v5", or contest dates such as "2024-08-01..2025-01-31".
    pytest files are imported to list their tests, which is done in the `sandbox`.
    """
    window, is_chosen = window_in(split), is_subset(source, split)
    found: dict[str, tuple[str, Problem]] = {}
    for path in locate(source, split):
        if window and holds_folders(path):
            raise ProblemError(f"{source} has no contest dates, so a window of dates cannot choose from it.")
        for place, problem in _from_folders(path) if holds_folders(path) else _from_rows(path, window):
            first_place, first = found.setdefault(problem.id, (place, problem))
            if first != problem:
                raise ProblemError(
                    f"{place}: the id {problem.id!r} already names another problem ({first_place})"
                )
    problems = tuple(problem for _, problem in found.values())
    if window and not problems:
        raise ProblemError(f"{source} has no problem from a contest in {split}.")
    if not problems:
        raise ProblemError(
            f"{source} holds no problems. docs/problems.md lists the formats that can be read."
        )
    return tuple(
        with_items(problems if split is None or is_chosen else of_split(problems, split, source), sandbox)
    )


def parse_problem(row: Mapping[str, Any], *, sandbox: bool = True) -> Problem:
    """Reads one problem in our own format. The id is optional."""
    _check_language(Row(row))
    problem = _finish(native.read(Row(row)))
    [problem] = with_items([replace(problem, id=problem.id or problem.entry_point or "problem")], sandbox)
    if problem.suite and problem.suite.fault:
        raise ProblemError(f"The problem has no usable test: {problem.suite.fault}.")
    if not problem.tests:
        raise ProblemError("The problem has no usable test: give at least one that calls the program.")
    return problem


def _from_rows(path: Path, window: Window | None) -> Iterator[tuple[str, Problem]]:
    for number, (place, row) in enumerate(read_rows(path)):
        with located(place), _named(row):
            if window and livecodebench.contest_date(row) not in window:
                continue  # Before its tests are unpacked, which is most of the work.
            _check_language(row)
            reader = _reader_for(row)
            problem = _finish(reader(row), knows_examples=reader in (leetcode.read, livecodebench.read))
        if reader in (apps.read, contests.read):  # Published as one file per split.
            problem = replace(problem, split=split_in(path.name))
        if reader is apps.read and path.name in ("train.jsonl", "test.jsonl"):  # Both are numbered from 0.
            problem = replace(problem, id=f"{problem.split}/{problem.id or number}")
        yield place, problem if problem.id else replace(problem, id=str(number))


def _named(row: Row) -> AbstractContextManager[None]:
    name = row.label("id", "task_id", "problem_id", "question_id")
    return located(f"problem {name!r}") if name else nullcontext()


def _check_language(row: Row) -> None:
    language = row.label("language", "programming_language")
    if language and not _PYTHON.fullmatch(fold(language)):
        raise ProblemError(f"its language is {language!r}, but only Python 3 can be judged; remove such rows")


def _reader_for(row: Row) -> Callable[[Row], Problem]:
    if "tests" in row or "inputs" in row:
        return native.read
    if examples := row.get("examples", list):
        return prose.read if "input" in Row(examples[0]) and "args" not in Row(examples[0]) else native.read
    return next((reader for key, reader in _READERS_BY_KEY.items() if row.has_key(key)), native.read)


def _from_folders(path: Path) -> Iterator[tuple[str, Problem]]:
    with located(str(path)):
        task_folders = tasks.task_folders(list_files(path)) if path.is_dir() else []
        folders = {} if task_folders else read_folders(path, (*apps.FILES, *prose.FILES))
    for task in task_folders:
        with located(str(path / task)):
            problem = tasks.read(path / task)
        yield str(path / task), problem
    parents = {folder.parent.name for folder in folders}
    for folder, files in folders.items():
        place = str(folder) if path.is_dir() else f"{path}, {folder}"
        with located(place):
            if "question.txt" in files and prose.SUITE not in parents:
                problem = replace(apps.read_folder(folder.name, files), split=split_in(folder.parent.name))
                if {"train", "test"} <= parents:  # Both are numbered from 0.
                    problem = replace(problem, id=f"{folder.parent.name}/{problem.id}")
            elif "spec.json" in files and (prose.SUITE not in parents or folder.parent.name == prose.SUITE):
                problem = prose.read_folder(folder.name, files)
            else:
                continue
            problem = _finish(problem)
        yield place, problem


def _finish(problem: Problem, knows_examples: bool = False) -> Problem:
    check_tests(problem.tests)
    problem = replace(problem, prelude=preludes.for_starter(problem.starter, problem.prelude))
    return arrange(problem, knows_examples)


def of_split(problems: tuple[Problem, ...], split: str, source: object) -> tuple[Problem, ...]:
    chosen = tuple(problem for problem in problems if problem.split and fold(problem.split) == fold(split))
    if not chosen:
        splits = ", ".join(sorted({problem.split for problem in problems if problem.split}))
        choices = f"Its splits are {splits}." if splits else "It has no splits, so leave the split out."
        raise ProblemError(f"{source} has no split {split!r}. {choices}")
    return chosen
