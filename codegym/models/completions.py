"""Reads replies and their token counts out of a server's answer."""

import math
import re
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, Self

from codegym.models.meter import Usage
from codegym.models.protocol import PromptTooLongError, Reply, Request

CAPS = ("max_tokens", "max_completion_tokens")
CHARACTERS_PER_TOKEN = 3.5
# No server cuts prompts shorter than this, and some count only the uncached part of a short one.
SMALLEST_CONTEXT = 500
LARGEST_COUNT = 10**9

Json = dict[str, Any]


class Choice(NamedTuple):
    content: str | None
    reasoning: str
    finish_reason: str

    @property
    def written(self) -> str:
        return self.reasoning + (self.content or "")

    @property
    def is_interrupted(self) -> bool:
        """By the server, so that what there is of it says nothing of the model."""
        return bool(re.search("error|abort|cancel|insufficient_system_resource", self.finish_reason))

    @property
    def is_filtered(self) -> bool:
        return self.finish_reason.startswith("content_filter")  # Gemini adds the cause

    @property
    def is_reply(self) -> bool:
        """A model that spent all its tokens on reasoning has replied, with no code."""
        has_ended = self.content is not None or self.finish_reason == "length"
        return self.is_filtered or (has_ended and not self.is_interrupted)


NOTHING = Choice("", "", "stop")


class Answer(NamedTuple):
    """To one request, whether it came whole or was put together from a stream."""

    choices: Sequence[Choice]
    usage: Usage
    """A count that is missing or absurd is 0."""
    error: Any = None
    """What a successful answer may hold in place of replies."""
    has_reasoning: bool = False
    """Shown apart, written into the text, or only counted."""
    counts_one_choice: bool = False
    """llama.cpp, which its `timings` give away, reports the usage of the first choice alone."""
    is_streamed: bool = False

    @classmethod
    def read(cls, whole: Json, is_streamed: bool = False) -> Self:
        listed, counts = listed_in(whole), part_of(whole, "usage")
        choices, usage = list(map(_choice, listed)), _usage(counts)
        errors = [part.get("error") for part in (whole, *listed)]
        error = next(filter(None, errors), whole if whole.get("object") == "error" else None)
        has_reasoning = (
            _count(part_of(counts, "completion_tokens_details"), "reasoning") > 0
            or 0 < _count(counts, "completion") < usage.completion_tokens
            or any(each.reasoning.strip() or re.search("</?think>", each.content or "") for each in choices)
        )
        return cls(
            choices,
            usage,
            None if any(choice.is_reply for choice in choices) else error,
            has_reasoning,
            len(choices) > 1 and part_of(whole, "timings").get("predicted_n") == usage.completion_tokens,
            is_streamed,
        )

    def billed(self, body: Json) -> Usage | None:
        """With estimates for what the server left out. An answer with no choice and no usage is free."""
        if not self.choices and not any(self.usage):
            return None
        written = [_estimate(choice.written) for choice in self.choices]
        uncounted = sum(written[1:]) if self.counts_one_choice else 0
        return self.usage._replace(
            prompt_tokens=self.usage.prompt_tokens or _estimate("\n".join(prompt_in(body))),
            completion_tokens=self.usage.completion_tokens + uncounted or sum(written),
        )

    def replies(self, request: Request) -> list[Reply]:
        prompt = "\n".join([*(message.content for message in request.messages), request.prefill])
        prompt_tokens, completion_tokens, cached_tokens, dollars = self.usage
        words = len(prompt.split())
        # Ollama drops whole messages and keeps the last. If that is a prefill, hardly anything is read.
        if 0 < prompt_tokens < words and (words if request.prefill else prompt_tokens) >= SMALLEST_CONTEXT:
            raise PromptTooLongError(
                f"The server read only {prompt_tokens} tokens of a prompt of {words} words. "
                "Give the model a longer context."
            )
        estimates = [
            _estimate(each.reasoning + (each.content or "").removeprefix(request.prefill))
            for each in self.choices
        ]
        shares = _split(completion_tokens, estimates) if completion_tokens else estimates
        return [
            Reply(
                _text(choice.content or "", request),
                prompt_tokens or _estimate(prompt),
                share,
                cut_off=choice.finish_reason == "length",
                estimated=not (prompt_tokens and completion_tokens),
                reasoned=self.has_reasoning,
                filtered=choice.is_filtered,
                cached_tokens=cached_tokens,
                dollars=dollars and dollars / len(self.choices),
            )
            for choice, share in zip(self.choices, shares, strict=True)
            # A stream opens with "", so that is a reply only if a token was counted, or one was begun.
            if choice.is_reply and (choice != NOTHING or completion_tokens or request.prefill)
        ]


def prompt_in(body: Json) -> list[str]:
    return [message["content"] for message in body["messages"]]


def texts_in(message: Json) -> dict[str, str]:
    """The `content` and `reasoning` of a message, or of a piece of one, where it has them."""
    content = message.get("refusal") or message.get("content")
    reasoning = message.get("reasoning") or message.get("reasoning_content")
    if isinstance(content, list):
        content = "".join(
            _string(p, "text") for p in content if isinstance(p, dict) and p.get("type") == "text"
        )
    texts = {"content": content} if isinstance(content, str) else {}
    if isinstance(reasoning, str):
        texts["reasoning"] = reasoning
    return texts


def _choice(choice: Json) -> Choice:
    texts = texts_in(part_of(choice, "message"))
    content, reasoning = texts.get("content"), texts.get("reasoning", "")
    finish_reason = "error" if choice.get("error") else _string(choice, "finish_reason")
    if finish_reason == "length" and content and reasoning.strip().startswith(content.strip()):
        content = ""  # some servers repeat reasoning that was cut off as the content
    return Choice(content, reasoning, finish_reason)


def _usage(counts: Json) -> Usage:
    prompt, completion, total = (_count(counts, name) for name in ("prompt", "completion", "total"))
    cached = _count(part_of(counts, "prompt_tokens_details"), "cached") or _count(counts, "prompt_cache_hit")
    dollars = _number(counts, "cost")
    if dollars is not None and counts.get("is_byok"):  # OpenRouter's `cost` is then its own fee alone
        dollars += _number(part_of(counts, "cost_details"), "upstream_inference_cost") or 0
    # Some servers count reasoning in the total alone.
    return Usage(prompt, max(completion, total - prompt if prompt else 0), min(cached, prompt), dollars)


def listed_in(answer: Json) -> list[Json]:
    listed = answer.get("choices")
    return [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []


def part_of(whole: Json, name: str) -> Json:
    return part if isinstance(part := whole.get(name), dict) else {}


def _string(whole: Json, name: str) -> str:
    return text if isinstance(text := whole.get(name), str) else ""


def _number(usage: Json, name: str) -> float | None:
    number = usage.get(name)
    return number if isinstance(number, int | float) and 0 <= number < LARGEST_COUNT else None


def _count(usage: Json, name: str) -> int:
    return int(_number(usage, f"{name}_tokens") or 0)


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
