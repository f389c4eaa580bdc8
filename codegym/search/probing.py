"""The request that asks a model for a problem's probes."""

from codegym.models import Request
from codegym.search.attempt import Attempt, Draft
from codegym.search.operators import Draw, Operator, Prompt
from codegym.search.prompts import CLOSING_FENCE, OPENING_FENCE, Prompter

_TASK = "Do not solve it. Write {count} varied, short and valid inputs to test solutions on, edge cases too."
_CALLS = "Reply with one code block, with a call of {name} on each line. Use literal arguments only."
_STDIN = "Put each whole input in a code block of its own. Give no outputs."


class AskForProbes(Operator):
    """It makes no program. It is an operator so that a tape keeps its replies by their place."""

    settings = ()

    def __init__(self, count: int, samples: int) -> None:
        self.name, self._count, self._samples = f"{count} probes, {samples} times", count, samples

    def prompt(self, prompter: Prompter, parent: Attempt) -> Prompt | None:
        return Prompt(_request(prompter, self._count), self._samples) if parent.is_root else None

    def draft(self, prompter: Prompter, parent: Attempt, draw: Draw) -> Draft:
        return Draft()


def _request(prompter: Prompter, count: int) -> Request:
    task, name = _TASK.format(count=count), prompter.problem.entry_point
    if name is None:
        return prompter.request(prompter.statement, task, _STDIN, prefill="```\n")
    paragraphs = prompter.statement, task, _CALLS.format(name=name)
    return prompter.request(*paragraphs, prefill=f"{OPENING_FENCE}{name}(", stop=(CLOSING_FENCE,))
