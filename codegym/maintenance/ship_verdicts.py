"""Judges the samples of the named tapes, compares with the published verdicts, and packages ours."""

import string
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from codegym import progress, show
from codegym.cli import run_command
from codegym.judge import Judge
from codegym.problems import Problem, load_problems
from codegym.problems.probes import EXAMPLES, probes_for
from codegym.search.prompts import program_in
from codegym.study.tables import markdown_table
from codegym.tape import Executions, Tape, adaptivellm
from codegym.tape.executions import VERDICTS
from codegym.tape.named import from_adaptivellm
from codegym.threads import threads

SETS: dict[adaptivellm.Benchmark, tuple[str, ...]] = {
    "humaneval": ("humaneval", "humaneval+"),
    "leetcode": ("leetcode",),
}
STAND_INS = string.digits + string.ascii_letters

Replies = dict[str, list[tuple[str, bool]]]
"""By problem, each reply and whether its publishers say that it passed."""


@dataclass
class ShipVerdicts:
    """Run it again after a change to the judge, the extraction, the probes or these problems."""

    benchmarks: tuple[adaptivellm.Benchmark, ...] = ("humaneval", "leetcode")
    out: Path = Path("runs/verdicts")
    """A folder for the tapes with the whole outputs. The same command again resumes."""
    workers: int | None = None
    """How many programs run at a time; by default one per core."""

    def run(self) -> None:
        for benchmark in self.benchmarks:
            replies, shipped = published(benchmark), Tape()
            path = self.out / f"{benchmark}.tape"
            with Tape(path, create=True) as working, Judge(workers=self.workers) as judge:
                executions = Executions(working, judge)
                for name in SETS[benchmark]:
                    problems = [problem for problem in load_problems(name) if problem.id in replies]
                    for key, row in all_rows(executions, problems, replies):
                        shipped.add("executions", key, row)
                    if name == benchmark:
                        show(comparison(executions, problems, replies), "")
            shipped.replace("meta", "id", benchmark)
            shipped.export(str(from_adaptivellm(benchmark).verdicts))


def published(benchmark: adaptivellm.Benchmark) -> Replies:
    replies: Replies = defaultdict(list)
    for sample in adaptivellm.samples(benchmark):
        replies[sample.problem.id].append((sample.reply or "", sample.row["passed"]))
    return replies


def programs_of(problem: Problem, replies: Replies) -> list[tuple[str, bool]]:
    """A program may take in its starter code, which can differ between editions of a problem."""
    return [(program_in(problem, reply), passed) for reply, passed in replies[problem.id]]


def all_rows(executions: Executions, problems: list[Problem], replies: Replies) -> Iterator[tuple[str, Any]]:
    def job(problem: Problem) -> list[tuple[str, Any]]:
        programs = list(dict.fromkeys(program for program, _ in programs_of(problem, replies) if program))
        return [*test_rows(executions, problem, programs), *probe_rows(executions, problem, programs)]

    with progress("Judging", len(problems)) as advance, threads(executions.judge.workers) as pool:
        for rows in pool.map(job, problems):
            advance()
            yield from rows


def test_rows(executions: Executions, problem: Problem, programs: list[str]) -> Iterator[tuple[str, Any]]:
    """On each test, equal outputs get the same character in place of their text."""
    seen: list[dict[str, str]] = [{} for _ in problem.tests]
    for program in programs:
        verdicts, outputs = executions.tests(problem, program)
        characters = (
            known.setdefault(output, STAND_INS[len(known)])
            for known, output in zip(seen, outputs, strict=False)
        )
        yield executions.tests_key(problem, program), {"verdicts": verdicts, "outputs": "".join(characters)}


def probe_rows(executions: Executions, problem: Problem, programs: list[str]) -> Iterator[tuple[str, Any]]:
    """For "public" and any share above 0. The digests stay whole, to be compared with new programs'."""
    counts = [problem.public] if problem.public else range(EXAMPLES + 1)
    for probes in filter(None, (probes_for(problem.showing(count)) for count in counts)):
        for program in programs:
            yield executions.probes_key(problem, program, probes), executions.probes(problem, program, probes)


def comparison(executions: Executions, problems: list[Problem], replies: Replies) -> str:
    kinds: dict[str, Counter[str]] = defaultdict(Counter)
    for problem in problems:
        for program, passed in programs_of(problem, replies):
            letters = executions.tests(problem, program).verdicts.replace("p", "") if program else None
            failure = "no code" if letters is None else letters and VERDICTS[letters[0]]
            theirs_only = f"theirs passed, ours: {failure}" if failure else ""
            ours_only = "" if failure else "theirs failed, ours passed"
            kinds[(theirs_only if passed else ours_only) or "the same verdict"][problem.id] += 1
    total = sum(counts.total() for counts in kinds.values())

    def line(kind: str, counts: Counter[str]) -> list[str]:
        commonest = [] if kind == "the same verdict" else counts.most_common(3)
        most_on = ", ".join(f"{id} ({count})" for id, count in commonest)
        return [kind, str(counts.total()), f"{counts.total() / total:.2%}", most_on]

    ordered = sorted(kinds.items(), key=lambda each: -each[1].total())
    return markdown_table(["verdicts", "replies", "share", "most on"], (line(*each) for each in ordered))


if __name__ == "__main__":
    sys.exit(run_command(ShipVerdicts))
