"""Loads problems by name or path, in whichever format they are."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from codegym.problems.catalog import locate
from codegym.problems.formats import humaneval, mbpp, native
from codegym.problems.ordering import arrange
from codegym.problems.problem import Problem, ProblemError
from codegym.problems.rows import Row, located, read_rows


def load_problems(source: str | os.PathLike[str], split: str | None = None) -> tuple[Problem, ...]:
    problems = []
    for place, row in read_rows(locate(source)):
        with located(place):
            reader = mbpp if "test_list" in row else humaneval if "test" in row else native
            problems.append(arrange(reader.read(row)))
    if split is None:
        return tuple(problems)
    chosen = tuple(problem for problem in problems if problem.split == split)
    if not chosen:
        splits = sorted({problem.split for problem in problems if problem.split})
        raise ProblemError(f"{source} has no split {split!r}. Its splits: {', '.join(splits) or 'none'}.")
    return chosen


def parse_problem(row: Mapping[str, Any]) -> Problem:
    """Reads one problem in our own format."""
    problem = arrange(native.read(Row(row)))
    if not problem.tests:
        raise ProblemError("The problem has no usable test: give at least one that calls the program.")
    return replace(problem, id=problem.id or problem.entry_point or "problem")
