"""`codegym report`."""

from dataclasses import dataclass
from pathlib import Path

from tyro.conf import Positional

from codegym import show
from codegym.report import report


@dataclass
class ReportCommand:
    """Writes a page that works offline, figures, tables, CSV files and each agent's solutions.

    Example: codegym report runs/mine runs/baselines --out runs/both
    """

    folders: Positional[tuple[Path, ...]]
    """Each is an --out of `codegym bench`, finished or not. Several are merged, if they can be paired."""
    out: Path | None = None
    """Where to write. By default the first folder."""

    def run(self) -> None:
        show(*(f"Wrote {path}" for path in report(self.folders, out=self.out)))
