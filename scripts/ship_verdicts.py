"""Judges the samples of the named tapes, compares with the published verdicts, and packages ours."""

import string
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from codegym.cli.running import run_command
from codegym.cli.terminal import show
from codegym.env import CodeGymV1Env
from codegym.problems import Problem
from codegym.problems.probes import probes_for
from codegym.search.prompts import program_in
from codegym.search.walk import walk
from codegym.study import record
from codegym.study.tables import markdown_table
from codegym.tape import Tape, adaptivellm
from codegym.tape.executions import VERDICTS
from codegym.tape.merging import merge
from codegym.tape.named import Downloaded

SETS: dict[adaptivellm.Benchmark, tuple[str, ...]] = {
    "humaneval": ("humaneval", "humaneval+"),
    "leetcode": ("leetcode",),
}
STAND_INS = string.digits + string.ascii_letters


@dataclass
class ShipVerdicts:
    """Run it again after a change to the judge, the extraction, the probes or these problems."""

    benchmarks: tuple[adaptivellm.Benchmark, ...] = ("humaneval", "leetcode")
    out: Path = Path("runs/verdicts")
    """A folder for the tapes with the whole outputs. The same command again resumes."""

    def run(self) -> None:
        for benchmark in self.benchmarks:
            named, path, shipped = Downloaded(benchmark), self.out / f"{benchmark}.tape", Tape()
            with named.open() as samples, Tape(path, create=True) as working:
                merge(working, samples)
            for problems in SETS[benchmark]:
                with CodeGymV1Env(problems, tape=path, visible="public") as env:
                    record(env=env)
                    for problem in env.setup.problems.values():
                        add_without_text(env, problem, shipped)
                    if problems == benchmark:
                        show(agreement(env, benchmark), "")
            shipped.export(named.verdicts)


def add_without_text(env: CodeGymV1Env, problem: Problem, shipped: Tape) -> None:
    """On each test, equal outputs get the same character."""
    source, executions = env.setup.sources.of(problem), env.setup.sources.executions
    attempts = {child.attempt.draft.program: child.attempt for _, child in walk(source)}
    probes = probes_for(source.problem)
    seen: list[dict[str, str]] = [{} for _ in problem.tests]
    for program in filter(None, attempts):
        verdicts, outputs = executions.tests(problem, program)
        characters = (
            known.setdefault(output, STAND_INS[len(known)])
            for known, output in zip(seen, outputs, strict=False)
        )
        row = {"verdicts": verdicts, "outputs": "".join(characters)}
        shipped.add("executions", executions.tests_key(problem, program), row)
        if probes:
            shipped.add(
                "executions", executions.probes_key(problem, program, probes), attempts[program].probed
            )


def agreement(env: CodeGymV1Env, benchmark: adaptivellm.Benchmark) -> str:
    kinds: Counter[str] = Counter()
    examples: dict[str, Counter[str]] = {}
    for sample in adaptivellm.samples(benchmark):
        problem = env.setup.problem(sample.problem.id)
        program = program_in(problem, sample.reply or "", env.setup.settings.extraction_version)
        verdicts = env.setup.sources.executions.tests(problem, program).verdicts if program else None
        failure = "no code" if verdicts is None else next((VERDICTS[v] for v in verdicts if v != "p"), "")
        kind = "the same verdict"
        if sample.row["passed"] != (not failure):
            kind = f"theirs passed, ours: {failure}" if failure else "theirs failed, ours passed"
            examples.setdefault(kind, Counter())[problem.id] += 1
        kinds[kind] += 1

    def line(kind: str, count: int) -> list[str]:
        commonest = examples.get(kind, Counter()).most_common(3)
        return [
            kind,
            str(count),
            f"{count / kinds.total():.2%}",
            ", ".join(f"{id} ({n})" for id, n in commonest),
        ]

    return markdown_table(
        [benchmark, "replies", "share", "most on"], (line(*each) for each in kinds.most_common())
    )


if __name__ == "__main__":
    sys.exit(run_command(ShipVerdicts))
