"""A benchmark's results on disk: settings.json, and episodes.jsonl and nodes.jsonl, which grow."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from operator import itemgetter
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout

from codegym.errors import CodegymError
from codegym.files import replacing
from codegym.study.episodes import EpisodeRow
from codegym.text import shortened

FORMAT_VERSION = 1

Value = TypeVar("Value")


class RunFolderError(CodegymError):
    """The folder cannot be used as asked. It is left as it was."""


class RunFolder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._settings, self._episodes = self.path / "settings.json", self.path / "episodes.jsonl"
        self._details = self.path / "nodes.jsonl"
        self._known_details: set[str] = set()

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
        return list(_read_lines(self._episodes, EpisodeRow.from_json))

    def details(self) -> dict[str, Any]:
        """By the id that its step gives, each node's prompts, replies, program and verdicts."""
        return dict(_read_lines(self._details, itemgetter("id", "node")))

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
            is_used = any(path.exists() for path in (self._settings, self._episodes, self._details))
            stored = self.settings() if is_used else {}
            rows = self.rows()
            if rows:  # a run that failed before its first episode has no claim on the folder
                self._check_unchanged(stored, settings)
            else:
                header = {"format": "codegym-run", "version": FORMAT_VERSION, "settings": settings}
                _replace(self._settings, json.dumps(header, indent=2) + "\n")
            self.rewrite(rows)
            known = self.details()
            _replace(self._details, "".join(_line({"id": key, "node": node}) for key, node in known.items()))
            self._known_details = set(known)
            yield rows

    def append(self, row: EpisodeRow, details: Iterable[object]) -> None:
        """Details go first, so that no episode is ever without its own. Agents share many of them."""
        with self._details.open("a", encoding="utf-8") as file:
            for step, node in zip(row.steps, details, strict=True):
                if step.details not in self._known_details:
                    file.write(_line({"id": step.details, "node": node}))
                    self._known_details.add(step.details)
        with self._episodes.open("a", encoding="utf-8") as file:
            file.write(_line(row))

    def rewrite(self, rows: Iterable[EpisodeRow]) -> None:
        _replace(self._episodes, "".join(_line(row) for row in rows))

    def _check_unchanged(self, stored: Mapping[str, Any], settings: Mapping[str, Any]) -> None:
        for name, before in stored.items():
            if (now := settings.get(name)) != before:
                raise RunFolderError(
                    f"{self.path} holds a run with {name} = {shortened(repr(before), 200)}, not "
                    f"{shortened(repr(now), 200)}. Repeat its settings to resume it, or use another folder."
                )


def _line(value: object) -> str:
    return json.dumps(value, default=vars) + "\n"


def _read_lines(path: Path, read: Callable[[Any], Value]) -> Iterator[Value]:
    """Leaves out a last line that was being written when the run died."""
    lines = path.read_bytes().split(b"\n") if path.exists() else []
    for number, line in enumerate(lines, start=1):
        try:
            if line.strip():
                yield read(json.loads(line))
        except (ValueError, TypeError, KeyError) as error:
            if number < len(lines):
                raise RunFolderError(
                    f"{path}, line {number}, is damaged ({error}). Delete that line."
                ) from error


def _replace(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())
