"""`codegym record`."""

from dataclasses import dataclass
from pathlib import Path

from codegym import show
from codegym.cli.options import ClusterOptions, ProblemOptions
from codegym.study import record


@dataclass(kw_only=True)
class RecordCommand(ClusterOptions, ProblemOptions):
    """Fills a tape completely for a shape, so that any agent runs on it with no model.

    On imported samples it needs neither model nor shape, and judges them all.
    Example: codegym record --problems mbpp --model openai:NAME --tape a.tape --shape expand=8 --budget 8
    """

    export: Path | None = None
    """Also keep an export of the tape in this .jsonl.gz file, as it grows."""
    replies_only: bool = False
    """Leave executions out of the export, since they hold the problems' answers."""

    def run(self) -> None:
        done = record(
            export=self.export,
            replies_only=self.replies_only,
            concurrency=self.concurrency,
            caps=self.caps,
            ray=self.ray,
            **self.problem_arguments(self.sandbox),
            **self.env_arguments(),
        )
        shape = f", at {done.shape}" * bool(done.shape)
        show(
            f"{done.tape} is complete for {done.complete} of {done.problems} problems{shape}. "
            f"It holds {done.replies} replies of {', '.join(done.models)}, {done.paid.samples} of them new"
            + f", for ${done.paid.dollars:.3g}" * bool(done.paid.dollars)
            + "."
        )
