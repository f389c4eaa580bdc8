"""The ways of making a child from a node. To add one, subclass `Operator` and pass it in `operators`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from codegym.judge import Verdict
from codegym.models import Reply, Request
from codegym.problems import StdinTest, SuiteTest
from codegym.search.attempt import Attempt, Draft, Exchange
from codegym.search.extraction import without_reasoning
from codegym.search.prompts import Prompter
from codegym.search.settings import Settings


class Prompt(NamedTuple):
    request: Request
    samples: int = 1
    """How many replies one try draws."""
    after: str = ""
    """Sets apart equal requests that must not share their replies or their tries."""
    shown: int | None = None
    """How many leading tests it could show. None is all the visible ones."""


@dataclass
class Draw:
    """The replies to one try of a prompt, and the means to do more with them. All of it is recorded."""

    exchanges: list[Exchange]
    """With what was really sent, which in a replay may be in another wording. Follow-ups are added."""
    ask: Callable[[Request, int], Exchange]
    """Gives the exchange of this number, for a request that follows."""
    call: Callable[[str, str, Sequence[tuple[str, ...]]], list[str | None]]
    """Runs a program's function in the sandbox, and gives the text that each call returns."""

    def __post_init__(self) -> None:
        self.request, self.replies = self.exchanges[0].request, [reply for _, reply in self.exchanges]

    def follow_up(self, request: Request) -> Reply:
        self.exchanges.append(self.ask(request, len(self.exchanges)))
        return self.exchanges[-1].reply


class Operator(ABC):
    """Both methods must depend on their arguments alone, or a tape cannot replay them."""

    name: str
    settings: ClassVar[tuple[str, ...]] = tuple(Settings().prompting)
    """The settings that it reads, besides those of sampling. A replay takes no notice of the others."""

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

    name, settings = "expand", ("style",)

    def prompt(self, prompter: Prompter, parent: Attempt) -> Prompt | None:
        if parent.is_root:
            return _plain(prompter, prompter.fresh())
        if code := prompter.own_code(parent.draft.program):
            return _plain(prompter, prompter.fresh(prompter.wording.earlier_attempt.format(code=code)))
        return None


class Append(Operator):
    """Keeps K more lines than the parent kept, and has the model write the rest. Blank lines do not count."""

    name, settings = "append", ("append_lines",)

    def prompt(self, prompter: Prompter, parent: Attempt) -> Prompt | None:
        if parent.is_root:
            return _plain(prompter, prompter.fresh())
        head = self._head(prompter, parent)
        return _plain(prompter, prompter.for_program(head=head)) if head else None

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

    name, settings = "modify", ()

    def prompt(self, prompter: Prompter, parent: Attempt) -> Prompt | None:
        code = prompter.own_code(parent.draft.program)
        return (
            _plain(prompter, prompter.for_program(prompter.wording.modify.format(code=code)))
            if code
            else None
        )


class Repair(Operator):
    """Asks for a corrected version, showing the first failing visible test and what the program did."""

    name, settings = "repair", ()

    def prompt(self, prompter: Prompter, parent: Attempt) -> Prompt | None:
        wording = prompter.wording
        for number, (test, outcome) in enumerate(
            zip(prompter.problem.tests, parent.outcomes, strict=False), 1
        ):
            if outcome.verdict is not Verdict.PASSED:
                templates = {StdinTest: wording.failed_stdin, SuiteTest: wording.failed_item}
                template = templates.get(type(test), wording.failed_call)
                output = "a timeout" if outcome.verdict is Verdict.TIMEOUT else outcome.output.rstrip()
                failure = template.format(test=prompter.show(test), output=output or "nothing")
                code = prompter.own_code(parent.draft.program)
                request = prompter.for_program(wording.repair.format(code=code, failure=failure))
                return Prompt(request, shown=max(number, prompter.example_count))
        return None


class RefineThought(Operator):
    """Writes a plan, or rewrites the parent's, and then a program from it."""

    name, settings = "refine_thought", ("max_thought_tokens",)

    def cost(self, settings: Settings) -> int:
        return 2

    def prompt(self, prompter: Prompter, parent: Attempt) -> Prompt | None:
        if not parent.is_root and not parent.draft.thought:
            return None
        wording = prompter.wording
        instruction = (
            wording.think if parent.is_root else wording.rethink.format(thought=parent.draft.thought)
        )
        return _plain(
            prompter,
            prompter.request(
                prompter.statement,
                instruction,
                prefill=wording.thought_lead,
                stop=("```", "\n\n"),
                max_tokens=prompter.settings.max_thought_tokens,
            ),
        )

    def draft(self, prompter: Prompter, parent: Attempt, draw: Draw) -> Draft:
        text = without_reasoning(draw.request.prefill + draw.replies[0].text)
        thought = text.partition("```")[0].strip()
        request = prompter.for_program(thought and prompter.wording.follow_thought.format(thought=thought))
        draw.follow_up(request)
        return Draft(prompter.read(*draw.exchanges[-1]), thought=thought)


@dataclass
class Imported(Operator):
    """One that somebody else's tree names. It has no prompt, so it only replays."""

    name: str

    def prompt(self, prompter: Prompter, parent: Attempt) -> None:
        return None


def _plain(prompter: Prompter, request: Request) -> Prompt:
    """One that shows no test but those of the statement."""
    return Prompt(request, shown=prompter.example_count)
