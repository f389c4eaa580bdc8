"""Lets one thread of one process do a piece of work while the others wait for its result."""

import errno
import hashlib
import os
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from weakref import WeakValueDictionary

POLL_SECONDS = 0.01


class _Process:
    """The kernel's locks belong to a process, so all its tapes must share their files and thread locks."""

    def __init__(self) -> None:
        self.guard = threading.Lock()
        self.locks: WeakValueDictionary[tuple[object, str], threading.RLock] = WeakValueDictionary()
        self.files: WeakValueDictionary[Path, _LockFile] = WeakValueDictionary()


class _LockFile:
    def __init__(self, path: Path) -> None:
        self.file = path.open("ab")

    def __del__(self) -> None:
        if hasattr(self, "file"):
            self.file.close()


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

    process = _this_process()
    with process.guard:
        shared = process.files[path] = process.files.get(path) or _LockFile(path)
    with ExitStack() as held:
        for key in sorted(keys):
            byte = int.from_bytes(hashlib.sha256(key.encode()).digest()[:7])
            while True:
                try:
                    # Waiting in the kernel would have it take unrelated threads for a deadlock.
                    fcntl.lockf(shared.file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, byte)
                    break
                except OSError as error:
                    if error.errno not in (errno.EACCES, errno.EAGAIN):
                        raise
                    time.sleep(POLL_SECONDS)
            held.callback(fcntl.lockf, shared.file, fcntl.LOCK_UN, 1, byte)
        yield


def _this_process() -> _Process:
    return _processes.get(os.getpid()) or _processes.setdefault(os.getpid(), _Process())
