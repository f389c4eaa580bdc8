"""Brings the packaged tape up to date with today's extraction and judge."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

from codegym import show
from codegym.cli import run_command
from codegym.study import make_env, record
from codegym.tape import Tape, import_tape
from codegym.tape.named import STARTER
from codegym.tape.store import Row


@dataclass
class ShipStarter:
    """Run it after a change of either stamp. No reply is changed or dropped."""

    tape: Path = Path("runs/starter.tape")
    """A working copy. The same command again resumes."""
    models: str | None = None
    """All three of the tape's, as local:NAME, if a new verdict has left a tree short of its shape."""

    def run(self) -> None:
        import_tape(STARTER, self.tape)
        with Tape(self.tape) as tape:
            settings = tape.get("meta", "settings")
        env = make_env(tape=self.tape, models=self.models, **settings)
        env.setup.sources.keeps_stored = True
        show(f"{record(env=env).paid.samples} replies were new.")
        export_current(self.tape, STARTER)


def export_current(source: Path, export: Path) -> None:
    """With only the verdicts, programs and marks that a walk of the whole shape reads or makes."""
    with Tape(source) as working:
        rows = [row for row in working.rows() if row[0] != "complete"]
    fresh, used, get = Tape(), set[str](), Tape.get
    fresh.write(replaced=rows)

    def watched(tape: Tape, table: Any, key: str) -> Any:
        used.add(key)
        return get(tape, table, key)

    with (
        mock.patch("codegym.env.setup.open_tape", lambda *_, **__: fresh),
        mock.patch.object(Tape, "get", watched),
    ):
        record(tape=source)
    kept: list[Row] = [row for row in fresh.rows() if row[0] != "executions" or row[1] in used]
    (current := Tape()).write(replaced=kept)
    current.export(export)


if __name__ == "__main__":
    sys.exit(run_command(ShipStarter))
