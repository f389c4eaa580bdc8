"""A benchmark's results on disk: settings.json, and episodes.jsonl, which grows as episodes end."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from codegym.errors import CodegymError
from codegym.study.episodes import EpisodeRow
from codegym.text import shortened

FORMAT_VERSION = 1


class RunFolderError(CodegymError):
    """The folder cannot be used as asked. It is left as it was."""


class RunFolder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._settings, self._episodes = self.path / "settings.json", self.path / "episodes.jsonl"

    def settings(self) -> dict[str, Any]:
        try:
            stored = json.loads(self._settings.read_text(encoding="utf-8-sig"))
        except FileNotFoundError:
            raise RunFolderError(f"{self._settings} is missing. Restore it, or use another folder.") from None
        except ValueError:
            stored = None
        match stored:
            case {"format": "codegym-run", "version": int(version)} if version > FORMAT_VERSION:
                raise RunFolderError(
                    f"{self.path} has format {version}, and this codegym reads up to {FORMAT_VERSION}. "
                    "Upgrade codegym."
                )
            case {"format": "codegym-run", "settings": dict(settings)}:
                return settings
        raise RunFolderError(
            f"{self._settings} is damaged or is not a run's. Restore it, or use another folder."
        )

    def rows(self) -> list[EpisodeRow]:
        """Leaves out a last line that was being written when the run died."""
        lines = self._episodes.read_bytes().split(b"\n") if self._episodes.exists() else []
        rows = []
        for number, line in enumerate(lines, start=1):
            try:
                rows += [EpisodeRow.from_json(json.loads(line))] if line.strip() else []
            except (ValueError, TypeError, KeyError) as error:
                if number < len(lines):
                    raise RunFolderError(
                        f"{self._episodes}, line {number}, is no episode ({error}). "
                        "Delete the line to run it again."
                    ) from error
        return rows

    @contextmanager
    def resumed(self, settings: Mapping[str, Any]) -> Iterator[list[EpisodeRow]]:
        """Takes the folder for one run with these settings, and gives the episodes that it already holds."""
        settings = json.loads(json.dumps(settings))
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / ".lock", blocking=False).acquire()
        except Timeout:
            raise RunFolderError(
                f"Another run is writing to {self.path}. Wait for it, or use another folder."
            ) from None
        with lock:
            stored = self.settings() if self._episodes.exists() or self._settings.exists() else {}
            rows = self.rows()
            if rows:  # a run that failed before its first episode has no claim on the folder
                self._check_unchanged(stored, settings)
            else:
                header = {"format": "codegym-run", "version": FORMAT_VERSION, "settings": settings}
                _replace(self._settings, json.dumps(header, indent=2) + "\n")
            self.rewrite(rows)
            yield rows

    def append(self, row: EpisodeRow) -> None:
        with self._episodes.open("a", encoding="utf-8") as file:
            file.write(_line(row))

    def rewrite(self, rows: Iterable[EpisodeRow]) -> None:
        _replace(self._episodes, "".join(map(_line, rows)))

    def _check_unchanged(self, stored: Mapping[str, Any], settings: Mapping[str, Any]) -> None:
        for name, before in stored.items():
            if (now := settings.get(name)) != before:
                raise RunFolderError(
                    f"{self.path} holds a run with {name} = {shortened(repr(before), 200)}, not "
                    f"{shortened(repr(now), 200)}. Repeat its settings to resume it, or use another folder."
                )


def _line(row: EpisodeRow) -> str:
    return json.dumps(asdict(row)) + "\n"


def _replace(path: Path, text: str) -> None:
    draft = path.with_name(f".{path.name}.draft")
    try:
        with draft.open("w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
