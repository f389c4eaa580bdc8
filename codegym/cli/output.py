"""Output files that appear whole or not at all, and never in place of an input."""

import gzip
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from codegym.errors import CodegymError


@contextmanager
def output_file(path: Path | None, inputs: Sequence[Path]) -> Iterator[IO[bytes] | gzip.GzipFile | None]:
    """Opens the file before the work is done, and gives it its name only once it is whole."""
    if path is None:
        yield None
        return
    path = path.expanduser()
    try:
        if path.exists() and any(path.samefile(given) for given in inputs):
            raise CodegymError(f"--out {path} is one of the input files. Choose another name.")
        is_special = path.exists() and not path.is_file()  # Such as /dev/stdout, which must not be replaced.
        target = path.resolve()
        partial = path if is_special else target.with_name(f".codegym-{os.getpid()}.partial")
        partial.parent.mkdir(parents=True, exist_ok=True)
        try:
            with gzip.open(partial, "wb") if path.suffix == ".gz" else partial.open("wb") as file:
                yield file
            if not is_special:
                partial.replace(target)
        finally:
            if not is_special:
                partial.unlink(missing_ok=True)
    except OSError as error:
        raise CodegymError(f"Cannot write {path} ({error.strerror}). Choose another --out.") from None
