"""What a run folder keeps of a node: what was sent and written, its program, and its verdicts."""

import hashlib
from typing import NotRequired, TypedDict

from codegym.models import Reply, Request
from codegym.search import Attempt
from codegym.search.bloat.prompting import SHOWN_EXAMPLES


class Exchange(TypedDict):
    earlier: NotRequired[list[tuple[str, str]]]
    """The role and the text of each message before the prompt."""
    prompt: str
    """Empty where the tape does not have it."""
    prefill: NotRequired[str]
    """Before format 3, it is the start of `reply`."""
    reply: str
    seconds: NotRequired[float | None]


class Details(TypedDict):
    exchanges: list[Exchange]
    program: str
    bloated: str
    outcomes: list[tuple[str, str]]


def details_of(attempt: Attempt) -> Details:
    bloated = attempt.draft.bloated
    return {
        "exchanges": [_exchange(*each) for each in attempt.exchanges],
        "program": attempt.draft.program,
        "bloated": bloated.listing(SHOWN_EXAMPLES) if bloated else "",
        "outcomes": [(outcome.verdict.value, outcome.output) for outcome in attempt.outcomes],
    }


def _exchange(request: Request, reply: Reply) -> Exchange:
    return {
        "earlier": [(role, content) for role, content in request.messages[:-1]],
        "prompt": request.messages[-1].content if request.messages else "",
        "prefill": request.prefill,
        "reply": reply.text,
        "seconds": reply.seconds if reply.text else None,  # all outcome-only nodes have one id
    }


def written(details: Details) -> list[str]:
    """Each reply after its prefill, which reads the same in every format."""
    return [each.get("prefill", "") + each["reply"] for each in details["exchanges"]]


def details_id(attempt: Attempt) -> str:
    """Equal for equal details. It is made for every node of a run, so it does not spell them out."""
    texts = [attempt.draft.program, repr(attempt.draft.bloated)]
    for request, reply in attempt.exchanges:
        texts += *(message.content for message in request.messages[-1:]), request.prefill, reply.text
    texts += [outcome.verdict + outcome.output for outcome in attempt.outcomes]
    return hashlib.sha256("\0".join(texts).encode(errors="surrogatepass")).hexdigest()[:32]
