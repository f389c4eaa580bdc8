"""Fills a tape with every reply and execution that any agent could ask for within a shape."""

import logging
from collections.abc import Iterator
from concurrent.futures import Executor, as_completed

from codegym.env.setup import Setup
from codegym.models import PromptTooLongError
from codegym.problems import Problem
from codegym.search.settings import SettingsError
from codegym.search.sources import Sources
from codegym.search.walk import walk
from codegym.study.concurrency import concurrency_for
from codegym.threads import threads

log = logging.getLogger(__name__)

# bloat and the probes depend on how many tests are visible. Each count up to this is recorded.
MAX_VISIBLE_COUNTS = 10
MAX_PROBLEMS_AT_ONCE = 40


def record(setup: Setup, concurrency: int | None = None) -> Iterator[Problem]:
    """Yields each problem once it is complete, roughly in order. What the tape holds costs nothing."""
    sources, shape = setup.sources, setup.settings.parsed_shape
    if shape is None and sources.is_prompted:
        raise SettingsError("Only a shape makes a tape finite. Give one, such as --shape expand=8/modify=2.")
    if shape and (absent := shape.operators - set(setup.rules.moves.operators)):
        raise SettingsError(
            f"The shape names {min(absent)!r}, which is not among the operators. Add it to them."
        )
    in_flight = concurrency_for(sources.live_models, concurrency, sources.executions.judge.workers)

    with threads(min(in_flight, MAX_PROBLEMS_AT_ONCE)) as problems, threads(in_flight) as requests:
        jobs = [problems.submit(_fill, sources, problem, requests) for problem in setup.problems.values()]
        for job in as_completed(jobs):
            try:
                yield job.result()
            except PromptTooLongError as error:
                log.warning("%s The problem is left incomplete.", error)


def _fill(sources: Sources, problem: Problem, requests: Executor) -> Problem:
    counts = _visible_counts(sources, problem)
    for place, count in enumerate(reversed(counts)):  # the first asks for nearly all that the others need
        is_new = not place or "bloat" in sources.rules.moves.operators
        source = sources.showing(problem, count)
        # `expand` and `append` share a pool on the root, and one walk of it will do.
        by_size = sorted(source.root.openings.items(), key=lambda each: each[1].size)
        source.root.openings = dict({opening.pool: (move, opening) for move, opening in by_size}.values())
        for _ in walk(source, requests.map if is_new else map):
            pass
    if sources.is_prompted:
        sources.mark_complete(problem, counts)
        if sources.is_live:
            sources.remember()
    return problem


def _visible_counts(sources: Sources, problem: Problem) -> list[int]:
    own = sources.visible_count(problem)
    if not own or not sources.is_prompted:  # with no test to show, every prompt is another
        return [own]
    fewest, most = problem.visible_count(0), problem.visible_count(1)
    return sorted({*range(fewest, min(most, MAX_VISIBLE_COUNTS) + 1), own, most})
