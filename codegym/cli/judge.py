"""`codegym judge`: scores a file of samples."""

from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import tyro

from codegym import CodegymError, show
from codegym.judge import judge_samples


@dataclass(frozen=True)
class JudgeCommand:
    """Judge a file of programs in the sandbox, and print pass@k."""

    samples: tyro.conf.Positional[Path]
    """Rows of task_id with completion (continues the prompt) or solution (a whole program), or an output
    file of LiveCodeBench."""
    problems: str | None = None
    """A named set, such as humaneval, or a problem file or folder. With none, the file's own grades count."""
    split: str | None = None
    """Only this split of the problems, such as test."""
    out: Path | None = None
    """Where to write the rows back, in order, with passed, score and a verdict per test."""
    k: tuple[int, ...] = (1, 10, 100)
    """The k of pass@k. One that exceeds any problem's number of samples is left out."""
    skip_broken: bool = False
    """Leave out the samples of problems that `codegym problems check` would list."""
    workers: int | None = None
    """How many programs run at a time. By default, one per core."""
    sandbox: bool = True
    """Confine the programs. Without it they have time and memory limits alone."""

    def run(self) -> None:
        if any(k < 1 for k in self.k):
            raise CodegymError(f"--k must be 1 or more, not {min(self.k)}.")
        judged = judge_samples(
            self.samples,
            self.problems,
            self.split,
            out=self.out,
            skip_broken=self.skip_broken,
            workers=self.workers,
            sandbox=self.sandbox,
        )
        passed, scores = sum(row["passed"] for row in judged.rows), judged.scores.values()
        show(
            f"{passed:,} of {len(judged.rows):,} samples passed, "
            f"on {len(scores):,} of {judged.problems:,} problems"
        )
        if self.problems is None:
            show("These are the file's own grades. Give --problems to run the programs.")
        fewest = min(map(len, scores))
        for k in sorted(k for k in set(self.k) if k <= fewest):
            show(f"{f'pass@{k}':<11}{judged.pass_at(k):.4f}")
        show(f"{'mean score':<11}{fmean(map(fmean, scores)):.4f}")
        if self.k != JudgeCommand.k and (too_large := [k for k in self.k if k > fewest]):
            show(f"No pass@{min(too_large)} or above: one problem has only {fewest} samples.", stderr=True)
