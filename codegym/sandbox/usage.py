"""What a child has used, measured from outside, where the program cannot tamper with it."""

import contextlib
import os
import sys
import time
from pathlib import Path

from codegym.sandbox.helper import limits

KERNEL_LIMITS_MEMORY = sys.platform == "linux"
"""macOS ignores a limit on the address space."""


def cpu_seconds(pid: int) -> float:
    """Over all threads. Systems other than Linux have only the wall clock to offer."""
    if sys.platform != "linux":
        return time.monotonic()
    return time.clock_gettime((~pid << 3) | 2)  # The clock that clock_getcpuclockid(3) names.


def thread_states(pid: int) -> list[str]:
    """A letter per thread: R while it runs or waits for a core, D for a disk, Z once it has ended."""
    if sys.platform != "linux":
        return ["R"]
    states = []
    for thread in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            states.append(chr((thread / "stat").read_bytes().rpartition(b") ")[2][0]))
    return states


def resident_bytes(pid: int) -> int:
    import psutil

    try:
        return int(psutil.Process(pid).memory_info().rss)
    except psutil.Error:  # It has ended.
        return 0


def overfills(pid: int, scratch: str, max_files: int) -> bool:
    sizes, folders = [], [scratch]
    while folders:
        try:
            with os.scandir(folders.pop()) as entries:
                for entry in entries:
                    with contextlib.suppress(FileNotFoundError):
                        sizes.append(entry.stat(follow_symlinks=False).st_size)
                        folders += [entry.path] * entry.is_dir(follow_symlinks=False)
                    if len(sizes) > max_files:
                        return True
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:  # A folder that cannot be measured may hold anything.
            return True
    return max(sum(sizes), _bytes_stored(pid)) > limits.SCRATCH_BYTES


def _bytes_stored(pid: int) -> int:
    """Unlike a listing, this counts files that were deleted and kept open."""
    try:
        counters = dict(line.split(": ") for line in Path(f"/proc/{pid}/io").read_text().splitlines())
    except OSError:
        return 0
    return int(counters["write_bytes"]) - int(counters["cancelled_write_bytes"])
