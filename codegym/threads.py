"""Threads for work that mostly waits, on a model or on the sandbox."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import ParamSpec, TypeVar

from codegym.errors import CodegymError

log = logging.getLogger(__name__)

PATIENCE_SECONDS = 2
WAITING = "%s\nWaiting for work that has begun, to keep it. Ctrl-C ends now."
_AHEAD = 4096
"""Enough jobs to go on with while the oldest one hangs, and few enough to keep memory flat."""

P = ParamSpec("P")
Item = TypeVar("Item")
Result = TypeVar("Result")


class Workers(ThreadPoolExecutor):
    """Once a job has failed, no other begins, unless its error `fails_alone`."""

    failure: Exception | None = None
    _notice: threading.Timer | None = None

    def __init__(self, count: int, slots: int | None = None) -> None:
        """`slots` bounds the requests that its jobs have in flight."""
        super().__init__(count, initializer=_pool.set, initargs=(self,))
        self.slots, self.stopping = threading.Semaphore(slots or count), threading.Event()
        self._guard = threading.Lock()

    def submit(self, job: Callable[P, Result], /, *args: P.args, **kwargs: P.kwargs) -> Future[Result]:
        def guarded() -> Result:
            self.raise_if_stopping()
            try:
                return job(*args, **kwargs)
            except Exception as error:
                if not isinstance(error, CancelledError) and not getattr(error, "fails_alone", False):
                    self.stop(error)
                raise

        return super().submit(guarded)

    def raise_if_stopping(self) -> None:
        """For a job to call between its requests."""
        if self.stopping.is_set():
            raise CancelledError

    def stop(self, cause: Exception) -> None:
        """A request may hang for minutes, and must not hide the error for so long."""
        with self._guard:
            if self.stopping.is_set():
                return
            self.failure = cause
            self.stopping.set()
            if vars(cause).setdefault("announced_by", id(self)) == id(self):  # it may pass several pools
                message = cause if isinstance(cause, CodegymError) else repr(cause)
                self._notice = threading.Timer(PATIENCE_SECONDS, log.warning, [WAITING, message])
                self._notice.daemon = True
                self._notice.start()

    def close(self) -> None:
        with self._guard:
            self.stopping.set()
            if self._notice:
                self._notice.cancel()
        self.shutdown(wait=False, cancel_futures=True)


_pool: ContextVar[Workers | None] = ContextVar("pool", default=None)
_has_slot = ContextVar("has_slot", default=False)


@contextmanager
def request_slot() -> Iterator[None]:
    """Held while a model is asked. In a pool it waits for one, unless the pool stops."""
    if not (pool := _pool.get()) or _has_slot.get():  # a model may itself draw from another
        yield
        return
    _has_slot.set(True)
    try:
        with pool.slots:
            pool.raise_if_stopping()
            yield
    finally:
        _has_slot.set(False)


def pause(seconds: float = 0) -> None:
    """Before a request or a retry, which a pool that stops must neither wait nor pay for."""
    if (pool.stopping if (pool := _pool.get()) else threading.Event()).wait(seconds):
        raise CancelledError


@contextmanager
def threads(count: int, slots: int | None = None) -> Iterator[Workers]:
    """After an error, waits for the jobs that have begun, to record them. After Ctrl-C, does not."""
    pool = Workers(count, slots)
    try:
        yield pool
    except Exception as error:
        cause = (isinstance(error, CancelledError) and pool.failure) or error
        pool.stop(cause)
        pool.shutdown(cancel_futures=True)
        if cause is error:
            raise
        raise cause from cause.__cause__
    finally:
        pool.close()


def in_parallel(job: Callable[[Item], Result], items: Iterable[Item], workers: int) -> Iterator[Result]:
    """Like `map`."""
    pending: deque[Future[Result]] = deque()
    with threads(workers) as pool:
        for item in items:
            pending.append(pool.submit(job, item))
            if len(pending) > _AHEAD:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
