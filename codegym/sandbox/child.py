"""Talking to one sandboxed child while holding it to its limits."""

import errno
import marshal
import os
import select
import signal
import socket
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from codegym.sandbox import usage
from codegym.sandbox.errors import HelperLostError
from codegym.sandbox.helper import limits
from codegym.sandbox.helper.wire import HEADER, decode
from codegym.sandbox.outcome import Outcome, Verdict
from codegym.sandbox.process import PATIENCE_SECONDS, Sandbox

UNREADABLE = Outcome(Verdict.ERROR, "OutputError: the result could not be read")

_TICK_SECONDS = 0.02
_BACKSTOP = 20
"""How many times its allowance a test may last on the wall clock, however it spends the time."""


def timeout(seconds: float) -> Outcome:
    return Outcome(Verdict.TIMEOUT, f"TimeoutError: took more than {seconds:g} s")


class ChildEndedError(Exception):
    """The child exited, crashed or broke a limit, and is gone."""

    def __init__(self, verdict: Verdict, output: str, exited_cleanly: bool = False) -> None:
        self.outcome = Outcome(verdict, output)
        self.exited_cleanly = exited_cleanly


class Child:
    """A process that is already confined when the constructor returns, and has yet to be given a role."""

    def __init__(self, sandbox: Sandbox, streams: Sequence[int] = ()) -> None:
        self._sandbox = sandbox
        self._received = bytearray()
        self.last_reply = b""
        """As it came, for passing on without encoding it again."""
        self._connection, theirs = socket.socketpair()
        try:
            with theirs:
                sandbox.fork([theirs.fileno(), *streams])
            self._pid = self._greeting()
        except BaseException:
            self._connection.close()
            raise
        self._connection.setblocking(False)
        self._readable, self._writable = select.poll(), select.poll()
        self._readable.register(self._connection, select.POLLIN)
        self._writable.register(self._connection, select.POLLOUT)
        self._next_check = time.monotonic() + _TICK_SECONDS
        self.alive = True
        self.seconds_used = 0.0
        """Computing and sleeping, over all its allowances."""
        self.allow(0)

    def allow(self, seconds: float, grace: float = 1.0) -> None:
        """Starts a test's allowance: this much CPU time, and as long again asleep.

        Waiting for a core is neither, so a loaded machine changes no verdict. The child is ended only once it
        has computed `grace` times as long.
        """
        self._allowance, self._grace = seconds, grace
        self.computed = self._slept = self._watched = 0.0
        self._cpu_clock = self._read_cpu_clock()

    def ask(self, request: Any) -> Any:
        """Sends a request and returns the reply, which is plain data but otherwise the child's to choose."""
        self.exchange(request)
        return self.read_last()

    def exchange(self, request: Any) -> bytes:
        while self._round_trip(request).startswith(b'["touch",') and self._sandbox.kit.runs_suites:
            request = _touch(self._sandbox.scratch, self.read_last())
        return self.last_reply

    def _round_trip(self, request: Any) -> bytes:
        data = marshal.dumps(request)
        self._send(HEADER.pack(len(data)) + data)
        self._await(HEADER.size)
        [size] = HEADER.unpack_from(self._received)
        if size > limits.OUTPUT_BYTES:
            raise self.fail(f"OutputError: the result is larger than {limits.OUTPUT_BYTES // limits.MB} MB")
        end = HEADER.size + size
        self._await(end)
        self.last_reply = bytes(self._received[HEADER.size : end])
        del self._received[:end]
        self._check_time()
        return self.last_reply

    def read_last(self) -> Any:
        try:
            return decode(self.last_reply)
        except ValueError:
            raise self.garbled() from None

    def end(self) -> int:
        self.alive = False
        self._connection.close()
        return self._sandbox.end_child()

    def abandon(self) -> None:
        """For when the whole sandbox is about to be closed."""
        self._connection.close()

    def fail(self, output: str, verdict: Verdict = Verdict.ERROR) -> ChildEndedError:
        self.end()
        return ChildEndedError(verdict, output)

    def garbled(self) -> ChildEndedError:
        return self.fail(UNREADABLE.output)

    def _greeting(self) -> int:
        self._connection.settimeout(PATIENCE_SECONDS)
        try:
            [pid] = decode(self._connection.recv(64)[HEADER.size :])
        except (OSError, ValueError) as error:
            raise HelperLostError("it could not fork and confine a child") from error
        return int(pid)

    def _send(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            try:
                rest = rest[self._connection.send(rest) :]
            except BlockingIOError:
                self._wait(self._writable)
            except ConnectionError:
                raise self._exited() from None

    def _await(self, size: int) -> None:
        while len(self._received) < size:
            self._wait(self._readable)
            try:
                chunk = self._connection.recv(2**16)
            except ConnectionError:
                chunk = b""
            if not chunk:
                raise self._exited()
            self._received += chunk

    def _wait(self, poller: "select.poll") -> None:
        while True:
            ready = poller.poll(_TICK_SECONDS * 1000)
            if time.monotonic() >= self._next_check:
                self._check_usage(waiting=not ready)
            if ready:
                return

    def _check_usage(self, waiting: bool) -> None:
        self._next_check = time.monotonic() + _TICK_SECONDS
        self._watched += (
            _TICK_SECONDS  # Counted in ticks, so that suspending the judge costs a child nothing.
        )
        try:
            states = usage.thread_states(self._pid)
            max_files = limits.SUITE_FILES if self._sandbox.kit.runs_suites else limits.SCRATCH_FILES
            overfills = usage.overfills(self._pid, self._sandbox.scratch, max_files)
            is_too_large = (
                not usage.KERNEL_LIMITS_MEMORY and usage.resident_bytes(self._pid) > limits.MEMORY_BYTES
            )
        except OSError as error:
            raise HelperLostError(error) from error
        if len(states) > limits.THREADS:
            raise self.fail(f"ResourceError: more than {limits.THREADS} threads")
        if is_too_large:
            raise self.fail("MemoryError")
        if overfills:
            raise self.fail("ResourceError: wrote too many or too large files")
        if waiting and states == ["Z"] and not self._readable.poll(0):
            raise self._exited()  # Some other process holds its end of the connection open.
        if waiting and "R" not in states:
            self._slept += _TICK_SECONDS
            self.seconds_used += _TICK_SECONDS
        self._check_time()

    def _check_time(self) -> None:
        before, self._cpu_clock = self._cpu_clock, self._read_cpu_clock()
        self.computed += self._cpu_clock - before
        self.seconds_used += self._cpu_clock - before
        patience = self._allowance + 1
        if (
            self.computed > self._grace * self._allowance
            or self._slept > patience
            or self._watched > _BACKSTOP * patience
        ):
            raise self.fail(timeout(self._allowance).output, Verdict.TIMEOUT)

    def _read_cpu_clock(self) -> float:
        try:
            return usage.cpu_seconds(self._pid)
        except OSError as error:  # The helper keeps even a dead child around until it is told to end it.
            raise HelperLostError(error) from error

    def _exited(self) -> ChildEndedError:
        self._check_time()
        code = self.end()
        if code < 0:
            return ChildEndedError(Verdict.ERROR, f"Crash: {signal.strsignal(-code)}")
        return ChildEndedError(Verdict.ERROR, f"SystemExit: {code}", exited_cleanly=code == 0)


def _touch(scratch: str, request: Any) -> int:
    """Sets the mode or the times of a file in the scratch folder. Returns the error's code, or 0."""
    try:
        _, folder, name, mode, times = request
        if Path(scratch) not in (path := Path(os.path.normpath(Path(folder, name)))).parents:
            return errno.EPERM
        if mode is not None:
            path.chmod(mode & 0o777 | 0o500 * path.is_dir())  # A folder must stay open to be measured.
        else:
            os.utime(path) if times is None else os.utime(path, ns=(times[0], times[1]))
    except OSError as error:
        return error.errno or errno.EPERM
    except (TypeError, ValueError, LookupError, OverflowError):
        return errno.EINVAL
    return 0
