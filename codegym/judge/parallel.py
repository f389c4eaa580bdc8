"""Keeps every one of a judge's workers busy."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

_AHEAD = 4096
"""Enough jobs to go on with while the oldest one hangs, and few enough to keep memory flat."""

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_parallel(job: Callable[[Item], Result], items: Iterable[Item], workers: int) -> Iterator[Result]:
    """Like `map`. After an error or Ctrl-C, only the jobs that have begun are finished."""
    pool = ThreadPoolExecutor(workers)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(job, item))
            if len(pending) > _AHEAD:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
