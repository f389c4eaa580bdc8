"""Lets one thread of one process do a piece of work while the others wait for its result."""

import errno
import hashlib
import os
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO
from weakref import WeakValueDictionary

POLL_SECONDS = 0.01


class _Process:
    """The kernel's locks belong to a process, so all its tapes must share their files and thread locks."""

    def __init__(self) -> None:
        self.guard = threading.Lock()
        self.locks: WeakValueDictionary[tuple[object, str], threading.RLock] = WeakValueDictionary()
        self._files: dict[Path, tuple[IO[bytes], int]] = {}

    @contextmanager
    def opened(self, path: Path) -> Iterator[IO[bytes]]:
        """Closing any copy of a file would free all its locks, so the last user closes the only one."""
        with self.guard:
            file, users = self._files.get(path) or (path.open("ab"), 0)
            self._files[path] = file, users + 1
        try:
            yield file
        finally:
            with self.guard:
                _, users = self._files.pop(path)
                if users > 1:
                    self._files[path] = file, users - 1
                else:
                    file.close()


_processes: dict[int, _Process] = {}


@contextmanager
def among_threads(scope: object, keys: Iterable[str]) -> Iterator[None]:
    process = _this_process()
    with ExitStack() as held:
        for key in sorted(keys):
            with process.guard:
                lock = process.locks.setdefault((scope, key), threading.RLock())
            held.enter_context(lock)
        yield


@contextmanager
def among_processes(path: Path, keys: Iterable[str]) -> Iterator[None]:
    """Locks a byte of one file for each key. The kernel frees the locks of a process that is killed."""
    import fcntl  # a replay needs no Unix

    with _this_process().opened(path) as file, ExitStack() as held:
        for key in sorted(keys):
            byte = int.from_bytes(hashlib.sha256(key.encode()).digest()[:7])
            while True:
                try:
                    # Waiting in the kernel would have it take unrelated threads for a deadlock.
                    fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, byte)
                    break
                except OSError as error:
                    if error.errno not in (errno.EACCES, errno.EAGAIN):
                        raise
                    time.sleep(POLL_SECONDS)
            held.callback(fcntl.lockf, file, fcntl.LOCK_UN, 1, byte)
        yield


def _this_process() -> _Process:
    return _processes.get(os.getpid()) or _processes.setdefault(os.getpid(), _Process())
