"""`codegym report`."""

import re
from dataclasses import dataclass
from pathlib import Path

from tyro.conf import Positional

from codegym.cli.terminal import show
from codegym.files import replacing
from codegym.report.curves import curves_svg
from codegym.report.exports import episodes_csv, samples_jsonl
from codegym.report.page import page
from codegym.study.comparison import Comparison
from codegym.study.run_folder import RunFolder


@dataclass
class ReportCommand:
    """Writes into a run's folder a page that works offline, a CSV, and each agent's solutions."""

    folder: Positional[Path]
    """The --out of `codegym bench`. The run need not be finished."""

    def run(self) -> None:
        run = RunFolder(self.folder)
        settings, rows = run.settings(), run.rows()
        comparison = Comparison(rows)
        files = {
            "report.html": page(comparison, settings, run.details()),
            "curves.svg": curves_svg(comparison),
            "episodes.csv": episodes_csv(rows),
        }
        for place, agent in enumerate(comparison.agents):
            name = f"solutions-{re.sub(r'[^A-Za-z0-9.]+', '-', agent).strip('-.').lower()[-80:]}"
            name += f"-{place}.jsonl" if f"{name}.jsonl" in files else ".jsonl"
            files[name] = samples_jsonl(row for row in rows if row.agent == agent)
        for name, text in files.items():
            with replacing(self.folder / name) as file:
                file.write(text.encode())
            show(f"Wrote {self.folder / name}")
