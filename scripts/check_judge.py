"""The judge's exhaustive checks, which take too long for the test suite. It fails if any of them does.

    pip install human-eval psutil
    python scripts/check_judge.py [--only leaks references agreement load]

The reference counts and the samples are those of the files under $CODEGYM_DATA. `agreement` has human-eval
run the samples unconfined, so give it only a file that you trust.
"""

import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path
from typing import Literal, get_args

import psutil
import tyro
from benchmark_judge import human_eval_command, read_lines, write_lines

from codegym.judge import Judge, Outcome, Verdict, check_problems
from codegym.problems import Problem, Sample, load_problems, locate, parse_problem, read_samples

Check = Literal["leaks", "references", "agreement", "load"]
"""Leaks come first, before the others have left free memory that would hide one."""

REFERENCE_COUNTS = {
    "humaneval": 164,
    "mbpp": 427,
    "mbpp-full": 974,
    "humaneval+": 164,
    "mbpp+": 378,
    "apps": 139,
    "codecontests": 257,
}
"""How many reference solutions pass under a plain runner with no sandbox."""
CODEGEN_SAMPLES = "codet/humaneval_codegen16b_100_samples.jsonl.gz"
MIN_AGREEMENT = 0.995
MAX_GROWTH_MB = 5


def check_references(judge: Judge) -> bool:
    reached = []
    for name, count in REFERENCE_COUNTS.items():
        solved = [problem for problem in load_problems(name) if problem.solution]
        broken = list(check_problems(solved, judge))
        print(
            f"{name}: {len(solved) - len(broken)} of {len(solved)} solutions pass; the reference is {count}"
        )
        for each in broken:
            print(f"  {each.problem.id}: {each.reason[:110]!r}")
        reached.append(len(solved) - len(broken) >= count)
    return all(reached)


def judge_all(judge: Judge, samples: list[Sample]) -> list[tuple[Outcome, ...]]:
    return list(judge.run_all((sample.problem, sample.program) for sample in samples))


def check_agreement(judge: Judge, samples: list[Sample]) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "samples.jsonl")
        write_lines(path, [sample.row for sample in samples])
        subprocess.run(human_eval_command(path, *locate("humaneval")), check=True, capture_output=True)
        theirs = read_lines(Path(f"{path}_results.jsonl"))
    differences = 0
    for sample, outcomes, their in zip(samples, judge_all(judge, samples), theirs, strict=True):
        failures = [outcome for outcome in outcomes if outcome.verdict is not Verdict.PASSED]
        if their["passed"] == bool(failures):
            differences += 1
            ours = f"{failures[0].verdict}: {failures[0].output}" if failures else "passed"
            print(f"  {sample.problem.id}: ours {ours!r}, human-eval {their['result']!r}")
            print(f"    {sample.row['completion']!r}")
    agreement = 1 - differences / len(samples)
    passed = sum(their["passed"] for their in theirs)
    print(
        f"{len(samples):,} samples, {passed:,} pass human-eval; {differences} differ; {agreement:.2%} agree"
    )
    return agreement >= MIN_AGREEMENT


def check_load(judge: Judge, samples: list[Sample]) -> bool:
    before = judge_all(judge, samples)
    with ExitStack() as stack:
        for _ in range(judge.workers):
            spin = [sys.executable, "-S", "-c", "while True: pass"]
            stack.callback(stack.enter_context(subprocess.Popen(spin, start_new_session=True)).kill)
        loaded = judge_all(judge, samples)
    changed = 0
    for sample, old, new in zip(samples, before, loaded, strict=True):
        for number, (was, now) in enumerate(zip(old, new, strict=True), 1):
            if was.verdict != now.verdict:
                changed += 1
                print(f"  {sample.problem.id}, test {number}: {was} became {now}")
    passed = sum(all(outcome.verdict is Verdict.PASSED for outcome in outcomes) for outcomes in loaded)
    print(f"{len(samples):,} samples, {passed:,} pass under load")
    print(f"{changed} of {sum(map(len, before)):,} verdicts change")
    return not changed


def varied_programs(start: int, stop: int) -> Iterator[tuple[Problem, str]]:
    """Every way that a run can go, with no program twice."""
    function = parse_problem({"tests": ["assert f(1) == 1"], "time_limit": 0.05})
    rare = [
        (function, "1 / 0"),
        (function, "import os\nos._exit(0)"),
        (function, "def f(n): return open('file', 'w')"),
        (parse_problem({"tests": ["assert f(1) > 0"]}), "f = abs"),
        (parse_problem({"inputs": ["1"], "outputs": ["1"]}), "print(input())"),
    ]
    for number in range(start, stop):
        problem, program = rare[number % 20] if number % 20 < len(rare) else (function, "f = abs")
        hangs = number % 1000 == 999
        yield problem, f"{'def f(n): any(iter(int, 1))' if hangs else program}  # {number}"


def footprint() -> Counter[str]:
    """Of this process and all below it."""
    processes = [own := psutil.Process(), *own.children(recursive=True)]
    return Counter(
        processes=len(processes),
        descriptors=sum(each.num_fds() for each in processes),
        kB=sum(each.memory_info().rss for each in processes) // 1024,
    )


def check_leaks(programs: int) -> bool:
    footprints = []
    step = programs // 5
    with Judge() as judge:
        for start in range(0, 5 * step, step):
            jobs = varied_programs(start, start + step)
            verdicts = Counter(outcomes[0].verdict.value for outcomes in judge.run_all(jobs))
            footprints.append(footprint())
            print(f"after {start + step:,} programs: {dict(footprints[-1])} {dict(verdicts)}")
    growth = footprints[-1] - footprints[0]
    is_flat = growth["kB"] < MAX_GROWTH_MB * 1024 and not growth["descriptors"] and not growth["processes"]
    return is_flat and footprint()["processes"] == 1


@dataclass(frozen=True)
class Checks:
    """Run the judge's exhaustive checks."""

    only: tuple[Check, ...] = get_args(Check)
    """Which checks to run."""
    samples: Path = Path(os.environ.get("CODEGYM_DATA", ""), CODEGEN_SAMPLES)
    """A model's HumanEval samples, for `agreement` and `load`."""
    per_problem: int = 20
    """How many of each problem's samples to take."""
    programs: int = 50_000
    """How many programs `leaks` runs."""

    def run(self) -> None:
        failed = [check for check in self.only if not self._passes(check)]
        sys.exit(f"Failed: {', '.join(failed)}" if failed else None)

    def _passes(self, check: Check) -> bool:
        print(f"== {check}", flush=True)
        if check == "leaks":
            return check_leaks(self.programs)
        with Judge() as judge:
            if check == "references":
                return check_references(judge)
            groups = groupby(read_samples(self.samples, load_problems("humaneval")), lambda s: s.problem.id)
            samples = [sample for _, group in groups for sample in islice(group, self.per_problem)]
            return check_agreement(judge, samples) if check == "agreement" else check_load(judge, samples)


if __name__ == "__main__":
    tyro.cli(Checks).run()
