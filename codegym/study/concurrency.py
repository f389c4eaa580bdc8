"""Threads for work that mostly waits on a model."""

from collections.abc import Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager

from codegym.models import Model
from codegym.search.settings import SettingsError

SERVER_CONCURRENCY = 8
MAX_CONCURRENCY = 1024


def concurrency_for(model: Model | None, asked: int | None = None) -> int:
    """How many requests to keep in flight. A model may state its own `concurrency`."""
    if asked is None:
        return (getattr(model, "concurrency", None) or SERVER_CONCURRENCY) if model else 1
    if not 1 <= asked <= MAX_CONCURRENCY:
        raise SettingsError(f"concurrency is {asked}; it must be from 1 to {MAX_CONCURRENCY}.")
    return asked


class Pool(ThreadPoolExecutor):
    stopping = False

    def raise_if_stopping(self) -> None:
        """For a job to call between its requests."""
        if self.stopping:
            raise CancelledError


@contextmanager
def threads(count: int) -> Iterator[Pool]:
    """After an error, waits for the requests in flight so that they are recorded. After Ctrl-C, does not."""
    pool, wait = Pool(count), False
    try:
        yield pool
    except Exception:
        wait = True
        raise
    finally:
        pool.stopping = True
        pool.shutdown(wait, cancel_futures=True)
