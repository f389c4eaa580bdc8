"""The tapes that go by a name."""

import gzip
import json
import os
import zlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, get_args

from filelock import FileLock

from codegym.cache import cache_folder
from codegym.models.prices import Price
from codegym.problems import Problem
from codegym.problems.catalog import NAMED_SETS
from codegym.problems.samples import Sample
from codegym.tape import adaptivellm, livecodebench
from codegym.tape.imports import import_samples
from codegym.tape.store import PROBLEM_FILE, Tape, TapeError

HERE = Path(__file__).parent
STARTER = HERE / "starter.jsonl.gz"


@dataclass(frozen=True)
class Packaged:
    path: Path
    problems: str = "starter"
    settings: Mapping[str, Any] = field(default_factory=dict)
    verdicts: Path | None = None

    def open(self, to_grow: bool = False) -> Tape:
        return Tape(self.path)


@dataclass(frozen=True)
class Downloaded:
    """It is imported from its publisher's files, once."""

    name: str
    samples: Callable[[], Iterable[Sample]]
    prices: Mapping[str, Price]
    settings: Mapping[str, Any]
    problems: str | None = None
    """A named set, unless the tape holds its own."""
    verdicts: Path | None = None
    """Ours, which are packaged."""

    def open(self, to_grow: bool = False) -> Tape:
        """Live models record to a copy, so that the name keeps its meaning."""
        path = cache_folder() / "tapes" / f"{self.name}{'-grown' * to_grow}.tape"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{path}.lock"):
                if not path.exists():
                    self._build(path)
        return Tape(path)

    def _build(self, path: Path) -> None:
        draft = path.with_suffix(".partial")
        with Tape(draft, create=True) as tape:
            import_samples(tape, self.samples(), "", self.prices, meta={"problems": self.problems})
            tape.replace("meta", "id", path.stem)
        draft.replace(path)


def from_adaptivellm(benchmark: adaptivellm.Benchmark) -> Downloaded:
    name = f"adaptivellm-{benchmark}"
    prices = {model: each.price for model, each in adaptivellm.MODELS.items() if getattr(each, benchmark)}
    verdicts = HERE / f"{name}-verdicts.jsonl.gz"
    return Downloaded(
        name, partial(adaptivellm.samples, benchmark), prices, {"budget": 12}, benchmark, verdicts
    )


_DOWNLOADED = (
    *map(from_adaptivellm, get_args(adaptivellm.Benchmark)),
    Downloaded("livecodebench-repair", livecodebench.samples, livecodebench.PRICES, {"budget": 10}),
)
NAMED_TAPES: dict[str, Packaged | Downloaded] = {
    **dict.fromkeys(["starter", "starter-sizes"], Packaged(STARTER)),
    **{each.name: each for each in _DOWNLOADED},
}


def named_tape(source: str | os.PathLike[str] | None) -> Packaged | Downloaded | None:
    """A file of that name comes first."""
    named = NAMED_TAPES.get(os.fspath(source).lower()) if source else None
    return None if not named or Path(str(source)).is_file() else named


def open_tape(source: str | os.PathLike[str] | None, to_grow: bool = False) -> Tape:
    named = named_tape(source)
    return named.open(to_grow) if named else Tape(source, create=to_grow)


def problems_mark(source: object) -> dict[str, str]:
    """The `meta` row by which a tape remembers this set or file. A list of problems has none."""
    if isinstance(source, str) and source.lower() in NAMED_SETS:
        return {"problems": source.lower()}
    if isinstance(source, str | os.PathLike) and (path := Path(source).expanduser()).exists():
        return {PROBLEM_FILE: str(path.resolve())}
    return {}


def remember_problems(tape: Tape, source: object) -> None:
    """Until it has a reply, a tape is for the problems that it was last opened with."""
    if (mark := problems_mark(source)) and not tape.count("replies"):
        stale = {key: None for key in ("problems", PROBLEM_FILE) if tape.get("meta", key)}
        tape.write(replaced=[("meta", key, json.dumps(value)) for key, value in (stale | mark).items()])


def remembered_problems(tape: Tape) -> str | None:
    """The file or the named set that the tape was made on."""
    if (file := tape.get("meta", PROBLEM_FILE)) and not Path(file).exists():
        raise TapeError(f"{tape} was made on {file}, which is gone. Give its new place as --problems.")
    source: str | None = file or tape.get("meta", "problems")
    return source


def problems_on(tape: Tape) -> str | list[Problem]:
    """Those that it remembers, its own, or else the starter set."""
    with tape.reading():
        own = [Problem(tests=(), **row) for row in tape.items("meta", "problem/").values()]
    return remembered_problems(tape) or own or "starter"


def is_tape(source: str | os.PathLike[str]) -> bool:
    """As against a file of samples. It may be damaged or missing."""
    if named_tape(source) or (path := Path(source).expanduser()).suffix == ".tape":
        return True
    if not path.is_file():  # a pipe can be read only once
        return False
    with (
        suppress(OSError, EOFError, zlib.error),
        (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file,
    ):
        return bool(file.read(32).startswith((b"SQLite", b'{"format": "codegym-tape"')))
    return False
