"""Picks problems for a study that cannot afford them all."""

import logging
from collections.abc import Sequence

from codegym.env.setup import ProblemSource, problems_by_id
from codegym.judge import Judge, check_problems
from codegym.problems import Problem
from codegym.search.settings import SettingsError
from codegym.tape import digest
from codegym.terminal import progress
from codegym.text import shortened

log = logging.getLogger(__name__)


def seeded_sample(problems: Sequence[Problem], limit: int | None, seed: int = 0) -> list[Problem]:
    """The problems in a seeded random order, so that a smaller limit gives a prefix of a larger one."""
    if limit is not None and limit < 1:
        raise SettingsError(f"limit is {limit}; it must be at least 1.")
    return sorted(problems, key=lambda problem: digest(seed, problem.id))[:limit]


def choose_problems(
    problems: ProblemSource,
    split: str | None = None,
    *,
    limit: int | None = None,
    seed: int = 0,
    skip_broken: bool = False,
    sandbox: bool = True,
) -> list[Problem]:
    """A set or a file, or a seeded sample of it, perhaps less the problems that `check_problems` finds."""
    chosen = list(problems_by_id(problems, split, sandbox).values())
    if limit is not None:
        chosen = seeded_sample(chosen, limit, seed)
    if not skip_broken:
        return chosen
    with Judge(confined=sandbox) as judge, progress("Checking problems", len(chosen)) as advance:
        broken = [each.problem.id for each in check_problems(chosen, judge, advance)]
    if broken:
        log.warning("Leaving out %d broken problems: %s.", len(broken), shortened(", ".join(broken), 300))
    return [problem for problem in chosen if problem.id not in broken]
