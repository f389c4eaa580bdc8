"""Parses a command's flags and runs it. What the user must fix is one message, with no traceback."""

import gc
import logging
import os
import sys
from collections.abc import Sequence
from typing import Protocol

import tyro

from codegym.cli import INTERRUPTED
from codegym.cli.terminal import errors
from codegym.errors import CodegymError
from codegym.text import plain

FAILED = 1


class Command(Protocol):
    def run(self) -> None: ...


class _Notices(logging.Handler):
    """Prints through the console, so that a progress bar stays below the message."""

    def emit(self, record: logging.LogRecord) -> None:
        errors.print(plain(record.getMessage()), style="yellow", soft_wrap=True)


def run_command(command: type[Command], argv: Sequence[str] | None = None, prog: str | None = None) -> int:
    """Returns the exit status."""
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
        errors.print(plain(f"Error: {error}{hint}"), style="red", soft_wrap=True)
        return FAILED
    except KeyboardInterrupt:
        errors.print("Interrupted. No reply that was recorded will be paid for again.")
        sys.stdout.flush()
        os._exit(INTERRUPTED)  # a normal exit would wait for every request in flight
    finally:
        log.removeHandler(notices)
    return 0
