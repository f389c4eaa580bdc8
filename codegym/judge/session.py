"""Running one program: its processes, their restarts, and the time it has cost so far."""

import ctypes
import hashlib
import os
import sys
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import IO, Any

from codegym.judge.wording import show_error
from codegym.sandbox.child import Child, ChildEndedError, timeout
from codegym.sandbox.helper import limits
from codegym.sandbox.outcome import Outcome, Returned, Verdict
from codegym.sandbox.process import Sandbox

MAX_TIMEOUTS = 3
TIME_LIMITS_IN_ALL = 60
"""All tests together get this many times the limit of one."""
MIN_LOAD_SECONDS = 2.0
"""Importing NumPy must fit, however short a test's limit is."""
GRACE, TRIES = 1.4, 3
"""CPU time varies this much on a shared machine. So a test that ends within it is tried again, afresh."""

_LIBC: Any = ctypes.CDLL(None, use_errno=True) if sys.platform == "linux" else None
_CLOSE_ON_EXEC = 1


@dataclass(frozen=True)
class Raised:
    name: str
    message: str
    builtin: str
    """The nearest built-in class of the exception."""


def read_reply(child: Child, reply: Any) -> Returned | Raised:
    match reply:
        case ["returned", value]:
            return Returned(value)
        case ["raised", str(name), str(message), str(builtin), *_]:
            return Raised(name, message, builtin)
    raise child.garbled()


def reply_key(reply: bytes) -> bytes:
    return hashlib.sha256(reply).digest()


class Session:
    """Function calls share a process until it crashes or times out. Each script run gets its own."""

    def __init__(self, sandbox: Sandbox, program: str, time_limit: float, prelude: str = "") -> None:
        self._sandbox = sandbox
        self._code = (prelude, program)
        self.time_limit = self._longest_limit = time_limit
        self._grace = 1.0
        self._tested: Child | None = None
        """The process in which the current test's clock was started."""
        self._child: Child | None = None
        self._load_failure: Outcome | None = None
        self._setups_run: set[str] = set()
        self._seconds_used = 0.0
        self.timeouts = 0

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if self._child and self._child.alive:
            self._child.abandon() if error_type else self._child.end()

    @property
    def last_reply(self) -> bytes:
        assert self._child
        return self._child.last_reply

    @property
    def seconds_used(self) -> float:
        return self._seconds_used + (self._child.seconds_used if self._child else 0)

    def refusal(self) -> Outcome | None:
        """The outcome of the next test, if it is not worth running."""
        if self._load_failure:
            return self._load_failure
        if self.timeouts >= MAX_TIMEOUTS:
            return Outcome(Verdict.SKIPPED, f"Skipped: the program had timed out {MAX_TIMEOUTS} times")
        allowed = TIME_LIMITS_IN_ALL * self._longest_limit
        if self.seconds_used > allowed:
            return Outcome(Verdict.SKIPPED, f"Skipped: the earlier tests took more than {allowed:g} s in all")
        return None

    def timed(self, limit: float, test: Callable[[], Outcome]) -> Outcome:
        """Runs a test under its limit. Only the last try, and only up to the limit, counts as time used."""
        self.time_limit, self._longest_limit = limit, max(limit, self._longest_limit)
        self._grace = 1.0 if self.timeouts else GRACE
        for tries_left in reversed(range(TRIES)):
            self._tested = None
            outcome = test()
            if not (child := self._tested) or child.computed <= limit:
                return outcome
            if child.alive:
                child.end()
            if outcome.verdict is Verdict.TIMEOUT or not tries_left:
                self._seconds_used -= child.computed - limit
                break
            self._seconds_used -= child.computed
        return timeout(limit)

    def begin_test(self, setup: str = "") -> Outcome | None:
        """Loads the program if need be and starts the clock. Returns what went wrong, if anything did."""
        if failure := self._ready():
            return failure
        assert self._child
        self._start_clock(self._child)
        if setup and setup not in self._setups_run:
            result = self.request("run", setup)
            if not isinstance(result, Returned):
                return self.as_outcome(result)
            self._setups_run.add(setup)
        return None

    def request(
        self, *request: object, known: Mapping[bytes, Outcome] | None = None
    ) -> Returned | Raised | Outcome:
        assert self._child
        try:
            reply = self._child.exchange(request)
            if known and (outcome := known.get(reply_key(reply))):
                return outcome
            return read_reply(self._child, self._child.read_last())
        except ChildEndedError as ending:
            return ending.outcome

    def call(
        self,
        function: str,
        arguments: str | bytes,
        setup: str | None = None,
        with_items: bool = False,
        known: Mapping[bytes, Outcome] | None = None,
    ) -> Returned | Outcome:
        """With a `setup`, even an empty one, the arguments may use the program's own names.

        `with_items` runs a result such as a generator to its end. A reply that is `known` by its
        `reply_key` is not read again.
        """
        if failure := self.begin_test(setup or ""):
            return failure
        result = self.request("call", function, arguments, setup is not None, with_items, known=known)
        return result if isinstance(result, Returned) else self.as_outcome(result)

    def run_script(self, given: str) -> str | Outcome:
        """Returns what the program printed. Its streams are real files, as on contest judges."""
        with _anonymous_file() as stdin, _anonymous_file() as stdout:
            stdin.write(given.encode(errors="replace"))
            stdin.seek(0)
            child = self._new_child(stdin.fileno(), stdout.fileno())
            self._start_clock(child)
            failure = self._await_exit(child)
            if os.fstat(stdout.fileno()).st_size >= limits.OUTPUT_BYTES:
                megabytes = limits.OUTPUT_BYTES // limits.MB
                return Outcome(Verdict.ERROR, f"OutputError: printed more than {megabytes} MB")
            if failure:
                return failure
            stdout.seek(0)
            return stdout.read().decode(errors="replace").replace(self._sandbox.scratch, ".")

    def as_outcome(self, failure: Raised | Outcome) -> Outcome:
        if isinstance(failure, Outcome):
            return failure
        return Outcome(Verdict.ERROR, show_error(failure.name, failure.message, self._sandbox.scratch))

    def _await_exit(self, child: Child) -> Outcome | None:
        try:
            reply = read_reply(child, child.ask(("script", *self._code)))
        except ChildEndedError as ending:
            return None if ending.exited_cleanly else ending.outcome
        if isinstance(reply, Returned):
            return child.garbled().outcome
        child.end()
        return self.as_outcome(reply)

    def _start_clock(self, child: Child) -> None:
        child.allow(self.time_limit, self._grace)
        self._tested = child

    def _ready(self) -> Outcome | None:
        if not (self._child and self._child.alive):
            self._new_child()
            self._allow_loading()
            self._setups_run.clear()
            result = self.request(*self._opening())
            self._load_failure = None if isinstance(result, Returned) else self.as_outcome(result)
        return self._load_failure

    def _opening(self) -> tuple[object, ...]:
        return "functions", *self._code

    def _allow_loading(self) -> None:
        assert self._child
        self._child.allow(max(self._longest_limit, MIN_LOAD_SECONDS))

    def _new_child(self, *streams: int) -> Child:
        if self._child:
            self._seconds_used += self._child.seconds_used
        self._child = Child(self._sandbox, streams)
        return self._child


def _anonymous_file() -> IO[bytes]:
    """On Linux, of the kind that Landlock lets a program reopen as /dev/stdin."""
    if sys.platform != "linux":
        return tempfile.TemporaryFile()
    # Not `os.memfd_create`, which a Python built for an old glibc lacks, as conda's does.
    descriptor = _LIBC.memfd_create(b"stream", _CLOSE_ON_EXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return os.fdopen(descriptor, "w+b")
