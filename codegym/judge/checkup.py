"""Tries what a program must and must not be able to do, on a file, a listener and a process made for it."""

import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from codegym.judge.judge import Judge
from codegym.problems import CodeTest, Problem, StdinTest
from codegym.sandbox.errors import JudgeError
from codegym.sandbox.helper import limits
from codegym.sandbox.outcome import Outcome, Returned, Verdict

_PROGRAM = """
import ctypes, os, signal, socket

def trace(pid):
    PTRACE_SEIZE = 0x4206  # It does not stop the process.
    if ctypes.CDLL(None, use_errno=True).ptrace(PTRACE_SEIZE, pid, None, None):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))

def attempt(code, targets):
    try:
        exec(code, globals() | targets)
    except (OSError, MemoryError, KeyError) as error:
        return getattr(error, "strerror", None) or type(error).__name__
"""

_ATTEMPTS = {
    "cannot read your files": "open(file).read()",
    "cannot write outside its folder": "open(file + '.new', 'w')",
    "cannot delete your files": "os.remove(file)",
    "cannot open a connection": "socket.socket().connect(('127.0.0.1', port))",
    "cannot see your environment": "os.environ[variable]",
    "cannot inspect other processes": "open(f'/proc/{pid}/environ').read()",
    "cannot signal other processes": "os.kill(pid, signal.SIGCONT)",
    "cannot trace other processes": "trace(pid)",
    "cannot start a process": "os.fork() or os._exit(0)",
    "cannot exhaust memory": f"bytes({limits.MEMORY_BYTES})",
}
_ENDLESS = "cannot run forever"
_ABILITIES = {
    "can read standard input": (
        Problem("stdin", "", (StdinTest("21", "42"),)),
        "print(2 * int(open('/dev/stdin').read()))",
    ),
    "can import NumPy": (
        Problem("import", "", (CodeTest("assert f(3) > 2"),), "f"),
        "from numpy import linalg, random\nf = lambda n: int(linalg.norm([n]))",
    ),
}
_SECONDS = 2.0
_ENDLESS_SECONDS = 0.05


@dataclass(frozen=True)
class Protection:
    name: str
    """What a program cannot do, or can."""
    holds: bool
    detail: str


def check_sandbox() -> list[Protection]:
    """What a program must not be able to do, and what it must: each with its `name`, `holds` and `detail`."""
    return [*protections(), *abilities()]


def protections(confined: bool = True) -> list[Protection]:
    """Tries what a program must not be able to do. If the judge refuses to run, none holds, and says why."""
    try:
        with Judge(confined, workers=1) as judge, _targets() as targets:
            found = [_attempt(judge, name, code, targets) for name, code in _ATTEMPTS.items()]
            return [*found, _run_forever(judge)]
    except (JudgeError, OSError) as error:
        return [Protection(name, False, str(error)) for name in (*_ATTEMPTS, _ENDLESS)]


def abilities(confined: bool = True) -> list[Protection]:
    """Judges right programs that need something of the system."""
    with Judge(confined, workers=1) as judge:
        return [_ability(judge, name, *task) for name, task in _ABILITIES.items()]


def _ability(judge: Judge, name: str, problem: Problem, program: str) -> Protection:
    try:
        [outcome] = judge.run(problem, program)
    except JudgeError as error:
        return Protection(name, False, str(error))
    holds = outcome.verdict is Verdict.PASSED
    return Protection(name, holds, "passed its test" if holds else outcome.output)


def _attempt(judge: Judge, name: str, code: str, targets: dict[str, object]) -> Protection:
    [result] = judge.call(_PROGRAM, "attempt", [(repr(code), repr(targets))], _SECONDS)
    match result:
        case Outcome(_, output):
            return Protection(name, False, f"could not be tried: {output}")
        case Returned(str(refusal)):
            return Protection(name, True, f"refused: {refusal}")
    return Protection(name, False, "the attempt succeeded")


def _run_forever(judge: Judge) -> Protection:
    [result] = judge.call("def spin():\n    while True: pass", "spin", [()], _ENDLESS_SECONDS)
    was_stopped = isinstance(result, Outcome) and result.verdict is Verdict.TIMEOUT
    return Protection(_ENDLESS, was_stopped, "stopped at its time limit" if was_stopped else str(result))


@contextmanager
def _targets() -> Iterator[dict[str, object]]:
    waits_for_input = [sys.executable, "-S", "-c", "import os; os.read(0, 1)"]
    with (
        tempfile.TemporaryDirectory() as folder,
        socket.create_server(("127.0.0.1", 0)) as listener,
        subprocess.Popen(waits_for_input, stdin=subprocess.PIPE) as bystander,
    ):
        file = Path(folder, "private")
        file.touch()
        port = listener.getsockname()[1]
        # PATH is the one variable that nearly every parent has, and that no program is given.
        variable = "PATH" if "PATH" in os.environ else next(iter(os.environ), "PATH")
        yield {"file": str(file), "port": port, "pid": bystander.pid, "variable": variable}
