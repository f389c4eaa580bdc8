"""Tells the user of requests that are kept waiting."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger(__name__)

SLOW_SECONDS = 30


class Silence:
    """Since a request began, or last brought a part of a reply. Blanks that keep a line open are none."""

    def __init__(self) -> None:
        self.end()

    def end(self) -> None:
        self._began, self.bytes = time.monotonic(), 0

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began


class Waits:
    """Speaks only of a wait twice as long as the last that it spoke of, so a slow server is no flood."""

    def __init__(self, address: str, timeout: float) -> None:
        self._address, self._timeout = address, timeout
        self._worth_a_word: float = SLOW_SECONDS
        self._silences: set[Silence] = set()
        self._is_watched = False
        self._lock = threading.Lock()

    @contextmanager
    def watched(self) -> Iterator[Silence]:
        """One thread watches all requests: starting one for each would cost more than the request."""
        silence = Silence()
        with self._lock:
            self._silences.add(silence)
            if not self._is_watched:
                threading.Thread(target=self._watch, daemon=True).start()
                self._is_watched = True
        try:
            yield silence
        finally:
            with self._lock:
                self._silences.remove(silence)

    def _watch(self) -> None:
        while (longest := self._longest()) is not None:
            if longest < self._worth_a_word:
                threading.Event().wait(self._worth_a_word - longest)
            else:
                message = "A request has waited %g s for %s. It is given up at --timeout %g."
                log.warning(message, self._worth_a_word, self._address, self._timeout)
                self._worth_a_word *= 2

    def _longest(self) -> float | None:
        with self._lock:
            self._is_watched = bool(self._silences)
            return max((silence.seconds for silence in self._silences), default=None)
