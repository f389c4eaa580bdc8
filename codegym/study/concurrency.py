"""How many requests a run keeps in flight."""

import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, nullcontext

from codegym.models import Model
from codegym.search.settings import SettingsError
from codegym.tape import Replies
from codegym.threads import Workers, threads

SERVER_CONCURRENCY = 8
MAX_CONCURRENCY = 1024
# A server this small may cache one prompt a slot, and spare episodes would push each other's out.
FEW_REQUESTS = 16


def concurrency_for(models: Sequence[Model], asked: int | None = None, replaying: int = 1) -> int:
    """How many requests to keep in flight. A model may state its own `concurrency`."""
    if asked is None:
        return min(
            (getattr(each, "concurrency", None) or SERVER_CONCURRENCY for each in models), default=replaying
        )
    if not 1 <= asked <= MAX_CONCURRENCY:
        raise SettingsError(f"concurrency is {asked}; it must be from 1 to {MAX_CONCURRENCY}.")
    return asked


@contextmanager
def episode_threads(every: Collection[Replies], in_flight: int) -> Iterator[Workers]:
    """More episodes than requests, so that a large server stays busy while some are being judged."""
    live, free = [replies for replies in every if replies.model], threading.Semaphore(in_flight)
    spare = min(max(in_flight - FEW_REQUESTS, 0) // 3, MAX_CONCURRENCY - in_flight) if live else 0

    @contextmanager
    def slot() -> Iterator[None]:
        with free:
            pool.raise_if_stopping()
            yield

    try:
        with threads(in_flight + spare) as pool:
            for replies in live:
                replies.slot = slot
            yield pool
    finally:
        for replies in live:
            replies.slot = nullcontext
