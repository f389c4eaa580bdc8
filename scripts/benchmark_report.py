"""How long a report on many episodes takes, beside merely parsing them."""

import json
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from codegym import show
from codegym.cli import run_command
from codegym.report import report
from codegym.study import Run, bench, markdown_table
from codegym_agents import agent_factory

AGENTS = "best-of-n", "mcts-append", "mcts-modify", "tot", "wps", "rex", "ab-mcts", "give-up"


@dataclass
class ReportBenchmark:
    """Eight agents play the starter tape, and their episodes are copied under new problem ids."""

    episodes: int = 100_000
    """At least."""
    repeats: int = 2

    def run(self) -> None:
        agents = {name: agent_factory(name) for name in AGENTS}
        with tempfile.TemporaryDirectory() as scratch:
            small = bench(agents, Path(scratch, "small"), repeats=self.repeats)
            copies, folder = -(-self.episodes // len(small.rows)), Path(scratch, "large")
            enlarge(small, copies, folder)
            lines = [
                ["json.loads of each line, and nothing else", *timed(lambda: parse(folder))],
                ["report, from the folder to all its files", *timed(lambda: report(folder))],
            ]
            megabytes = (folder / "report.html").stat().st_size / 1e6
        steps = copies * sum(len(row.steps) for row in small.rows)
        show(
            f"{copies * len(small.rows):,} episodes of {steps:,} steps. The page has {megabytes:.0f} MB.",
            "",
            markdown_table(["work", "CPU seconds", "seconds"], lines),
        )


def enlarge(run: Run, copies: int, folder: Path) -> None:
    assert run.folder
    shutil.copytree(run.folder, folder)
    with (folder / "episodes.jsonl").open("w", encoding="utf-8") as file:
        for copy, row in product(range(copies), run.episodes):
            print(json.dumps(row | {"problem": f"{row['problem']}/{copy}"}), file=file)


def parse(folder: Path) -> None:
    with (folder / "episodes.jsonl").open("rb") as file:
        for line in file:
            json.loads(line)


def timed(work: Callable[[], object]) -> list[str]:
    cpu, wall = time.process_time(), time.perf_counter()
    work()
    return [f"{time.process_time() - cpu:.1f}", f"{time.perf_counter() - wall:.1f}"]


if __name__ == "__main__":
    sys.exit(run_command(ReportBenchmark))
