"""Fetches a published file once, and keeps it only if its checksum is right."""

import hashlib
import logging
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from codegym.problems.problem import ProblemError
from codegym.problems.rows import MB, check_size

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

    def fetch(self, cache: Path) -> Path:
        target = cache / self.sha256[:16] / self.name
        if target.exists() and self._is_intact(target):
            return target
        logging.getLogger(__name__).warning("Downloading %s", self.url)
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=target.parent) as folder:
                partial = Path(folder, self.name)
                self._save(partial)
                if not self._is_intact(partial):
                    raise ProblemError(f"{self.url} does not have the expected checksum, so it was not kept")
                partial.replace(target)
        except OSError as error:
            raise ProblemError(f"cannot write to {cache} ({error.strerror})") from None
        return target

    def _is_intact(self, path: Path) -> bool:
        try:
            return self.digest(path) == self.sha256
        except ProblemError:
            return False

    def _save(self, path: Path) -> None:
        import http.client  # These two are slow to import, and seldom needed.
        import urllib.request

        with path.open("wb") as file:
            try:
                with urllib.request.urlopen(self.url, timeout=_TIMEOUT_SECONDS) as response:
                    while chunk := response.read(MB):
                        file.write(chunk)
                        check_size(file.tell())
            except (OSError, http.client.HTTPException) as error:
                raise ProblemError(f"cannot download {self.url} ({error})") from None
