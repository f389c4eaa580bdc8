"""A warm process that forks one child at a time.

Programs and tests go straight from the judge to the child, so a later child inherits no trace of them.
"""

import contextlib
import marshal
import os
import signal
import socket
import sys
from collections.abc import Callable

from . import examiner, interpreter, kernel, program, warmup
from .channel import Channel

_ROLES: dict[str, Callable[..., None]] = {
    "functions": program.serve_functions,
    "script": program.run_script,
    "tests": examiner.serve_tests,
}


def main() -> None:
    control = socket.socket(fileno=int(sys.argv[1]))
    scratch, packages, metadata, preloaded, runs_suites, rules = marshal.load(sys.stdin.buffer)

    def serve() -> None:
        sys.dont_write_bytecode = True  # No sooner, or pytest might be compiled anew at every start.
        warmup.warm_up()
        control.send(b"!")
        with contextlib.suppress(ConnectionError):
            while _serve_one(control, confinement):
                _empty(scratch)

    try:
        confinement = kernel.Confinement(scratch=scratch, **rules) if rules else None
        interpreter.prepare(scratch, packages, metadata, preloaded)
        _empty(scratch)
        if confinement:
            _try_allowed_files(
                confinement, [os.__file__, *filter(None, map(interpreter.origin, packages.values()))]
            )
        if runs_suites:
            from . import folder, runner

            _ROLES["folder"], folder.is_confined = folder.serve, bool(confinement)
        with open(os.devnull, "r+b") as nothing:
            for standard in (0, 1, 2):
                os.dup2(nothing.fileno(), standard)
        sys.stdin = sys.__stdin__ = open(0, encoding="utf-8", closefd=False)  # type: ignore[misc]  # noqa: SIM115
        runner.within_pytest(scratch, serve) if runs_suites else serve()
    finally:
        with contextlib.suppress(OSError):
            _empty(scratch)
            os.rmdir(scratch)


def _try_allowed_files(confinement: kernel.Confinement, paths: list[str]) -> None:
    """Where Landlock denies what it was told to allow, programs would be blamed for their imports."""
    child = os.fork()
    if child == 0:
        try:
            confinement.enter()
            for path in paths:
                os.close(os.open(path, os.O_RDONLY))
            os._exit(0)
        except OSError as error:
            advice = "Keep Python and its packages on a Linux disk, not a Windows drive or a shared folder"
            os.write(2, f"the sandbox denies what it should allow ({error}). {advice}".encode())
        finally:
            os._exit(1)
    if os.waitpid(child, 0)[1]:
        sys.exit(1)


def _serve_one(control: socket.socket, confinement: kernel.Confinement | None) -> bool:
    """Forks a child, and ends it when told to or when the judge is gone."""
    _, descriptors, _, _ = socket.recv_fds(control, 1, 3)
    if not descriptors:
        return False
    child = os.fork()
    if child == 0:
        try:
            os.close(control.detach())
            _become_child(confinement, *descriptors)
        finally:
            os._exit(1)
    for descriptor in descriptors:
        os.close(descriptor)
    try:
        control.recv(1)
    finally:
        os.kill(child, signal.SIGKILL)
        if not confinement:  # Only then can it have started processes of its own.
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(child, signal.SIGKILL)
        _, status = os.waitpid(child, 0)
    control.send(os.waitstatus_to_exitcode(status).to_bytes(2, signed=True))
    return True


def _become_child(confinement: kernel.Confinement | None, connection: int, *streams: int) -> None:
    channel = Channel(connection)
    for standard, descriptor in enumerate(streams):
        os.dup2(descriptor, standard)
        os.close(descriptor)
    os.setpgid(0, 0)
    if sys.platform == "linux":
        kernel.die_with_parent()
    if confinement:
        confinement.enter()
    channel.send(os.getpid())
    role, *arguments = channel.receive()
    _ROLES[role](channel, *arguments)


def _empty(scratch: str) -> None:
    """Moves what folders hold up a level, so that no depth is too great."""
    while entries := list(os.scandir(scratch)):
        for entry in entries:
            if not entry.is_dir(follow_symlinks=False):
                os.unlink(entry)
                continue
            os.chmod(entry, 0o700)
            for inner in list(os.scandir(entry)):
                if inner.is_dir(follow_symlinks=False):
                    os.chmod(inner, 0o700)
                os.rename(inner, f"{scratch}/{os.urandom(8).hex()}")
            os.rmdir(entry)


main()
