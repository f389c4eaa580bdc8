"""`codegym probes`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import tyro

from codegym import show
from codegym.cli.options import ModelOptions, ProblemOptions
from codegym.study import write_probes


@dataclass(kw_only=True)
class ProbesCommand(ModelOptions, ProblemOptions):
    """Asks a model for inputs on which to compare programs, and writes them as a file for --probes.

    The replies are recorded, so the same command resumes, and pays for nothing twice.
    Example: codegym probes --problems humaneval --model openai:NAME --out probes.jsonl
    """

    out: Annotated[Path, tyro.conf.arg(metavar="FILE")]
    """Where to write a JSON line per probe."""
    count: int = 20
    """How many inputs a request asks for."""
    samples: int = 1
    """Replies per problem."""
    examples: bool = True
    """Show the model the public tests. Turn it off for probes that are to be used at --visible 0."""
    max_tokens: int | None = None
    """The most tokens in a reply. By default 32768 for a server, or else 1024."""
    prices: Path | None = None
    """JSON of dollars per million tokens: {"NAME": {"prompt": 2.5, "completion": 10}}."""

    def run(self) -> None:
        written = write_probes(
            self.out,
            count=self.count,
            samples=self.samples,
            examples=self.examples,
            concurrency=self.concurrency,
            caps=self.caps,
            model=self.model,
            tape=self.tape,
            prices=self.prices,
            max_tokens=self.max_tokens,
            **self.choice(self.sandbox),
            **self.server,
        )
        show(
            f"{self.out} has {written.probes} probes, for {written.covered} of {written.problems} problems.",
            written.cost,
        )
