"""`codegym tape`."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from tyro.conf import Positional

from codegym.cli.options import ProblemOptions
from codegym.cli.terminal import progress, show
from codegym.env import CodeGymEnv
from codegym.env.setup import PACKAGED_TAPE
from codegym.study.recording import record
from codegym.tape import Tape, TapeError


@dataclass
class TapeInfo:
    """Shows a tape's model, its settings and how much it holds."""

    tape: Positional[Path | None] = None
    """A tape or an export. By default the packaged tape."""

    def run(self) -> None:
        with Tape(self.tape or PACKAGED_TAPE) as tape:
            facts = {
                "model": (tape.get("meta", "model") or {}).get("name", "none yet"),
                "prefill": (tape.get("meta", "model") or {}).get("prefills", False),
                "replies": tape.count("replies"),
                "executions": tape.count("executions"),
                **(tape.get("meta", "settings") or {}),
            }
            marks = dict.fromkeys((mark["shape"], mark["problem"]) for mark in tape.values("complete"))
        show(*(f"{name:20}{value}" for name, value in facts.items()))
        for shape, count in Counter(shape for shape, _ in marks).items():
            show(f"{'complete':20}{count} problems at {shape}")


@dataclass
class ExportTape:
    """Writes a tape as compressed JSON Lines, which replay as they are."""

    tape: Positional[Path]
    """The tape."""
    file: Positional[Path]
    """The export, ending in .jsonl.gz."""
    replies_only: bool = False
    """Leave executions out, since they hold the problems' answers. A replay then needs the sandbox."""

    def run(self) -> None:
        with Tape(self.tape) as tape:
            tape.export(self.file, replies_only=self.replies_only)
            show(f"Wrote {tape.count('replies')} replies to {self.file}.")


@dataclass
class ImportTape:
    """Adds what a tape lacks from an export or another tape of the same model."""

    source: Positional[str]
    """An export, a tape, or `starter` for the packaged tape."""
    tape: Positional[Path]
    """The tape to add to. It is created if need be."""

    def run(self) -> None:
        with Tape(PACKAGED_TAPE if self.source == "starter" else self.source) as source:
            source.count("meta")  # a bad source must not leave an empty tape behind
            with _writable(self.tape, create=True) as tape:
                before = tape.count("replies")
                tape.merge(source)
                show(f"Added {tape.count('replies') - before} replies to {self.tape}.")


@dataclass(kw_only=True)
class RejudgeTape(ProblemOptions):
    """Runs every program within a complete tape's shape again, and keeps the new outcomes."""

    tape: Positional[Path]
    """The tape."""
    sandbox: bool = True
    """Confine the programs. Without it they are limited in time and memory only."""

    def run(self) -> None:
        _writable(self.tape).close()
        with CodeGymEnv(self.load_problems(self.sandbox), tape=self.tape, sandbox=self.sandbox) as env:
            if env.setup.shape is None:
                raise TapeError(
                    f"{self.tape} has no shape. Repeat the run that made it, with `bench --rejudge`."
                )
            rejudged = env.setup.recorder.rejudge()
            with progress("Judging", len(env.problem_ids)) as advance:
                for _ in record(env.setup, env.setup.recorder.judge.workers):
                    advance()
        show(f"Ran {len(rejudged)} programs again, and the outcomes of {sum(rejudged.values())} changed.")


def _writable(path: Path, create: bool = False) -> Tape:
    tape = Tape(path, create=create)
    if tape.is_export:
        raise TapeError(f"{path} is an export, which never changes. Name a tape, such as run.tape.")
    return tape
