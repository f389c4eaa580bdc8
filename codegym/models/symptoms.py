"""Warns, once each, of replies that are paid for and can find nothing."""

import logging
from dataclasses import dataclass, field

from codegym.models.protocol import Reply, Request

log = logging.getLogger(__name__)

IDENTICAL_IN_A_ROW = 6
REMEMBERED_REQUESTS = 1024
MORE_ROOM = """Raise --max-tokens, or ask for less reasoning with --fields '{"reasoning_effort": "low"}'."""


def is_all_reasoning(reply: Reply) -> bool:
    text = reply.text.lstrip()
    return reply.cut_off and (not text or (text.startswith("<think>") and "</think>" not in text))


def is_unfinished(reply: Reply) -> bool:
    """It ran into the token cap before the end of any block of code."""
    return is_all_reasoning(reply) or (
        reply.cut_off and reply.text.rpartition("</think>")[2].count("```") < 2
    )


@dataclass
class Symptoms:
    is_quiet: bool = False
    _last_texts: dict[int, str] = field(default_factory=dict)
    _identical: int = 0
    _said: dict[str, object] = field(default_factory=dict)

    def watch(self, model: str, request: Request, replies: list[Reply], temperature: float | None) -> None:
        if any(map(is_all_reasoning, replies)):
            self.say(f"A reply of {model} is empty, because its reasoning used all the tokens. {MORE_ROOM}")
        if any(reply.filtered for reply in replies):
            self.say(f"The server has filtered a reply of {model}. Each such reply counts as a failure.")
        if temperature == 0:
            return
        if len(self._last_texts) > REMEMBERED_REQUESTS:
            self._last_texts = {}
        for text in (reply.text for reply in replies if not (is_all_reasoning(reply) or reply.filtered)):
            if (last := self._last_texts.get(hash(request))) is not None:
                self._identical = self._identical + 1 if last == text else 0
            self._last_texts[hash(request)] = text
        if self._identical >= IDENTICAL_IN_A_ROW:
            self.say(
                f"{model} gives identical samples, so more of them may find nothing new. "
                "See that its server samples, and has no fixed seed."
            )

    def say(self, message: str) -> None:
        ours = object()
        if self._said.setdefault(message, ours) is ours and not self.is_quiet:  # the first of many threads
            log.warning("%s", message)
