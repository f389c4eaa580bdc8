"""Picks problems for a study that cannot afford them all."""

from collections.abc import Sequence

from codegym.problems import Problem
from codegym.search.settings import SettingsError
from codegym.tape import digest


def seeded_sample(problems: Sequence[Problem], limit: int | None, seed: int = 0) -> list[Problem]:
    """The problems in a seeded random order, so that a smaller limit gives a prefix of a larger one."""
    if limit is not None and limit < 1:
        raise SettingsError(f"limit is {limit}; it must be at least 1.")
    return sorted(problems, key=lambda problem: digest(seed, problem.id))[:limit]
