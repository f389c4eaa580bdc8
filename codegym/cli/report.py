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
    baseline: str | None = None
    """The agent that differences are from. By default that of `bench`."""
    held_out: bool = True
    """Quote held-out tests where a program fails them. Leave them out of a page that you share."""

    def run(self) -> None:
        paths = report(self.folders, out=self.out, baseline=self.baseline, held_out=self.held_out)
        show(*(f"Wrote {path}" for path in paths))
