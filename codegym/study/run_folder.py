"""A benchmark's results on disk: its settings and visible tests, and its episodes and nodes, which grow."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, NotRequired, TextIO, TypedDict, TypeVar

import msgspec
from filelock import FileLock, Timeout

from codegym.errors import CodegymError
from codegym.files import replacing
from codegym.search import Attempt
from codegym.study.details import Details, details_of
from codegym.study.garbage import collection_paused
from codegym.study.passes import PassRates
from codegym.study.rows import EpisodeRow
from codegym.study.shown_tests import HeldOut, ShownProblem
from codegym.tape.cards import label_for
from codegym.text import shortened

FORMAT_VERSION = 3

Value = TypeVar("Value")
NOT_COMPARED = ("agents", "agent_digests", "problems_seen", "baseline", "origins")


class _Model(TypedDict):
    fields: NotRequired[dict[str, Any]]
    price: NotRequired[tuple[float, float] | None]


class _Settings(TypedDict, total=False):
    """Those that are read, and not only compared."""

    agents: list[str]
    agent_digests: dict[str, str]
    problems_seen: dict[str, int]
    baseline: str | None
    models: dict[str, _Model]
    origins: dict[str, dict[str, str | None]]
    problem_ids: list[str]
    repeats: int
    sample_price: float
    token_price: float
    dollar_price: float


class RunFolderError(CodegymError):
    """The folder cannot be used as asked. It is left as it was."""


class RunFolder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser()
        self._settings, self._episodes = self.path / "settings.json", self.path / "episodes.jsonl"
        self._details, self._tests = self.path / "nodes.jsonl", self.path / "visible-tests.jsonl"
        self._held_out, self._rates = self.path / "held-out.jsonl", self.path / "pass-at-k.jsonl"
        self._known_details: set[str] = set()
        self._known_held_out: set[tuple[str, str]] = set()

    @collection_paused()
    def rows(self) -> list[EpisodeRow]:
        settings = self.settings() if self._episodes.exists() else {}
        model = label_for(str(settings.get("model")))
        return list(
            _read_lines(self._episodes, partial(EpisodeRow.from_json, model=model, settings=settings))
        )

    def agents(self) -> list[str]:
        return self.settings().get("agents", []) if self._settings.exists() else []

    def details(self) -> dict[str, Details]:
        """By the id that its step gives, each node's prompts, replies, program and verdicts."""
        return _entries(self._details, Details, "id", value="node")

    def problems(self) -> dict[str, ShownProblem]:
        """Format 1 has none, and format 2 no statements."""
        return _entries(self._tests, ShownProblem, "problem")

    def held_out(self) -> dict[tuple[str, str], HeldOut]:
        """By problem and node, how its program did on the held-out tests."""
        return _entries(self._held_out, HeldOut, "problem", "id")

    def pass_rates(self) -> list[PassRates]:
        def read(line: dict[str, Any]) -> PassRates:
            return msgspec.convert([line[name] for name in PassRates._fields], PassRates, str_keys=True)

        return list(_read_lines(self._rates, read))

    def keep_problems(self, problems: Mapping[str, ShownProblem]) -> None:
        _replace(self._tests, "".join(_line({"problem": id, **each}) for id, each in problems.items()))

    def keep_pass_rates(self, rates: Iterable[PassRates]) -> None:
        _replace(self._rates, "".join(_line(each._asdict()) for each in rates))

    @contextmanager
    def resumed(
        self,
        settings: Mapping[str, Any],
        other_draws: Callable[[list[EpisodeRow], dict[str, Details]], str | None],
    ) -> Iterator[list[EpisodeRow]]:
        """Takes the folder for one run with these settings, and gives the episodes that it already holds.

        `other_draws` names a node of theirs that this run would not meet.
        """
        settings, wanted = dict(settings), settings["agents"]
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / ".lock", blocking=False).acquire()
        except Timeout:
            raise RunFolderError(
                f"Another run is writing to {self.path}. Wait for it, or use another folder."
            ) from None
        with lock:
            files = self._settings, self._episodes, self._details, self._tests, self._held_out, self._rates
            is_used = any(path.exists() for path in files)
            stored = self.settings() if is_used else {}
            rows, known, held_out = self.rows(), self.details(), self.held_out()
            if rows:  # a run that failed before its first episode has no claim on the folder
                settings = self._continued(stored, settings, {row.agent for row in rows})
                if node := other_draws(rows, known):
                    raise RunFolderError(
                        f"{self.path} holds episodes that met other draws than this tape has, as of {node}. "
                        "Give the tape and the server that it was begun with, or use another folder."
                    )
            header = {"format": "codegym-run", "version": FORMAT_VERSION, "settings": settings}
            _replace(self._settings, json.dumps(header, indent=2) + "\n")
            self.rewrite(rows)
            _replace(self._details, "".join(_line({"id": key, "node": node}) for key, node in known.items()))
            if held_out:
                _replace(self._held_out, "".join(_held_out_line(*each) for each in held_out.items()))
            else:
                self._held_out.unlink(missing_ok=True)
            self._known_details, self._known_held_out = set(known), set(held_out)
            # An episode whose nodes were lost is played again, which costs nothing on its tape.
            yield [
                row for row in rows if row.agent not in wanted or all(s.details in known for s in row.steps)
            ]

    def append(
        self, row: EpisodeRow, attempts: Iterable[Attempt], held_out: Callable[[Attempt], HeldOut | None]
    ) -> None:
        """Details go first, so that no episode is ever without its own. Agents share many of them."""
        nodes, verdicts = [], []
        for step, attempt in zip(row.steps, attempts, strict=True):
            if step.details not in self._known_details:
                self._known_details.add(step.details)
                nodes.append(_line({"id": step.details, "node": details_of(attempt)}))
            if row.held_out and (key := (row.problem, step.details)) not in self._known_held_out:
                self._known_held_out.add(key)
                verdicts += [_held_out_line(key, known)] if (known := held_out(attempt)) else []
        for path, lines in (self._details, nodes), (self._held_out, verdicts):
            if lines:
                with _appending(path) as file:
                    file.writelines(lines)
        with _appending(self._episodes) as file:
            file.write(_line(row.to_json()))

    def rewrite(self, rows: Iterable[EpisodeRow]) -> None:
        _replace(self._episodes, "".join(_line(row.to_json()) for row in rows))

    def settings(self) -> dict[str, Any]:
        try:
            stored = json.loads(self._settings.read_text(encoding="utf-8-sig"))
        except FileNotFoundError:
            raise RunFolderError(f"{self._settings} is missing. Restore it, or use another folder.") from None
        except (ValueError, RecursionError):
            stored = None
        match stored:
            case {"format": "codegym-run", "version": int(version)} if version > FORMAT_VERSION:
                raise RunFolderError(
                    f"{self.path} has format {version}, and this codegym reads up to {FORMAT_VERSION}. "
                    "Upgrade codegym."
                )
            case {"format": "codegym-run", "version": int(version), "settings": dict(settings)}:
                with suppress(ValueError):
                    msgspec.convert(settings, _Settings)
                    return settings if version == FORMAT_VERSION else _upgraded(settings)
        raise RunFolderError(
            f"{self._settings} is damaged or is not a run's. Restore it, or use another folder."
        )

    def _continued(
        self, stored: dict[str, Any], settings: dict[str, Any], played: set[str]
    ) -> dict[str, Any]:
        """The stored settings with the new agents. Nothing else may differ."""
        if "env" in stored:
            raise RunFolderError(
                f"{self.path} was played on {stored['env']}, which is gone. It still opens and reports. "
                "For more episodes, use another folder."
            )
        digests = {name: each for name, each in stored.get("agent_digests", {}).items() if name in played}
        for name, now in settings["agent_digests"].items():
            if digests.setdefault(name, now) != now:
                raise RunFolderError(
                    f"{self.path} holds episodes of {name}, whose code, arguments or weights have changed "
                    "since. Give it another name, or use another folder."
                )
        for name, before in stored.items():
            if name not in NOT_COMPARED and (now := settings.get(name)) != before:
                raise RunFolderError(
                    f"{self.path} holds a run with {name} = {shortened(repr(before), 200)}, not "
                    f"{shortened(repr(now), 200)}. Repeat its settings to resume it, or use another folder."
                )
        agents = [name for name in stored["agents"] if name in played or name in settings["agents"]]
        return stored | {
            "agents": list(dict.fromkeys(agents + settings["agents"])),
            "agent_digests": digests,
            "problems_seen": stored.get("problems_seen", {}) | settings["problems_seen"],
            "baseline": settings["baseline"] or stored.get("baseline"),
            "origins": self._same_servers(stored.get("origins", {}), settings["origins"]),
        }

    def _same_servers(self, stored: dict[str, Any], origins: dict[str, Any]) -> dict[str, Any]:
        """A replay has no server, and keeps the stored one."""
        servers = {model: each.get("server") for model, each in stored.items()}
        for model, now in origins.items():
            if now["server"] and servers.get(model) not in (None, now["server"]):
                raise RunFolderError(
                    f"{self.path} holds episodes of {model} at another server, which may have other weights. "
                    "Give that server, or use another folder. With the same --tape, no reply is paid again."
                )
        return {
            model: now | {"server": now["server"] or servers.get(model)} for model, now in origins.items()
        }


def _upgraded(settings: dict[str, Any]) -> dict[str, Any]:
    """From format 1 or 2, in which a bare operator was on the first model."""
    old: dict[str, Any] = {"env": "CodeGym-v0", "submit": "best", "top_p": None} | settings
    stamps = {name: old.pop(f"{name}_version", 1) for name in ("judge", "extraction")}
    old.pop("prompt_version", None)
    for model in (models := old.get("models", {})).values():
        model.pop("imported", None)
    if old["env"] == "CodeGym-v1":
        del old["env"]
        old["bare_operators"] = [f"{name}@{next(iter(models), '')}" for name in old.get("operators", ())]
    return old | {"stamps": stamps}


def _line(value: object) -> str:
    return json.dumps(value) + "\n"


def _held_out_line(key: tuple[str, str], verdicts: HeldOut) -> str:
    return _line({"problem": key[0], "id": key[1], **verdicts})


def _entries(path: Path, kind: Any, *keys: str, value: str | None = None) -> dict[Any, Any]:
    """Each line, or its `value`, by its one key or its several."""

    def entry(line: dict[str, Any]) -> tuple[Any, Any]:
        key = tuple(msgspec.convert(line[each], str) for each in keys)
        return key if len(key) > 1 else key[0], msgspec.convert(line[value] if value else line, kind)

    return dict(_read_lines(path, entry))


def _parsed(line: bytes) -> Any:
    try:
        return msgspec.json.decode(line)
    except msgspec.DecodeError:  # it is twice as fast, but takes no lone surrogate and no byte-order mark
        return json.loads(line)


def _read_lines(path: Path, read: Callable[[Any], Value]) -> Iterator[Value]:
    """Leaves out a last line that was being written when the run died."""
    if not path.exists():
        return
    with path.open("rb") as file:
        for number, line in enumerate(file, start=1):
            try:
                if not line.isspace():
                    yield read(_parsed(line))
            except (ValueError, TypeError, KeyError, RecursionError, OverflowError) as error:
                if line.endswith(b"\n"):
                    raise RunFolderError(
                        f"{path}, line {number}, is damaged ({error}). Delete that line."
                    ) from error


@contextmanager
def _appending(path: Path) -> Iterator[TextIO]:
    try:
        with path.open("a", encoding="utf-8") as file:
            yield file
    except OSError as error:
        error.filename = str(path)  # a full disk names none
        raise


def _replace(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())
