"""Tells the user of requests that take long."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger(__name__)

SLOW_SECONDS = 30


class Waits:
    """Speaks only of a wait twice as long as the last that it spoke of, so a slow server is no flood."""

    def __init__(self, address: str, timeout: float) -> None:
        self._address, self._timeout = address, timeout
        self._worth_a_word: float = SLOW_SECONDS
        self._begun: dict[object, float] = {}
        self._is_watched = False
        self._lock = threading.Lock()

    @contextmanager
    def watched(self) -> Iterator[None]:
        """One thread watches all requests: starting one for each would cost more than the request."""
        request = object()
        with self._lock:
            self._begun[request] = time.monotonic()
            if not self._is_watched:
                threading.Thread(target=self._watch, daemon=True).start()
                self._is_watched = True
        try:
            yield
        finally:
            with self._lock:
                del self._begun[request]

    def _watch(self) -> None:
        while (oldest := self._oldest()) is not None:
            if (left := oldest + self._worth_a_word - time.monotonic()) > 0:
                threading.Event().wait(left)
            else:
                message = "A request has waited %g s for %s. It is given up at --timeout %g."
                log.warning(message, self._worth_a_word, self._address, self._timeout)
                self._worth_a_word *= 2

    def _oldest(self) -> float | None:
        with self._lock:
            self._is_watched = bool(self._begun)
            return min(self._begun.values(), default=None)
