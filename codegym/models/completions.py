"""Reads replies and their token counts out of a server's answer."""

import math
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from codegym.models.protocol import PromptTooLongError, Reply, Request

CHARACTERS_PER_TOKEN = 3.5
# No server cuts prompts shorter than this, and some count only the uncached part of a short one.
SMALLEST_CONTEXT = 500
LARGEST_COUNT = 10**9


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
    return [_choice(each) for each in _listed(answer)]


def error_in(answer: dict[str, Any]) -> Any:
    """The error that a successful answer holds in place of replies, if any."""
    if any(choice.is_reply for choice in choices_in(answer)):
        return None
    errors = [part.get("error") for part in (answer, *_listed(answer))]
    return next(filter(None, errors), answer if answer.get("object") == "error" else None)


def usage_in(answer: dict[str, Any]) -> tuple[int, int]:
    """Prompt and completion tokens, or 0 for a count that is missing or absurd."""
    usage = _part(answer, "usage")
    prompt, completion, total = (_count(usage, name) for name in ("prompt", "completion", "total"))
    # Some servers count reasoning in the total alone.
    return prompt, max(completion, total - prompt if prompt else 0)


def counts_one_choice(answer: dict[str, Any]) -> bool:
    """llama.cpp, which its `timings` give away, reports the usage of the first choice alone."""
    return len(_listed(answer)) > 1 and _part(answer, "timings").get("predicted_n") == usage_in(answer)[1]


def replies_in(answer: dict[str, Any], request: Request) -> list[Reply]:
    choices = choices_in(answer)
    prompt = "\n".join([*(message.content for message in request.messages), request.prefill])
    prompt_tokens, completion_tokens = usage_in(answer)
    words = len(prompt.split())
    # Ollama drops whole messages and keeps the last. If that is a prefill, hardly anything is read.
    if 0 < prompt_tokens < words and (words if request.prefill else prompt_tokens) >= SMALLEST_CONTEXT:
        raise PromptTooLongError(
            f"The server read only {prompt_tokens} tokens of a prompt of {words} words. "
            "Give the model a longer context."
        )
    written = (choice.reasoning + (choice.content or "").removeprefix(request.prefill) for choice in choices)
    estimates = list(map(_estimate, written))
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
    message = _part(choice, "message")
    content = message.get("refusal") or message.get("content")
    if isinstance(content, list):
        content = "".join(
            _string(p, "text") for p in content if isinstance(p, dict) and p.get("type") == "text"
        )
    content = content if isinstance(content, str) else None
    reasoning = _string(message, "reasoning") or _string(message, "reasoning_content")
    finish_reason = "error" if choice.get("error") else _string(choice, "finish_reason")
    if finish_reason == "length" and content and reasoning.strip().startswith(content.strip()):
        content = ""  # some servers repeat reasoning that was cut off as the content
    return Choice(content, reasoning, finish_reason)


def _listed(answer: dict[str, Any]) -> list[dict[str, Any]]:
    listed = answer.get("choices")
    return [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []


def _part(whole: dict[str, Any], name: str) -> dict[str, Any]:
    return part if isinstance(part := whole.get(name), dict) else {}


def _string(whole: dict[str, Any], name: str) -> str:
    return text if isinstance(text := whole.get(name), str) else ""


def _count(usage: dict[str, Any], name: str) -> int:
    count = usage.get(f"{name}_tokens")
    return int(count) if isinstance(count, int | float) and 0 < count < LARGEST_COUNT else 0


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
