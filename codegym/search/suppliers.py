"""The two kinds of source of a draft: a model that is prompted, and samples that were imported."""

from dataclasses import dataclass
from typing import NamedTuple

from codegym.models import Reply, Request
from codegym.problems import Problem
from codegym.search.attempt import Attempt, Draft, Exchange
from codegym.search.operators import Draw, Operator, Prompt
from codegym.search.prompts import Prompter, program_in
from codegym.tape import Executions, Replies, TapeMissError, digest
from codegym.tape.imports import imported_sample

NO_REQUEST = Request(())


class Drafted(NamedTuple):
    draft: Draft
    exchanges: tuple[Exchange, ...]


@dataclass(frozen=True)
class Prompted:
    prompter: Prompter
    replies: Replies
    executions: Executions

    def pool(self, prompt: Prompt) -> str:
        return self.replies.key(prompt.request, prompt.after)

    def draw(self, prompt: Prompt, stream: int, tries: range) -> tuple[Exchange, ...]:
        request, samples, after = prompt
        indices = range(tries.start * samples, tries.stop * samples)
        return tuple(Exchange(request, reply) for reply in self.replies.draw(request, stream, indices, after))

    def draft(self, parent: Attempt, operator: Operator, prompt: Prompt, stream: int, index: int) -> Drafted:
        exchanges = list(self.draw(prompt, stream, range(index, index + 1)))

        def follow_up(request: Request) -> Reply:
            # Tied to this very try, so that two equal thoughts get a program each.
            after = f"{self.pool(prompt)}/{index}/{len(exchanges)}"
            exchanges.extend(self.draw(Prompt(request, after=after), stream, range(1)))
            return exchanges[-1].reply

        draw = Draw(prompt.request, [reply for _, reply in exchanges], follow_up, self.executions.call)
        return Drafted(operator.draft(self.prompter, parent, draw), tuple(exchanges))


@dataclass(frozen=True)
class Imported:
    problem: Problem
    replies: Replies
    extraction_version: int

    @property
    def pool(self) -> str:
        return digest("imported", self.replies.card.label, self.problem.id)

    def draft(self, index: int) -> Drafted:
        tape, card = self.replies.tape, self.replies.card
        if not (sample := imported_sample(tape, card, self.problem, index)):
            raise TapeMissError(f"The tape {tape} lacks sample {index + 1} of {card.label}. Import it again.")
        text = sample.reply.text
        program = text if sample.is_program else program_in(self.problem, text, self.extraction_version)
        return Drafted(Draft(program if program.strip() else ""), (Exchange(NO_REQUEST, sample.reply),))
