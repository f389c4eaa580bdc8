"""Threads for work that mostly waits on a model."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import ParamSpec, TypeVar

from codegym.models import Model, PromptTooLongError
from codegym.search.settings import SettingsError

SERVER_CONCURRENCY = 8
MAX_CONCURRENCY = 1024

P = ParamSpec("P")
Result = TypeVar("Result")


def concurrency_for(models: Sequence[Model], asked: int | None = None, replaying: int = 1) -> int:
    """How many requests to keep in flight. A model may state its own `concurrency`."""
    if asked is None:
        return min(
            (getattr(each, "concurrency", None) or SERVER_CONCURRENCY for each in models), default=replaying
        )
    if not 1 <= asked <= MAX_CONCURRENCY:
        raise SettingsError(f"concurrency is {asked}; it must be from 1 to {MAX_CONCURRENCY}.")
    return asked


class Workers(ThreadPoolExecutor):
    """Once a job has failed, no other begins. A prompt that is too long fails alone."""

    failure: Exception | None = None
    stopping = False

    def submit(self, job: Callable[P, Result], /, *args: P.args, **kwargs: P.kwargs) -> Future[Result]:
        def guarded() -> Result:
            self.raise_if_stopping()
            try:
                return job(*args, **kwargs)
            except Exception as error:
                if not isinstance(error, PromptTooLongError | CancelledError):
                    self.failure = self.failure or error
                raise

        return super().submit(guarded)

    def raise_if_stopping(self) -> None:
        """For a job to call between its requests."""
        if self.failure or self.stopping:
            raise CancelledError


@contextmanager
def threads(count: int) -> Iterator[Workers]:
    """After an error, waits for the requests in flight so that they are recorded. After Ctrl-C, does not."""
    pool, wait = Workers(count), False
    try:
        yield pool
    except Exception as error:
        wait = True
        if isinstance(error, CancelledError) and pool.failure:
            raise pool.failure from pool.failure.__cause__
        raise
    finally:
        pool.stopping = True
        pool.shutdown(wait, cancel_futures=True)
