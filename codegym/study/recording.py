"""Fills a tape with every reply that any agent could ask for within a shape."""

import logging
from collections.abc import Iterator
from concurrent.futures import Executor, as_completed

from codegym.env.setup import Setup
from codegym.models import PromptTooLongError
from codegym.problems import Problem
from codegym.search import Attempt
from codegym.search.settings import SettingsError
from codegym.search.shape import Shape
from codegym.search.workbench import Pool, Workbench
from codegym.study.concurrency import concurrency_for, threads

log = logging.getLogger(__name__)

STREAM = 0
# bloat depends on how many tests are visible. Each count up to this is recorded, besides the env's own.
MAX_VISIBLE_COUNTS = 10
MAX_PROBLEMS_AT_ONCE = 40


def record(setup: Setup, concurrency: int | None = None) -> Iterator[Problem]:
    """Yields each problem once it is complete, roughly in order. What the tape holds costs nothing."""
    shape = setup.shape
    if shape is None:
        raise SettingsError("Only a shape makes a tape finite. Give one, such as --shape expand=8/modify=2.")
    if absent := shape.operators - {operator.name for operator in setup.operators}:
        raise SettingsError(
            f"The shape names {min(absent)!r}, which is not among the operators. Add it to them."
        )
    in_flight = concurrency_for(setup.recorder.model, concurrency)

    with threads(min(in_flight, MAX_PROBLEMS_AT_ONCE)) as problems, threads(in_flight) as requests:
        jobs = [
            problems.submit(_fill, setup, shape, problem, requests) for problem in setup.problems.values()
        ]
        for job in as_completed(jobs):
            try:
                yield job.result()
            except PromptTooLongError as error:
                log.warning("%s The problem is left incomplete.", error)


def _fill(setup: Setup, shape: Shape, problem: Problem, requests: Executor) -> Problem:
    counts = _visible_counts(problem, setup.settings.visible)
    benches = [Workbench(problem, count, setup.settings, setup.operators, setup.recorder) for count in counts]
    layer = [(bench, bench.root) for bench in benches]
    for depth in range(len(shape.layers)):
        layer = _next_layer(layer, shape, depth, requests)
    setup.mark_complete(problem, counts)
    return problem


def _visible_counts(problem: Problem, share: float) -> list[int]:
    fewest, most = problem.visible_count(0), problem.visible_count(1)
    return sorted({*range(fewest, min(most, MAX_VISIBLE_COUNTS) + 1), problem.visible_count(share), most})


def _next_layer(
    layer: list[tuple[Workbench, Attempt]], shape: Shape, depth: int, requests: Executor
) -> list[tuple[Workbench, Attempt]]:
    """Every unsolved child that the shape allows."""
    tries = [
        (bench, parent, operator, index)
        for bench, parent in layer
        for operator in bench.operators
        if operator.name in bench.pools(parent)
        for index in range(shape.tries(depth, operator.name))
    ]
    # Whole pools first, so that the model reads each prompt once for all its samples.
    pools: dict[str, tuple[Workbench, Pool, int, range]] = {}
    for bench, parent, operator, index in sorted(tries, key=lambda each: each[-1]):
        pool = bench.pools(parent)[operator.name]
        pools[pool.key] = bench, pool, STREAM, range(index + 1)
    for drawing in [requests.submit(Workbench.draw, *each) for each in pools.values()]:
        drawing.result()

    children = [
        (bench, requests.submit(bench.attempt, parent, operator, STREAM, index))
        for bench, parent, operator, index in tries
    ]
    distinct = {(bench, child.result().draft): child.result() for bench, child in children}
    return [(bench, child) for (bench, _), child in distinct.items() if child.score < 1]
