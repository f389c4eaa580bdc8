"""Reads replies and their token counts out of a server's answer."""

import math
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from codegym.models.protocol import PromptTooLongError, Reply, Request

CHARACTERS_PER_TOKEN = 3.5
# No server cuts prompts shorter than this, and some count only the uncached part of a short one.
SMALLEST_CONTEXT = 500


class Choice(NamedTuple):
    content: str | None
    reasoning: str
    finish_reason: str

    @property
    def is_reply(self) -> bool:
        """A model that spent all its tokens on reasoning has replied, with no code."""
        if self.finish_reason in ("error", "abort"):
            return False
        return self.content is not None or self.finish_reason in ("length", "content_filter")


def choices_in(answer: dict[str, Any]) -> list[Choice]:
    listed = answer.get("choices")
    return [_choice(each) for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []


def usage_in(answer: dict[str, Any]) -> tuple[int, int]:
    """Prompt and completion tokens, or 0 for a count that is missing."""
    usage = answer.get("usage")
    prompt, completion, total = (
        count if isinstance(usage, dict) and isinstance(count := usage.get(f"{part}_tokens"), int) else 0
        for part in ("prompt", "completion", "total")
    )
    # Some servers count reasoning in the total alone.
    return max(prompt, 0), max(completion, total - prompt if prompt else 0, 0)


def replies_in(answer: dict[str, Any], request: Request) -> list[Reply]:
    choices = choices_in(answer)
    prompt = "\n".join([*(message.content for message in request.messages), request.prefill])
    prompt_tokens, completion_tokens = usage_in(answer)
    if SMALLEST_CONTEXT <= prompt_tokens < len(prompt.split()):
        raise PromptTooLongError(
            f"The server read only {prompt_tokens} tokens of a prompt of {len(prompt.split())} words. "
            "Give the model a longer context."
        )
    estimates = [_estimate(choice.reasoning + (choice.content or "")) for choice in choices]
    shares = _split(completion_tokens, estimates) if completion_tokens else estimates
    return [
        Reply(
            _text(choice.content or "", request),
            prompt_tokens or _estimate(prompt),
            share,
            cut_off=choice.finish_reason == "length",
            estimated=not (prompt_tokens and completion_tokens),
        )
        for choice, share in zip(choices, shares, strict=True)
        if choice.is_reply
    ]


def _choice(choice: dict[str, Any]) -> Choice:
    message = choice["message"] if isinstance(choice.get("message"), dict) else {}
    content = message.get("refusal") or message.get("content")
    if isinstance(content, list):
        content = "".join(
            str(p.get("text")) for p in content if isinstance(p, dict) and p.get("type") == "text"
        )
    reasoning = message.get("reasoning") or message.get("reasoning_content") or ""
    return Choice(
        content if isinstance(content, str) else None, str(reasoning), str(choice.get("finish_reason"))
    )


def _text(content: str, request: Request) -> str:
    """The same whether or not the server echoes the prefill and heeds the stop strings."""
    text = content.removeprefix(request.prefill)
    if "</think>" in text or "```python" in text:
        return text  # the model began anew, and the stop strings were not meant for that
    for stop in request.stop:
        text = text.partition(stop)[0]
    return text


def _estimate(text: str) -> int:
    return max(1, math.ceil(len(text) / CHARACTERS_PER_TOKEN))


def _split(total: int, weights: list[int]) -> list[int]:
    """Servers count all choices together. These shares add up to that count."""
    ends = [round(total * reached / sum(weights)) for reached in accumulate(weights)]
    return [end - start for start, end in pairwise([0, *ends])]
