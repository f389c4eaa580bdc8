"""What the vote rule gains over submitting the first best program, and what its probes cost to run."""

import os
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby, islice
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

import numpy as np

from codegym import CodegymError, show
from codegym.cli import run_command
from codegym.judge import Judge
from codegym.problems import Problem, Sample, load_problems, probes_for, read_samples
from codegym.search import ROOT, Action, State, best_visible, program_in, vote
from codegym.study import bench, import_samples, make_env, markdown_table, paired_difference
from codegym.tape import imported_samples

Part = Literal["humaneval+", "leetcode", "codet", "time"]

SAMPLES = 8
TARGETS = {"humaneval+": 0.04, "leetcode": 0.015, "codet": 0.08}
CODET_SAMPLES = "codet/humaneval_codegen16b_100_samples.jsonl.gz"
CODET_ASSERTS = "codet/humaneval_codegen16b_100_test_samples.jsonl.gz"
NEXT_STATEMENT = re.compile(r"\n(?:class|def|#|if|print)")
"""Where CodeT's own pipeline cuts a completion."""


@dataclass
class DrawAll:
    """Spends the budget on models picked at random, and submits by its rule."""

    rule: Callable[[State], int]

    submits = True

    def reset(self, rng: np.random.Generator) -> None:
        self._rng = rng

    def act(self, state: State) -> Action:
        draws = [Action(ROOT, f"expand@{model}") for model in state.models]
        if legal := [action for action in draws if state.allows(*action)]:
            return legal[self._rng.integers(len(legal))]
        return Action(self.rule(state), "submit")


@dataclass
class VoteGains:
    """Both rules choose among the same eight samples. Probes and rule were tuned on every other problem."""

    parts: tuple[Part, ...] = ("humaneval+", "leetcode", "codet", "time")
    repeats: int = 50
    """Draws of eight samples per problem."""
    humaneval_tape: str = "adaptivellm-humaneval"
    leetcode_tape: str = "adaptivellm-leetcode"
    codet_samples: int = 16
    """How many of each problem's 100 are judged and drawn from."""
    out: Path = Path("runs/vote")
    """A folder for the tape of CodeT's samples. The same command again resumes."""

    def run(self) -> None:
        lines = [line for part in self.parts if part != "time" for line in self._gains(part)]
        if lines:
            header = ["problems", "half", "first best", "vote", "any right", "gain", "target"]
            show(markdown_table(header, lines), "")
        if "time" in self.parts:
            show(markdown_table(["programs", "tests, ms", "probes, ms", "both / tests"], self._times()))

    def _gains(self, part: Part) -> Iterator[list[str]]:
        env = make_env(budget=SAMPLES, **self._arguments(part))
        agents = {"best": partial(DrawAll, best_visible), "vote": partial(DrawAll, vote)}
        solved: dict[tuple[str, str], list[bool]] = defaultdict(list)
        for row in bench(agents, env=env, repeats=self.repeats).episodes:
            solved[row["agent"], row["problem"]].append(row["score"] == 1)
            solved["any", row["problem"]].append(row["best_score"] == 1)
        ids = list(env.problem_ids)
        for half, chosen in ("tuning", ids[::2]), ("other", ids[1::2]), ("whole", ids):
            first, voted, any_right = (
                [fmean(solved[each, id]) for id in chosen] for each in (*agents, "any")
            )
            gain = paired_difference(voted, first)
            shares = (f"{fmean(each):.3f}" for each in (first, voted, any_right))
            verdict = "met" if gain.mean >= TARGETS[part] else "missed"
            yield [part, f"{half}, {len(chosen)}", *shares, f"{gain:+.3f}", f"+{TARGETS[part]}: {verdict}"]

    def _arguments(self, part: Part) -> dict[str, Any]:
        if part != "codet":
            tape = self.leetcode_tape if part == "leetcode" else self.humaneval_tape
            return {"problems": part, "tape": tape, "visible": "public"}
        path = self.out / f"codet-{self.codet_samples}.tape"
        rows = [
            {"task_id": each.problem.id, "solution": each.program}
            for each in codet_samples(self.codet_samples)
        ]
        import_samples(rows, path, "humaneval", model="codegen-16b")
        return {"problems": "humaneval", "tape": path, "visible": 0, "probes": data_file(CODET_ASSERTS)}

    def _times(self) -> Iterator[list[str]]:
        problems = load_problems("humaneval")
        probes = {each.id: probes_for(each.showing(each.public)) for each in problems}
        by_id = {each.id: each for each in problems}
        replies = [
            (by_id[row["task_id"]], program_in(by_id[row["task_id"]], row["reply"]))
            for row in islice(imported_samples("adaptivellm-humaneval", problems), 0, None, 11)
        ]
        for name, programs in (
            ("reference solutions", [(each, each.solution or "") for each in problems] * 3),
            ("adaptivellm-humaneval, every 11th", replies),
            ("CodeGen-16B, 3 a problem", [(each.problem, each.program) for each in codet_samples(3)]),
        ):
            tests = cpu_seconds(Judge.run, programs)
            probed = cpu_seconds(lambda judge, p, program: judge.outputs(p, program, probes[p.id]), programs)
            yield [name, f"{1000 * tests:.1f}", f"{1000 * probed:.1f}", f"{1 + probed / tests:.2f}"]


def data_file(name: str) -> Path:
    if not (path := Path(os.environ.get("CODEGYM_DATA", "")) / name).is_file():
        raise CodegymError(f"There is no {name} under $CODEGYM_DATA. It comes from microsoft/CodeT.")
    return path


def codet_samples(count: int) -> Iterator[Sample]:
    samples = read_samples(data_file(CODET_SAMPLES), load_problems("humaneval"))
    for _, pool in groupby(samples, lambda sample: sample.problem.id):
        for sample in islice(pool, count):
            written = sample.row["completion"].replace("\r\n", "\n")
            yield replace(
                sample, program=sample.program.removesuffix(written) + NEXT_STATEMENT.split(written)[0]
            )


def cpu_seconds(job: Callable[[Judge, Problem, str], object], programs: list[tuple[Problem, str]]) -> float:
    """Per program, in this process and the judge's, less the time that a judge takes to start."""

    def total(some: list[tuple[Problem, str]]) -> float:
        before = sum(os.times()[:4])
        with Judge(workers=1) as judge:
            for problem, program in some:
                job(judge, problem, program)
        return sum(os.times()[:4]) - before

    return (total(programs) - total(programs[:1])) / (len(programs) - 1)


if __name__ == "__main__":
    sys.exit(run_command(VoteGains))
