"""`codegym record`."""

import time
from dataclasses import dataclass
from pathlib import Path

from codegym.cli.options import ClusterOptions, ProblemOptions
from codegym.cli.terminal import progress, show
from codegym.study.recording import record
from codegym.tape.store import check_export_path

EXPORT_EVERY_SECONDS = 120


@dataclass(kw_only=True)
class RecordCommand(ClusterOptions, ProblemOptions):
    """Fills a tape completely for a shape, so that any agent runs on it with no model.

    Example: codegym record --problems mbpp --model openai:NAME --tape a.tape --shape expand=8 --budget 8
    """

    export: Path | None = None
    """Also keep an export of the tape in this .jsonl.gz file, as it grows."""
    replies_only: bool = False
    """Leave executions out of the export, since they hold the problems' answers."""

    def run(self) -> None:
        if self.export:
            check_export_path(self.export)
        with (
            self.make_env(self.load_problems(self.sandbox)) as env,
            progress("Recording", len(env.problem_ids)) as advance,
        ):
            self.join_cluster(env)
            recorder = env.setup.recorder
            exported = time.monotonic()
            for _ in record(env.setup, self.concurrency):
                advance()
                if self.export and time.monotonic() - exported > EXPORT_EVERY_SECONDS:
                    recorder.tape.export(self.export, replies_only=self.replies_only)
                    exported = time.monotonic()
            if self.export:
                recorder.tape.export(self.export, replies_only=self.replies_only)
            complete = sum(map(env.setup.is_complete, env.setup.problems.values()))
            summary = (
                f"{recorder.tape} is complete for {complete} of {len(env.problem_ids)} problems, "
                f"at {env.setup.shape}. It holds {recorder.tape.count('replies')} replies of "
                f"{recorder.model_name}, {recorder.new_replies} of them new."
            )
        show(summary)
