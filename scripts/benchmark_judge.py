"""Times the judge beside the `human-eval` and `evalplus` packages, on the same programs and cores.

    pip install human-eval evalplus
    python scripts/benchmark_judge.py [--samples CODEGEN_SAMPLES]

Those two run programs unconfined, so give --samples only a file that you trust. Nothing is cached: each
harness runs every program in every round.
"""

import gzip
import json
import marshal
import multiprocessing
import os
import runpy
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median
from typing import Any

Task = dict[str, Any]
Harness = Callable[[Task], bool]

SAMPLES_PER_PROBLEM = 10
HUMAN_EVAL_SECONDS = 3.0


# Each harness is made in a process of its own and imports only what it needs, as imports slow forks down.
def codegym_harness(tasks: list[Task]) -> Harness:
    from codegym.judge import Judge, Verdict
    from codegym.problems import load_problems

    judge, problems = Judge(workers=1), {problem.id: problem for problem in load_problems("humaneval")}
    for problem in problems.values():
        judge.run(problem, "")  # Parses the tests, which evalplus is also given ready.
    return lambda task: all(
        outcome.verdict is Verdict.PASSED for outcome in judge.run(problems[task["task_id"]], program(task))
    )


def human_eval_harness(tasks: list[Task]) -> Harness:
    from human_eval.execution import check_correctness

    return lambda task: check_correctness(task, task["canonical_solution"], HUMAN_EVAL_SECONDS)["passed"]


def evalplus_harness(tasks: list[Task]) -> Harness:
    """On its base inputs, which are HumanEval's own tests."""
    from evalplus.eval import PASS, untrusted_check
    from evalplus.gen.util import trusted_exec

    answers = {
        task["task_id"]: trusted_exec(task["reference"], task["base_input"], task["entry_point"], True)
        for task in tasks
    }

    def passes(task: Task) -> bool:
        expected, seconds = answers[task["task_id"]]
        inputs, entry_point = task["base_input"], task["entry_point"]
        status, _ = untrusted_check(
            "humaneval", program(task), inputs, entry_point, expected, task["atol"], seconds
        )
        return bool(status == PASS)

    return passes


def confined_fork_harness(tasks: list[Task]) -> Harness:
    """A bare fork that first enters the judge's sandbox. Another process works out the rules."""
    code = "import marshal, codegym.sandbox.policy as p\n"
    code += "marshal.dump(p.confinement_rules(p.Kit()), open(1, 'wb'))"
    rules = marshal.loads(
        subprocess.run([sys.executable, "-c", code], check=True, capture_output=True).stdout
    )
    kernel = runpy.run_path(str(Path(__file__).parents[1] / "codegym/sandbox/helper/kernel.py"))
    with tempfile.TemporaryDirectory() as scratch:
        return bare_fork_harness(tasks, kernel["Confinement"](scratch=scratch, **rules).enter)


def bare_fork_harness(tasks: list[Task], confine: Callable[[], None] = lambda: None) -> Harness:
    """The floor: a fork that runs the program with its tests, with no sandbox, limit or verdict per test."""

    def passes(task: Task) -> bool:
        if child := os.fork():
            return os.waitpid(child, 0)[1] == 0
        try:
            confine()
            exec(f"{program(task)}\n{task['test']}\ncheck({task['entry_point']})", {"print": lambda *_: None})
            os._exit(0)
        finally:
            os._exit(1)

    return passes


HARNESSES = {
    "codegym": codegym_harness,
    "human-eval": human_eval_harness,
    "evalplus": evalplus_harness,
    "confined fork": confined_fork_harness,
    "bare fork": bare_fork_harness,
}


def program(task: Task) -> str:
    return f"{task['prompt']}{task['canonical_solution']}"


def time_round(name: str, tasks: list[Task]) -> tuple[list[float], int]:
    """Seconds per program on one core, and how many passed. The first program is also run to warm up."""
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    multiprocessing.set_start_method("fork", force=True)
    passes = HARNESSES[name](tasks)
    passes(tasks[0])
    seconds, passed = [], 0
    for task in tasks:
        start = time.perf_counter()
        passed += passes(task)
        seconds.append(time.perf_counter() - start)
    return seconds, passed


def compare_per_program(tasks: list[Task], rounds: int) -> None:
    timings: dict[str, list[tuple[list[float], int]]] = {name: [] for name in HARNESSES}
    for _ in range(rounds):
        for name in HARNESSES:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                timings[name].append(fresh.submit(time_round, name, tasks).result())
    print(f"{len(tasks)} reference solutions of HumanEval on one core, each at its best of {rounds} rounds")
    print(f"{'':14}{'mean ms':>9}{'median ms':>11}{'mean / ours':>13}{'passed':>8}")
    best = {
        name: [min(each) for each in zip(*(s for s, _ in timings[name]), strict=True)] for name in timings
    }
    for name, seconds in best.items():
        ratio, passed = sum(seconds) / sum(best["codegym"]), min(passed for _, passed in timings[name])
        print(f"{name:14}{fmean(seconds) * 1e3:9.1f}{median(seconds) * 1e3:11.1f}{ratio:13.2f}{passed:8}")


def human_eval_command(samples: Path, problem_file: Path) -> list[str]:
    """It writes to SAMPLES_results.jsonl."""
    module = "human_eval.evaluate_functional_correctness"
    return [sys.executable, "-m", module, str(samples), f"--problem_file={problem_file}"]


def compare_commands(label: str, rows: list[Task], problem_file: Path) -> None:
    print(f"\nWhole commands with their defaults: {len(rows):,} {label}, {os.cpu_count()} cores")
    print(f"{'':12}{'seconds':>9}{'CPU seconds':>13}{'time / ours':>13}{'passed':>8}")
    with tempfile.TemporaryDirectory() as folder:
        samples, results = Path(folder, "samples.jsonl"), Path(folder, "samples.jsonl_results.jsonl")
        write_lines(samples, rows)
        flags = [str(samples), "--problems", str(problem_file), "--out", str(results)]
        commands = {
            "codegym": [sys.executable, "-m", "codegym", "judge", *flags],
            "human-eval": human_eval_command(samples, problem_file),
        }
        seconds: dict[str, float] = {}
        for name, command in commands.items():
            before = os.times()
            subprocess.run(command, check=True, capture_output=True)
            _, _, user, system, seconds[name] = (b - a for a, b in zip(before, os.times(), strict=True))
            passed = sum(row["passed"] for row in read_lines(results))
            results.unlink()
            ratio = seconds[name] / seconds["codegym"]
            print(f"{name:12}{seconds[name]:9.1f}{user + system:13.1f}{ratio:13.1f}{passed:8}")


def write_lines(path: Path, rows: list[Task]) -> None:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def read_lines(path: Path) -> list[Task]:
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        return [json.loads(line) for line in file]


def distinct(completions: Iterable[tuple[str, str]]) -> list[Task]:
    """The first few for each problem, numbered in a comment, since the judge would run duplicates once."""
    counts: Counter[str] = Counter()
    rows = []
    for task_id, completion in completions:
        counts[task_id] += 1
        if counts[task_id] <= SAMPLES_PER_PROBLEM:
            rows.append({"task_id": task_id, "completion": f"{completion}\n# {counts[task_id]}\n"})
    return rows


@dataclass(frozen=True)
class Benchmark:
    """Time the judge beside human-eval and evalplus."""

    samples: Path | None = None
    """A model's HumanEval samples, to time the whole commands on as well."""
    rounds: int = 3
    """How many times to time each harness per program."""
    commands: bool = True
    """Also time the whole commands."""

    def run(self) -> None:
        from codegym.problems import load_problems, locate, read_samples

        [problem_file], [plus_file] = locate("humaneval"), locate("humaneval+")
        tasks = [
            {**task, "reference": program(plus), "base_input": plus["base_input"], "atol": plus["atol"]}
            for task, plus in zip(read_lines(problem_file), read_lines(plus_file), strict=True)
        ]
        compare_per_program(tasks, self.rounds)
        if not self.commands:
            return
        correct = [(task["task_id"], task["canonical_solution"]) for task in tasks] * SAMPLES_PER_PROBLEM
        compare_commands("correct programs", distinct(correct), problem_file)
        if self.samples:
            samples = read_samples(self.samples, load_problems("humaneval"))
            written = [(sample.problem.id, sample.row["completion"]) for sample in samples]
            compare_commands("samples of a model", distinct(written), problem_file)


if __name__ == "__main__":
    import tyro

    tyro.cli(Benchmark).run()
