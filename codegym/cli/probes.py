"""`codegym probes`."""

import json
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import tyro

from codegym.cli.options import ModelOptions, ProblemOptions
from codegym.cli.output import output_file
from codegym.cli.terminal import show
from codegym.errors import CodegymError
from codegym.models import PromptTooLongError, Reply
from codegym.problems import Problem
from codegym.problems.catalog import locate
from codegym.problems.probes.files import row_of
from codegym.problems.probes.written import MOST_WRITTEN, probes_in
from codegym.problems.problem import Probe
from codegym.progress import progress
from codegym.search.probing import request_for_probes
from codegym.search.prompts import Prompter
from codegym.search.settings import Settings
from codegym.search.sources import Sources
from codegym.study.concurrency import concurrency_for
from codegym.study.envs import make_env
from codegym.threads import threads

log = logging.getLogger(__name__)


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
    max_tokens: int = Settings.max_tokens
    """The most tokens in a reply."""
    prices: Path | None = None
    """JSON of dollars per million tokens: {"NAME": {"prompt": 2.5, "completion": 10}}."""

    def run(self) -> None:
        if self.model is None and self.tape is None:
            raise CodegymError("Give a --model to write the probes, or the --tape of an earlier run.")
        for flag, value in ("count", self.count), ("samples", self.samples):
            if not 1 <= value <= MOST_WRITTEN:
                raise CodegymError(f"--{flag} is {value}; it must be from 1 to {MOST_WRITTEN}.")
        arguments = {"model": self.model, "tape": self.tape, "prices": self.prices, **self.server}
        settings = {"visible": "public" if self.examples else 0, "max_tokens": self.max_tokens}
        with make_env(**self.problem_arguments(self.sandbox), **arguments, **settings) as env:
            sources, problems = env.setup.sources, list(env.setup.problems.values())
            self.caps.enforce(sources.replies.values())
            tape = sources.tape.path
            # Compared by name too, since a new tape does not exist yet.
            if tape and self.out.expanduser().resolve() == tape.resolve():
                raise CodegymError(f"--out {self.out} is the tape. Choose another name.")
            with output_file(self.out, locate(self.problem_set)) as file:
                asked = self._ask_all(sources, problems)
                rows = [
                    row_of(p, probe)
                    for p, (probes, _) in zip(problems, asked, strict=True)
                    for probe in probes
                ]
                assert file
                file.write("".join(f"{json.dumps(row)}\n" for row in rows).encode())
            covered = sum(bool(probes) for probes, _ in asked)
            show(
                f"{self.out} has {len(rows)} probes, for {covered} of {len(problems)} problems.",
                _cost(sources, [reply for _, replies in asked for reply in replies]),
            )

    def _ask_all(
        self, sources: Sources, problems: list[Problem]
    ) -> list[tuple[tuple[Probe, ...], list[Reply]]]:
        card = sources.models[0]

        def ask(problem: Problem) -> tuple[tuple[Probe, ...], list[Reply]]:
            prompter = Prompter(sources.of(problem).problem, sources.settings, card.prefills)
            request = request_for_probes(prompter, self.count)
            try:
                replies = sources.replies[card.label].draw(request, 0, range(self.samples))
            except PromptTooLongError as error:
                log.warning("Problem %s is left out: %s", problem.id, error)
                replies = []
            advance()
            return probes_in((request.prefill + reply.text for reply in replies), problem), replies

        with (
            progress("Asking for probes", len(problems)) as advance,
            threads(concurrency_for(sources.live_models, self.concurrency)) as pool,
        ):
            return list(pool.map(ask, problems))


def _cost(sources: Sources, replies: list[Reply]) -> str:
    card, paid = sources.models[0], sources.paid
    prompt = sum(reply.prompt_tokens for reply in replies)
    completion = sum(reply.completion_tokens for reply in replies)
    whole = f", ${card.price.dollars(prompt, completion):.3g}" if card.price else ""
    new = f", for ${paid.dollars:.3g}" if card.price else ""
    estimated = " (estimated)" * any(reply.estimated for reply in replies)
    return (
        f"They cost {len(replies)} replies of {card.label}: {prompt} prompt and {completion} completion "
        f"tokens{estimated}{whole}. {paid.samples} of the replies were new{new}."
    )
