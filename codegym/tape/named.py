"""The tapes that go by a name."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock

from codegym.cache import cache_folder
from codegym.tape import adaptivellm
from codegym.tape.imports import import_samples
from codegym.tape.store import Tape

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
    """Its samples come from their publisher. Our verdicts on them are packaged."""

    problems: adaptivellm.Benchmark
    settings: Mapping[str, Any] = field(default_factory=lambda: {"budget": 12})

    @property
    def verdicts(self) -> Path:
        return HERE / f"adaptivellm-{self.problems}-verdicts.jsonl.gz"

    def open(self, to_grow: bool = False) -> Tape:
        """Live models record to a copy, so that the name keeps its meaning."""
        path = cache_folder() / "tapes" / f"adaptivellm-{self.problems}{'-grown' * to_grow}.tape"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{path}.lock"):
                if not path.exists():
                    self._build(path)
        return Tape(path)

    def _build(self, path: Path) -> None:
        prices = {name: model.price for name, model in adaptivellm.MODELS.items()}
        draft = path.with_suffix(".partial")
        with Tape(draft, create=True) as tape:
            import_samples(
                tape, adaptivellm.samples(self.problems), "", prices, meta={"problems": self.problems}
            )
            tape.replace("meta", "id", path.stem)
        draft.replace(path)


NAMED_TAPES: dict[str, Packaged | Downloaded] = {
    **dict.fromkeys(["starter", "starter-sizes"], Packaged(STARTER)),
    "adaptivellm-humaneval": Downloaded("humaneval"),
    "adaptivellm-leetcode": Downloaded("leetcode"),
}


def named_tape(source: str | os.PathLike[str] | None) -> Packaged | Downloaded | None:
    """A file of that name comes first, as it did before the name had a meaning."""
    named = NAMED_TAPES.get(os.fspath(source).lower()) if source else None
    return None if not named or Path(str(source)).is_file() else named


def open_tape(source: str | os.PathLike[str] | None, to_grow: bool = False) -> Tape:
    named = named_tape(source)
    return named.open(to_grow) if named else Tape(source, create=to_grow)


def tape_exists(source: str | os.PathLike[str] | None) -> bool:
    return bool(source and (named_tape(source) or Path(source).expanduser().is_file()))


def problems_on(tape: Tape) -> str:
    """The named set that the tape's samples were imported for, or else the starter set."""
    return str(tape.get("meta", "problems") or "starter")
