"""`local:NAME`: a Hugging Face model on this machine's CPU, through CTranslate2."""

import hashlib
import re
import threading
from dataclasses import dataclass, field
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from filelock import FileLock

from codegym.cache import cache_folder
from codegym.models.protocol import ModelError, Reply, Request
from codegym.models.sampling import Sampling, check_fields
from codegym.models.weights import count_weights

if TYPE_CHECKING:
    from codegym.models.decoding import Decoder

_loading = threading.Lock()


@dataclass(frozen=True)
class LocalModel:
    """Loads its weights at the first sample. Models of one source share weights and batches."""

    source: str
    """A Hugging Face name or a folder."""
    threads: int | None = None
    """All cores by default."""
    fields: dict[str, Any] = field(default_factory=dict, hash=False)
    """Sampling settings, which override those of each request."""

    prefills: ClassVar[bool] = True
    concurrency: ClassVar[int] = 1024
    """The more requests wait, the more alike in length each batch can be."""

    def __post_init__(self) -> None:
        if not all(map(find_spec, ["ctranslate2", "transformers"])):
            raise ModelError('Local models need the "local" extra. In the checkout: pip install ".[local]"')
        check_fields(self.fields)

    @property
    def name(self) -> str:
        return f"local:{self.source} ({self.folder.name})"

    @property
    def folder(self) -> Path:
        """Holds the converted model, and is named after its precision."""
        return _converted(self.source)

    @property
    def parameters(self) -> int:
        """The number of weights."""
        return count_weights(self.folder / "model.bin")

    def sample(self, request: Request, n: int) -> list[Reply]:
        with _loading:
            decoder = _load(self.source, self.threads)
        return decoder.sample(request, n, Sampling.of(request, self.fields))


@cache
def _load(source: str, threads: int | None) -> "Decoder":
    from codegym.models.decoding import Decoder  # takes seconds, and a replay never needs it

    return Decoder(source, _converted(source), threads)


def _converted(source: str) -> Path:
    home = _cache_folder(source)
    home.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{home}.lock"):
        for precision in ("int8", "float32"):
            if (home / precision).is_dir():
                return home / precision
        from codegym.models.conversion import convert

        return convert(source, home)


def _cache_folder(source: str) -> Path:
    origin = source
    if Path(source).is_dir():
        # Training may write new weights to the same folder.
        files = sorted(file for file in Path(source).resolve().iterdir() if file.is_file())
        origin = repr([(str(file), file.stat().st_mtime_ns) for file in files])
    label = re.sub(r"[^\w.]+", "-", Path(source).name)
    return cache_folder() / "models" / f"{label}-{hashlib.sha256(origin.encode()).hexdigest()[:12]}"
