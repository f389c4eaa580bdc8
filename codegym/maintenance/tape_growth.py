"""How the time and the memory to read a tape grow with its size."""

import multiprocessing
import re
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from unittest import mock

from codegym import show
from codegym.env import CodeGymEnv
from codegym.problems import Problem, load_problems
from codegym.study import markdown_table
from codegym.tape.named import HERE
from codegym.tape.store import Table, Tape

PACKAGED_TAPE = HERE / "starter.jsonl.gz"


def growth_table() -> str:
    problems = load_problems("starter")
    with tempfile.TemporaryDirectory() as folder:
        copy_part(problems[::10], tenth := Path(folder, "tenth.jsonl.gz"))
        # A process each, so that neither finds anything cached.
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            small, large = pool.starmap(
                first_reading, [(problems[::10], tenth), (problems, PACKAGED_TAPE)], 1
            )
    lines = [
        [name, f"{less:,.2f}".removesuffix(".00"), f"{more:,.2f}".removesuffix(".00"), f"{more / less:.1f}"]
        for name, less, more in zip(("replies", "seconds", "megabytes"), small, large, strict=True)
    ]
    return markdown_table(["opening a tape and reading every node", "a tenth", "all", "ratio"], lines)


def copy_part(problems: Sequence[Problem], path: Path) -> None:
    """Exports the rows of the packaged tape that these problems read."""
    part = Tape()

    class Watched(Tape):
        def get(self, table: Table, key: str) -> Any:
            return (value := super().get(table, key)) and part.add(table, key, value)

    with mock.patch("codegym.tape.named.Tape", Watched):
        CodeGymEnv(problems).preload()
    for table in "meta", "complete":
        part.write(row for row in Tape(PACKAGED_TAPE).rows() if row[0] == table)
    part.export(path)


def first_reading(problems: Sequence[Problem], tape: Path) -> tuple[int, float, float]:
    started, before = time.perf_counter(), resident_megabytes()
    (env := CodeGymEnv(problems, tape=tape)).preload()
    return (
        env.setup.sources.tape.count("replies"),
        time.perf_counter() - started,
        resident_megabytes() - before,
    )


def resident_megabytes() -> float:
    [kilobytes] = re.findall(r"VmRSS:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kilobytes) / 1000


if __name__ == "__main__":
    show(growth_table())
