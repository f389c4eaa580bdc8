"""The judge's handle on one helper process."""

import contextlib
import marshal
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path

from codegym.sandbox import policy
from codegym.sandbox.errors import HelperLostError, JudgeError
from codegym.sandbox.packages import Kit, metadata, offered

PATIENCE_SECONDS = 60
"""How long a helper may take over its own work before it counts as lost."""

_NEEDED_TO_START = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "PYTHONHOME")


class Sandbox:
    """Forks one child at a time from a helper process, which starts on first use."""

    def __init__(self, confined: bool, kit: Kit) -> None:
        self._confined, self.kit = confined, kit
        self._helper: _Helper | None = None

    @property
    def scratch(self) -> str:
        return self._started().scratch

    def fork(self, descriptors: Sequence[int]) -> None:
        """The child gets a connection to the judge, and perhaps a standard input and output."""
        try:
            socket.send_fds(self._started().control, [b"+"], descriptors)
        except OSError as error:
            raise HelperLostError(error) from error

    def end_child(self) -> int:
        """Returns the child's exit code, or minus the signal that ended it."""
        control = self._started().control
        try:
            control.send(b"-")
            status = control.recv(2)
        except OSError as error:
            raise HelperLostError(error) from error
        if not status:
            raise HelperLostError("it ended unexpectedly")
        return int.from_bytes(status, signed=True)

    def close(self) -> None:
        if self._helper:
            self._helper.stop()
            self._helper = None

    def _started(self) -> "_Helper":
        if self._helper is None:
            self._helper = _Helper(self._confined, self.kit)
        return self._helper


class _Helper:
    def __init__(self, confined: bool, kit: Kit) -> None:
        if not hasattr(os, "fork"):
            raise JudgeError("Running programs needs Linux or macOS. On Windows, use WSL 2 or replay a tape.")
        rules = policy.confinement_rules(kit) if confined else None
        try:
            self.scratch = os.path.realpath(tempfile.mkdtemp(prefix="codegym-"))
            self.control, theirs = socket.socketpair()
            with theirs:
                self.process = _launch(theirs.fileno())
        except OSError as error:
            raise JudgeError(f"The judge could not start its helper process: {error}.") from error
        self.stop = weakref.finalize(self, _stop, self.process, self.control, self.scratch)
        _running.add(self)
        self.control.settimeout(PATIENCE_SECONDS)
        places = {name: str(path) for name, path in offered(kit).items()}
        versions = [str(path) for path in metadata(kit) if path.suffix == ".dist-info"]
        self._configure(
            marshal.dumps((self.scratch, places, versions, kit.preloaded, kit.runs_suites, rules))
        )

    def _configure(self, settings: bytes) -> None:
        assert self.process.stdin and self.process.stderr
        with self.process.stderr as complaints:
            with contextlib.suppress(OSError):
                with self.process.stdin as pipe:
                    pipe.write(settings)
                if self.control.recv(1):
                    return
            self.stop()
            lines = complaints.read().decode(errors="replace").splitlines()
        raise HelperLostError(lines[-1] if lines else "it ended as it started")

    def disown(self) -> None:
        """After a fork the helper stays with the parent."""
        self.stop.detach()
        self.control.close()
        self.process.returncode = 0


def _launch(control: int) -> subprocess.Popen[bytes]:
    environment = {name: os.environ[name] for name in _NEEDED_TO_START if name in os.environ}
    return subprocess.Popen(
        [sys.executable, "-S", "-X", "utf8", "-m", "helper", str(control)],
        cwd=Path(__file__).parent,
        env={**environment, "PYTHONHASHSEED": "0", "MALLOC_ARENA_MAX": "1", "LD_BIND_NOW": "1", "TZ": "UTC"},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        pass_fds=[control],
        start_new_session=True,  # Ctrl-C is for the judge, which then ends its helpers in order.
    )


def _stop(process: subprocess.Popen[bytes], control: socket.socket, scratch: str) -> None:
    with control, contextlib.suppress(OSError):
        control.shutdown(socket.SHUT_RDWR)
    try:
        process.wait(timeout=5)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
    shutil.rmtree(scratch, ignore_errors=True)


def _disown_all() -> None:
    for helper in list(_running):
        helper.disown()


_running: weakref.WeakSet[_Helper] = weakref.WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_all)
