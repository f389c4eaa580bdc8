"""Files that appear whole or not at all."""

import os
import secrets
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from codegym.errors import CodegymError

_ABANDONED_AFTER_SECONDS = 3600


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file to write. It takes the place of `path` once it is on disk.

    It has no name while it is written, so even a killed process leaves nothing behind.
    """
    target = path.resolve()  # a link stays a link
    draft = target.with_name(f".codegym-{secrets.token_hex(4)}.partial")
    try:
        with _nameless_file(target.parent) as file:
            yield file
            file.seek(0)
            with draft.open("xb") as copy:
                shutil.copyfileobj(file, copy)
                copy.flush()
                os.fsync(copy.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
        _remove_abandoned_drafts(target.parent)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def check_writable(path: Path) -> None:
    """Raises what `replacing` would, and refuses a file that is marked as read-only."""
    try:
        if path.exists():
            path.open("r+b").close()
        _nameless_file(path.resolve().parent).close()
    except OSError as error:
        raise CodegymError(f"Cannot write {path} ({error.strerror}). Give another path.") from None


def _nameless_file(folder: Path) -> IO[bytes]:
    try:
        return tempfile.TemporaryFile(dir=folder)
    except OSError as error:
        raise OSError(error.errno, error.strerror) from None  # without the random name that it tried


def _remove_abandoned_drafts(folder: Path) -> None:
    """Those of processes that were killed in the moment of copying."""
    for draft in folder.glob(".codegym-*.partial"):
        with suppress(OSError):
            if time.time() - draft.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                draft.unlink()
