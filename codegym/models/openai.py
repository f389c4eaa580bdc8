"""`openai:NAME`: OpenAI, or any server that speaks its chat protocol."""

import logging
import re
from dataclasses import dataclass, field, replace
from typing import Any

from codegym.models.completions import choices_in, replies_in, usage_in
from codegym.models.endpoint import Endpoint, RefusedError
from codegym.models.protocol import ModelError, PromptTooLongError, Reply, Request

log = logging.getLogger(__name__)

EMPTY_ANSWERS = 3
IDENTICAL_IN_A_ROW = 6
REMEMBERED_REQUESTS = 1024
MAX_STOPS = 4

# What servers refuse, by how their complaint names it, and what is done instead.
FALLBACKS = {
    "max_tokens": (
        r"max_completion_tokens|(unsupported|unknown|unrecognized).*max_tokens",
        "max_completion_tokens is sent",
    ),
    "system": (r"\bsystem\b|roles must alternate", "that message begins the user's"),
    "stop": (r"\bstop\b", "replies are cut here"),
    "top_p": (r"\btop[_ ]?p\b", "its own default top_p applies"),
    "temperature": (r"\btemperature\b", "its own default temperature applies"),
    "n": (r"\bn\b|\bchoices?\b|\bcandidates\b", "each sample is a request of its own"),
}
# vLLM and SGLang need these to continue a reply. llama.cpp and Ollama do it unasked.
CONTINUE = {"continue_final_message": True, "add_generation_prompt": False}


@dataclass
class OpenAIModel:
    """Connects at the first sample. It adapts to each thing that the server refuses once, and says so."""

    model: str
    endpoint: Endpoint
    prefills: bool = False
    fields: dict[str, Any] = field(default_factory=dict)
    _unused: dict[str, object] = field(default_factory=dict)
    _last_texts: dict[int, str] = field(default_factory=dict)
    _identical: int = 0

    @property
    def name(self) -> str:
        return f"openai:{self.model}"

    def sample(self, request: Request, n: int) -> list[Reply]:
        for _ in range(EMPTY_ANSWERS):
            body, answer = self.exchange(request, n)
            if replies := replies_in(answer, request)[:n]:
                self._watch_for_repeats(request, replies)
                refused = tuple(name for name in request.sampling if name not in body | self.fields)
                return [replace(reply, refused=refused) for reply in replies]
        raise ModelError(
            f"{self.endpoint.address} gave {EMPTY_ANSWERS} answers with no reply in them. "
            "See its log, then run the same command to resume."
        )

    def exchange(self, request: Request, n: int = 1) -> tuple[dict[str, Any], dict[str, Any]]:
        """The first form of the request that the server takes, and its answer."""
        while True:
            body = self.body(request, n)
            try:
                answer = self.endpoint.post(body)
            except RefusedError as refusal:
                self._stop_sending(_refused(body, self.fields, refusal), "refuses")
                continue
            except ModelError as error:
                # Older llama.cpp servers refuse `n` with a 500.
                if (
                    "n" not in body
                    or isinstance(error, PromptTooLongError)
                    or "one completion" not in str(error)
                ):
                    raise
                self._stop_sending("n", "refuses")
                continue
            choices = choices_in(answer)
            if "stop" in body.keys() - self.fields and any(
                c.reasoning and not c.content and c.finish_reason == "stop" for c in choices
            ):
                self._stop_sending("stop", "ends the model's reasoning at")
                continue
            if (
                "max_tokens" in body
                and choices
                and usage_in(answer)[1] > 2 * request.max_tokens * len(choices)
            ):
                self._stop_sending("max_tokens", "ignores")
            return body, answer

    def body(self, request: Request, n: int) -> dict[str, Any]:
        messages = [message._asdict() for message in request.messages]
        while "system" in self._unused and len(messages) > 1 and messages[0]["role"] == "system":
            instructions = messages.pop(0)["content"]
            messages[0]["content"] = f"{instructions}\n\n{messages[0]['content']}"
        body: dict[str, Any] = {"model": self.model, "messages": messages, **request.sampling}
        body["max_completion_tokens" if "max_tokens" in self._unused else "max_tokens"] = request.max_tokens
        if n > 1:
            body["n"] = n
        if request.stop:
            body["stop"] = list(request.stop[:MAX_STOPS])
        if request.prefill:
            messages.append({"role": "assistant", "content": request.prefill})
            body |= CONTINUE
        ours = {name: value for name, value in body.items() if name not in self._unused}
        return {name: value for name, value in (ours | self.fields).items() if value is not None}

    def _stop_sending(self, parameter: str, fault: str) -> None:
        ours = object()
        if self._unused.setdefault(parameter, ours) is ours:  # the first of many threads
            log.warning(
                "%s %s `%s`, so %s.", self.endpoint.address, fault, parameter, FALLBACKS[parameter][1]
            )

    def _watch_for_repeats(self, request: Request, replies: list[Reply]) -> None:
        if request.temperature == 0 or self._identical >= IDENTICAL_IN_A_ROW:
            return
        if len(self._last_texts) > REMEMBERED_REQUESTS:
            self._last_texts = {}
        for reply in replies:
            if (last := self._last_texts.get(hash(request))) is not None:
                self._identical = self._identical + 1 if last == reply.text else 0
            self._last_texts[hash(request)] = reply.text
        if self._identical >= IDENTICAL_IN_A_ROW:
            log.warning(
                "%s gives identical samples at temperature %s, so more of them may find nothing new. "
                "See that it samples, and has no fixed seed.",
                self.endpoint.address,
                request.temperature,
            )


def _refused(body: dict[str, Any], fields: dict[str, Any], refusal: RefusedError) -> str:
    """The parameter to do without. Raises where there is none."""
    for name in body.keys() & fields:
        if re.search(rf"\b{re.escape(name)}\b", refusal.complaint):
            raise ModelError(
                f"The server refuses the field `{name}` ({refusal.complaint}). Change or drop it."
            )
    sent = {*(body.keys() - fields), body["messages"][0]["role"] if len(body["messages"]) > 1 else ""}
    for parameter, (pattern, _) in FALLBACKS.items():
        if parameter in sent and re.search(pattern, refusal.complaint, re.IGNORECASE):
            return parameter
    if body.keys() & CONTINUE and re.search("|".join([*CONTINUE, "assistant", "prefill"]), refusal.complaint):
        raise ModelError("This server cannot continue a reply that is begun for it. Run without prefill.")
    if "n" in body:
        return "n"
    raise refusal
