"""What a run folder keeps of a node: its prompts, replies, program and verdicts."""

import hashlib
from typing import Any

from codegym.search import Attempt
from codegym.search.bloat.prompting import SHOWN_EXAMPLES


def details_of(attempt: Attempt) -> dict[str, Any]:
    bloated = attempt.draft.bloated
    return {
        "exchanges": [
            {
                "prompt": request.messages[-1].content if request.messages else "",
                "reply": request.prefill + reply.text,
            }
            for request, reply in attempt.exchanges
        ],
        "program": attempt.draft.program,
        "bloated": bloated.listing(SHOWN_EXAMPLES) if bloated else "",
        "outcomes": [(outcome.verdict.value, outcome.output) for outcome in attempt.outcomes],
    }


def details_id(attempt: Attempt) -> str:
    """Equal for equal details. It is made for every node of a run, so it does not spell them out."""
    texts = [attempt.draft.program, repr(attempt.draft.bloated)]
    for request, reply in attempt.exchanges:
        texts += *(message.content for message in request.messages[-1:]), request.prefill, reply.text
    texts += [outcome.verdict + outcome.output for outcome in attempt.outcomes]
    return hashlib.sha256("\0".join(texts).encode(errors="surrogatepass")).hexdigest()[:32]
