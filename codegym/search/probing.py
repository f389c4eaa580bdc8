"""The request that asks a model for a problem's probes."""

from codegym.models import Request
from codegym.search.prompts import CLOSING_FENCE, OPENING_FENCE, Prompter

_TASK = "Do not solve it. Write {count} varied, short and valid inputs to test solutions on, edge cases too."
_CALLS = "Reply with one code block, with a call of {name} on each line. Use literal arguments only."
_STDIN = "Put each whole input in a code block of its own. Give no outputs."


def request_for_probes(prompter: Prompter, count: int) -> Request:
    task, name = _TASK.format(count=count), prompter.problem.entry_point
    if name is None:
        return prompter.request(prompter.statement, task, _STDIN, prefill="```\n")
    paragraphs = prompter.statement, task, _CALLS.format(name=name)
    return prompter.request(*paragraphs, prefill=f"{OPENING_FENCE}{name}(", stop=(CLOSING_FENCE,))
