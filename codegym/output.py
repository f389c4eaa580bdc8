"""Files of JSON lines that appear whole or not at all, and never in place of an input."""

import gzip
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from codegym.errors import CodegymError
from codegym.files import replacing


@contextmanager
def rows_written(
    out: str | os.PathLike[str] | None, inputs: Iterable[Path | None]
) -> Iterator[Callable[[Mapping[str, Any]], object]]:
    """Yields the function that adds a row. The file is opened before the work, and named once it is whole."""
    if out is None:
        yield lambda row: None
        return
    path = Path(out).expanduser()
    try:
        if any(given and _is_same(path, given) for given in inputs):
            raise CodegymError(f"--out {path} is one of the input files. Choose another name.")
        is_special = path.exists() and not path.is_file()  # Such as /dev/stdout, which must not be replaced.
        path.resolve().parent.mkdir(parents=True, exist_ok=True)
        with (
            path.open("wb") if is_special else replacing(path) as file,
            gzip.GzipFile("", "wb", fileobj=file) if path.suffix == ".gz" else nullcontext(file) as output,
        ):
            yield lambda row: output.write(json.dumps(row, default=str).encode() + b"\n")
    except OSError as error:
        raise CodegymError(f"Cannot write {path} ({error.strerror}). Choose another --out.") from None


def _is_same(path: Path, other: Path) -> bool:
    """By name too, since a new tape does not exist yet."""
    return path.samefile(other) if path.exists() and other.exists() else path.resolve() == other.resolve()
