"""Gathers requests from many threads into batches that a local model decodes well together."""

import atexit
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from weakref import WeakSet

from codegym.models.protocol import ModelError, Reply, Request
from codegym.models.sampling import Sampling

# Each token of context is cached once per sample, so this bounds the memory of a batch.
BATCH_TOKENS = 6_000
BATCH_SAMPLES = 40
# Only the shortest prompt's length is read in one pass; the rest is read at the slower pace of writing.
LENGTH_SPREAD = 24
GATHER_SECONDS = 0.03


@dataclass(eq=False)
class Job:
    request: Request
    prompt: list[str]
    n: int
    sampling: Sampling
    replies: Future[list[Reply]] = field(default_factory=Future)

    @property
    def settings(self) -> tuple[int, Sampling]:
        """What the jobs of one batch must have in common."""
        return self.n, self.sampling


def next_batch(waiting: Sequence[Job]) -> list[Job]:
    """The oldest job, so that none starves, and those nearest to it in length."""
    oldest = waiting[0]
    room = min(BATCH_SAMPLES, BATCH_TOKENS // len(oldest.prompt)) // oldest.n
    # The part that is read at the pace of writing would count as written, and be penalised.
    spread = LENGTH_SPREAD if oldest.sampling.repetition_penalty == 1 else 0

    def distance(job: Job) -> int:
        return abs(len(job.prompt) - len(oldest.prompt))

    alike = [job for job in waiting if job.settings == oldest.settings and distance(job) <= spread]
    return sorted(alike, key=distance)[: max(room, 1)]


class Batcher:
    """Runs `decode`, which answers each job of a batch, on up to `workers` threads that end when idle."""

    def __init__(self, decode: Callable[[list[Job]], None], workers: int) -> None:
        self._decode = decode
        self._free_workers = workers
        self._waiting: list[Job] = []
        self._lock = threading.Lock()
        self._threads: WeakSet[threading.Thread] = WeakSet()
        self.is_closed = False
        atexit.register(self._close)  # a thread that is in native code when Python ends aborts the process

    def run(self, job: Job) -> list[Reply]:
        with self._lock:
            if self.is_closed:
                raise ModelError("A local model cannot be used while Python is exiting.")
            self._waiting.append(job)
            if self._free_workers:
                self._free_workers -= 1
                self._threads.add(thread := threading.Thread(target=self._work, daemon=True))
                thread.start()
        return job.replies.result()

    def _close(self) -> None:
        self.is_closed = True
        for thread in list(self._threads):
            thread.join()

    def _work(self) -> None:
        while batch := self._take():
            try:
                self._decode(batch)
            except Exception as error:
                for job in batch:
                    if not job.replies.done():
                        job.replies.set_exception(error)

    def _take(self) -> list[Job]:
        time.sleep(GATHER_SECONDS)
        with self._lock:
            if self.is_closed or not self._waiting:
                self._free_workers += 1
                return []
            batch = next_batch(self._waiting)
            self._waiting = [job for job in self._waiting if job not in batch]
            return batch
