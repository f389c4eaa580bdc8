"""Output files that appear whole or not at all, and never in place of an input."""

import gzip
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO

from codegym.errors import CodegymError
from codegym.files import replacing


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
        path.resolve().parent.mkdir(parents=True, exist_ok=True)
        with (
            path.open("wb") if is_special else replacing(path) as file,
            gzip.GzipFile("", "wb", fileobj=file) if path.suffix == ".gz" else nullcontext(file) as output,
        ):
            yield output
    except OSError as error:
        raise CodegymError(f"Cannot write {path} ({error.strerror}). Choose another --out.") from None
