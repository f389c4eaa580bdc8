"""Parses a command's flags and runs it. What the user must fix is one message, with no traceback."""

import gc
import logging
import os
import sys
from collections.abc import Sequence
from typing import Protocol

import tyro

from codegym import CodegymError, show
from codegym.cli import INTERRUPTED

FAILED = 1


class Command(Protocol):
    def run(self) -> None: ...


class _Notices(logging.Handler):
    """Prints through the console, so that a progress bar stays below the message."""

    def emit(self, record: logging.LogRecord) -> None:
        show(record.getMessage(), stderr=True, style="yellow")


def run_command(command: type[Command], argv: Sequence[str] | None = None, prog: str | None = None) -> int:
    """Makes a dataclass from the flags, calls its `run`, and returns the exit status."""
    gc.set_threshold(50_000)  # at Python's default, collecting takes a tenth of a busy run
    log, notices = logging.getLogger("codegym"), _Notices()
    log.addHandler(notices)
    try:
        tyro.cli(command, args=argv, prog=prog).run()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # as in `codegym ... | head`
    except (CodegymError, OSError) as error:
        hint = (
            "" if isinstance(error, CodegymError) else ". Check the path, its permissions and the free space."
        )
        show(f"Error: {error}{hint}", stderr=True, style="red")
        return FAILED
    except KeyboardInterrupt:
        show("Interrupted. No reply that was recorded will be paid for again.", stderr=True)
        sys.stdout.flush()
        os._exit(INTERRUPTED)  # a normal exit would wait for every request in flight
    finally:
        log.removeHandler(notices)
    return 0
