"""Fetches a published file once, and keeps it only if its checksum is right."""

import contextlib
import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from codegym.cache import cache_folder
from codegym.problems.problem import ProblemError

_TIMEOUT_SECONDS = 15


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class Download:
    url: str
    sha256: str
    digest: Callable[[Path], str] = file_digest

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]

    def found(self, folder: str) -> Path:
        """Under `$CODEGYM_DATA`, packed or not, or else from the publisher."""
        if data := os.environ.get("CODEGYM_DATA"):
            for name in self.name, f"{self.name}.gz":
                if (path := Path(data, folder, name).expanduser()).exists():
                    return path
        try:
            return self.fetch(cache_folder() / "samples")
        except ProblemError as error:
            raise ProblemError(
                f"{error}. Get the file another way, and save it as $CODEGYM_DATA/{folder}/{self.name}."
            ) from None

    def fetch(self, cache: Path) -> Path:
        target = cache / self.sha256[:16] / self.name
        if self._is_intact(target):
            return target
        import pooch  # Slow to import, and seldom needed.

        known_hash = self.sha256 if self.digest is file_digest else None
        downloader = pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS, chunk_size=2**20)
        try:
            target.unlink(missing_ok=True)
            with contextlib.suppress(ValueError):  # Pooch's word for a wrong checksum.
                pooch.retrieve(self.url, known_hash, self.name, target.parent, downloader=downloader)
        except OSError as error:
            raise ProblemError(f"cannot download {self.url} into {cache} ({error})") from None
        if not self._is_intact(target):
            target.unlink(missing_ok=True)
            raise ProblemError(f"{self.url} does not have the expected checksum, so it was not kept")
        return target

    def _is_intact(self, path: Path) -> bool:
        try:
            return self.digest(path) == self.sha256
        except (ProblemError, OSError):
            return False
