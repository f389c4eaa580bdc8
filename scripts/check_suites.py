"""Compares the judge with plain pytest, on Exercism's folders and on BigCodeBench under $CODEGYM_DATA.

    python scripts/check_suites.py [--only exercism speed bigcodebench]

Plain pytest runs the benchmarks' tests and solutions unconfined, and BigCodeBench's delete files and use the
network. So run that check in a container that has no network.
"""

import importlib
import multiprocessing
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Literal, get_args

import pytest
import tyro
from benchmark_judge import read_lines

from codegym.judge import Judge, JudgeError, Verdict, check_problems
from codegym.problems import Problem, load_problems, locate

Check = Literal["exercism", "speed", "bigcodebench"]

ROUNDS = 2
MIN_AGREEMENT, MAX_TIME_RATIO = 0.98, 0.5
PLAIN_SECONDS = 300
NO_PLUGINS = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "MPLBACKEND": "agg"}
NOT_COMPARED = ("pip install", "needs the network", "needs other processes")


def passes(judge: Judge, problem: Problem, program: str) -> bool:
    return all(outcome.verdict is Verdict.PASSED for outcome in judge.run(problem, program))


def check_exercism(judge: Judge, folder: Path) -> bool:
    problems = load_problems(folder)
    broken = {each.problem.id: each.reason for each in check_problems(problems, judge)}
    sound = [problem for problem in problems if problem.id not in broken]
    solved_by_stub = [problem.id for problem in sound if passes(judge, problem, problem.starter)]
    tests, weak = (sum(len(of(each)) for each in sound) for of in (lambda p: p.tests, judge.weak_tests))
    print(
        f"{len(sound)} of {len(problems)} examples pass. Broken: {broken}. Stubs that pass: {solved_by_stub}"
    )
    print(f"{weak:,} of {tests:,} tests are weaker")
    return not broken and solved_by_stub == ["ledger"]


def check_speed(judge: Judge, folder: Path) -> bool:
    """Each example at its best of a few rounds, with the judge's helpers running as in a benchmark."""
    times: dict[str, tuple[float, float]] = {}
    for problem in load_problems(folder):
        assert problem.solution and problem.module
        task = shutil.copytree(folder / problem.id, folder.parent / "solved" / problem.id)
        (task / problem.module).write_text(problem.solution)
        judge.run(problem, problem.solution)
        rounds = []
        for _ in range(ROUNDS):
            start = time.perf_counter()
            judge.run(problem, problem.solution)
            middle = time.perf_counter()
            command = [sys.executable, "-m", "pytest", "-q"]
            subprocess.run(command, cwd=task, env=os.environ | NO_PLUGINS, capture_output=True, check=True)
            rounds.append((middle - start, time.perf_counter() - middle))
        times[problem.id] = min(ours for ours, _ in rounds), min(plain for _, plain in rounds)
    ours, plain = (sum(each) / len(times) for each in zip(*times.values(), strict=True))
    ratios = {name: a / b for name, (a, b) in times.items()}
    print(f"A suite takes {ours * 1e3:.0f} ms, against {plain * 1e3:.0f} ms: {ours / plain:.2f}")
    print(f"The median ratio is {median(ratios.values()):.2f}. Load: {os.getloadavg()[0]:.1f}")
    print(
        "Above the target:", {name: round(each, 2) for name, each in ratios.items() if each > MAX_TIME_RATIO}
    )
    return ours / plain <= MAX_TIME_RATIO


def plain_pytest(source: str) -> None:
    """In a process of its own."""
    with tempfile.TemporaryDirectory() as folder, Path(os.devnull).open("w") as nothing:
        os.chdir(folder)
        os.environ.update(NO_PLUGINS)
        for stream in (1, 2):
            os.dup2(nothing.fileno(), stream)
        Path("test_task.py").write_text(source)
        sys.exit(pytest.main(["-qx", "--tb=line", "test_task.py"]))


def passes_plain_pytest(source: str) -> bool:
    process = multiprocessing.get_context("fork").Process(target=plain_pytest, args=[source])
    process.start()
    process.join(PLAIN_SECONDS)
    process.kill()
    return process.exitcode == 0


def check_bigcodebench(judge: Judge) -> bool:
    tests = {row["task_id"]: row["test"] for row in read_lines(*locate("bigcodebench"))}
    for name in ("pandas", "matplotlib.pyplot", "scipy.stats"):  # Once for all forks.
        with suppress(ImportError):
            importlib.import_module(name)
    counts: Counter[str] = Counter()
    for problem in sorted(load_problems("bigcodebench"), key=lambda each: each.packages):
        try:
            failure = "" if passes(judge, problem, problem.solution or "") else "its solution fails"
        except JudgeError as error:
            failure = str(error)
        if not (kind := next((each for each in NOT_COMPARED if each in failure), "")):
            is_same = passes_plain_pytest(f"{problem.solution}\n{tests[problem.id]}") != bool(failure)
            kind = "differ" if not is_same else "both fail" if failure else "both pass"
        if kind == "differ":
            print(f"  {failure or f'{problem.id} fails under plain pytest alone'}", flush=True)
        counts[kind] += 1
    agreement = 1 - counts["differ"] / (counts.total() - sum(counts[kind] for kind in NOT_COMPARED))
    print(f"{dict(counts)}: {agreement:.1%} agree")
    return agreement >= MIN_AGREEMENT


@dataclass(frozen=True)
class Checks:
    """Compare the judge with plain pytest."""

    only: tuple[Check, ...] = ("exercism", "speed")
    """Which checks to run."""
    exercism: Path = Path(os.environ.get("CODEGYM_DATA", ""), "exercism/practice.tar.gz")
    """An archive of Exercism's folder `practice`."""

    def run(self) -> None:
        failed = [check for check in get_args(Check) if check in self.only and not self._passes(check)]
        sys.exit(f"Failed: {', '.join(failed)}" if failed else None)

    def _passes(self, check: Check) -> bool:
        print(f"== {check}", flush=True)
        with Judge(workers=1) as judge, tempfile.TemporaryDirectory() as folder:
            if check == "bigcodebench":
                return check_bigcodebench(judge)
            with tarfile.open(self.exercism) as archive:
                archive.extractall(folder, filter="data")
            return (check_speed if check == "speed" else check_exercism)(judge, Path(folder, "practice"))


if __name__ == "__main__":
    tyro.cli(Checks).run()
