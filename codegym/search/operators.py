"""The ways of making a child from a node. To add one, subclass `Operator` and pass it in `operators`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from codegym.judge import Verdict
from codegym.models import Reply, Request
from codegym.problems import StdinTest
from codegym.search.attempt import Attempt, Draft
from codegym.search.extraction import EXTRACTORS
from codegym.search.prompts import Prompter
from codegym.search.settings import Settings


class Prompt(NamedTuple):
    request: Request
    samples: int = 1
    """How many replies one try draws."""
    after: str = ""
    """Sets apart equal requests that must not share their replies or their tries."""


@dataclass(frozen=True)
class Draw:
    """The replies to one try of a prompt, and the means to do more with them. All of it is recorded."""

    request: Request
    replies: Sequence[Reply]
    follow_up: Callable[[Request], Reply]
    call: Callable[[str, str, Sequence[tuple[str, ...]]], list[str | None]]
    """Runs a program's function in the sandbox, and gives the text that each call returns."""


class Operator(ABC):
    """Both methods must depend on their arguments alone, or a tape cannot replay them."""

    name: ClassVar[str]

    def cost(self, settings: Settings) -> int:
        """How many samples one try takes, follow-ups included."""
        return 1

    @abstractmethod
    def prompt(self, prompter: Prompter, parent: Attempt) -> Prompt | None:
        """What to ask the model, or None where the operator does not apply."""

    def draft(self, prompter: Prompter, parent: Attempt, draw: Draw) -> Draft:
        return Draft(prompter.read(draw.request, draw.replies[0]))


class Expand(Operator):
    """Samples a fresh program. Below the root, the parent is shown as an earlier attempt."""

    name = "expand"

    def prompt(self, prompter: Prompter, parent: Attempt) -> Prompt | None:
        if parent.is_root:
            return Prompt(prompter.fresh())
        if code := prompter.own_code(parent.draft.program):
            return Prompt(prompter.fresh(prompter.wording.earlier_attempt.format(code=code)))
        return None


class Append(Operator):
    """Keeps K more lines than the parent kept, and has the model write the rest. Blank lines do not count."""

    name = "append"

    def prompt(self, prompter: Prompter, parent: Attempt) -> Prompt | None:
        if parent.is_root:
            return Prompt(prompter.fresh())
        head = self._head(prompter, parent)
        return Prompt(prompter.for_program(head=head)) if head else None

    def draft(self, prompter: Prompter, parent: Attempt, draw: Draw) -> Draft:
        program = prompter.read(draw.request, draw.replies[0], self._head(prompter, parent))
        return Draft(program, kept_lines=0 if parent.is_root else self._lines_to_keep(prompter, parent))

    def _lines_to_keep(self, prompter: Prompter, parent: Attempt) -> int:
        return parent.draft.kept_lines + prompter.settings.append_lines

    def _head(self, prompter: Prompter, parent: Attempt) -> str:
        """The lines to keep, or "" if that would leave none to rewrite."""
        lines = prompter.own_code(parent.draft.program).split("\n")
        ends = [number for number, line in enumerate(lines, start=1) if line.strip()]
        keep = self._lines_to_keep(prompter, parent)
        return "\n".join(lines[: ends[keep - 1]]) if keep < len(ends) else ""


class Modify(Operator):
    """Asks for a corrected version of the whole program, with no test output."""

    name = "modify"

    def prompt(self, prompter: Prompter, parent: Attempt) -> Prompt | None:
        code = prompter.own_code(parent.draft.program)
        return Prompt(prompter.for_program(prompter.wording.modify.format(code=code))) if code else None


class Repair(Operator):
    """Asks for a corrected version, showing the first failing visible test and what the program did."""

    name = "repair"

    def prompt(self, prompter: Prompter, parent: Attempt) -> Prompt | None:
        wording = prompter.wording
        for test, outcome in zip(prompter.problem.tests, parent.outcomes, strict=False):
            if outcome.verdict is not Verdict.PASSED:
                template = wording.failed_stdin if isinstance(test, StdinTest) else wording.failed_call
                output = "a timeout" if outcome.verdict is Verdict.TIMEOUT else outcome.output.rstrip()
                failure = template.format(test=prompter.show(test), output=output or "nothing")
                code = prompter.own_code(parent.draft.program)
                return Prompt(prompter.for_program(wording.repair.format(code=code, failure=failure)))
        return None


class RefineThought(Operator):
    """Writes a plan, or rewrites the parent's, and then a program from it."""

    name = "refine_thought"

    def cost(self, settings: Settings) -> int:
        return 2

    def prompt(self, prompter: Prompter, parent: Attempt) -> Prompt | None:
        if not parent.is_root and not parent.draft.thought:
            return None
        wording = prompter.wording
        instruction = (
            wording.think if parent.is_root else wording.rethink.format(thought=parent.draft.thought)
        )
        return Prompt(
            prompter.request(
                prompter.statement,
                instruction,
                prefill=wording.thought_lead,
                stop=("```", "\n\n"),
                max_tokens=prompter.settings.max_thought_tokens,
            )
        )

    def draft(self, prompter: Prompter, parent: Attempt, draw: Draw) -> Draft:
        extractor = EXTRACTORS[prompter.settings.extraction_version]
        text = extractor.without_reasoning(draw.request.prefill + draw.replies[0].text)
        thought = text.partition("```")[0].strip()
        request = prompter.for_program(thought and prompter.wording.follow_thought.format(thought=thought))
        return Draft(prompter.read(request, draw.follow_up(request)), thought=thought)
