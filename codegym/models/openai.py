"""`openai:NAME`: OpenAI, or any server that speaks its chat protocol."""

import logging
import re
from dataclasses import dataclass, field, replace
from typing import Any

from codegym.models.completions import choices_in, counts_one_choice, replies_in, usage_in
from codegym.models.endpoint import Endpoint
from codegym.models.faults import CapSpentError, RefusedError
from codegym.models.protocol import ModelError, Reply, Request
from codegym.models.symptoms import Symptoms

log = logging.getLogger(__name__)

EMPTY_ANSWERS = 3
MAX_STOPS = 4
CAPS = ("max_tokens", "max_completion_tokens")

# What servers refuse, by how their complaint names it, and what is done instead.
FALLBACKS = {
    "max_tokens": (
        r"max_completion_tokens|(unsupported|unknown|unrecognized).*max_tokens",
        "max_completion_tokens is sent",
    ),
    "system": (r"\bsystem\b|roles must alternate", "that message begins the user's"),
    "stop": (r"\bstop\b", "replies are cut here"),
    # Before the temperature, which matters more: Anthropic takes either, and refuses the two together.
    "top_p": (r"\btop[_ ]?p\b", "its own default top_p applies"),
    "temperature": (r"\btemperature\b", "its own default temperature applies"),
    "n": (r"\bn\b|\bchoices?\b|\bcandidates\b", "each sample is a request of its own"),
}
# vLLM and SGLang need these to continue a reply. llama.cpp and Ollama do it unasked.
CONTINUE = {"continue_final_message": True, "add_generation_prompt": False}

Json = dict[str, Any]


@dataclass
class OpenAIModel:
    """Connects at the first sample. It adapts to each thing that the server refuses once, and says so."""

    model: str
    endpoint: Endpoint
    prefills: bool = False
    fields: Json = field(default_factory=dict)
    """The user's part of each request, which is never adapted."""
    _unused: dict[str, object] = field(default_factory=dict)
    _symptoms: Symptoms = field(default_factory=Symptoms)

    @property
    def name(self) -> str:
        return f"openai:{self.model}"

    def sample(self, request: Request, n: int) -> list[Reply]:
        request = request.encodable()
        for _ in range(EMPTY_ANSWERS):
            body, answer = self.exchange(request, n)
            if replies := replies_in(answer, request)[:n]:
                self._symptoms.watch(self.name, request, replies, body.get("temperature"))
                refused = tuple(name for name in request.sampling if name not in body | self.fields)
                return [replace(reply, refused=refused) for reply in replies]
        raise ModelError(
            f"{self.endpoint.address} gave {EMPTY_ANSWERS} answers with no reply in them. "
            "See its log, then run the same command to resume."
        )

    def exchange(self, request: Request, n: int = 1) -> tuple[Json, Json]:
        """The first form of the request that the server takes, and its answer."""
        while True:
            body = self.body(request, n)
            try:
                answer = self._answer_outside_reasoning(body, request.prefill)
            except RefusedError as refusal:
                self._stop_sending(self._dispensable(body, refusal), "refuses")
                continue
            if counts_one_choice(answer):
                self._stop_sending("n", "counts the tokens of only one choice with")
                answer["choices"] = answer["choices"][:1]
            allowed = 2 * request.max_tokens * len(choices_in(answer))
            if self._is_ours("max_tokens", body) and 0 < allowed < usage_in(answer)[1]:
                self._stop_sending("max_tokens", "ignores")
            return body, answer

    def body(self, request: Request, n: int) -> Json:
        messages = [message._asdict() for message in request.messages]
        while "system" in self._unused and len(messages) > 1 and messages[0]["role"] == "system":
            instructions = messages.pop(0)["content"]
            messages[0]["content"] = f"{instructions}\n\n{messages[0]['content']}"
        body: Json = {"model": self.model, "messages": messages, **request.sampling}
        if all(self.fields.get(cap) is None for cap in CAPS):
            body["max_completion_tokens" if "max_tokens" in self._unused else "max_tokens"] = (
                request.max_tokens
            )
        if n > 1:
            body["n"] = n
        if request.stop:
            body["stop"] = list(request.stop[:MAX_STOPS])
        if request.prefill:
            messages.append({"role": "assistant", "content": request.prefill})
            body |= CONTINUE
        body = {name: value for name, value in body.items() if name not in self._unused} | self.fields
        is_hot = isinstance(temperature := body.get("temperature"), int | float) and temperature > 1
        if is_hot and "//api.anthropic.com" in self.endpoint.address:
            raise ModelError("Anthropic silently reads any temperature above 1 as 1. Ask for 1 at most.")
        return {name: value for name, value in body.items() if value is not None}

    def post(self, body: Json) -> Json:
        """The answer to this very body."""
        try:
            return self.endpoint.post(body)
        except CapSpentError:
            cap = next((body[cap] for cap in CAPS if cap in body), None)
            return {"choices": [{"finish_reason": "length"}], "usage": {"completion_tokens": cap}}

    def _answer_outside_reasoning(self, body: Json, prefill: str) -> Json:
        """Reasoning and no more may mean that a stop string fired in it, or that it is the continuation."""
        answer = self.post(body)
        endings = _ends_in_reasoning(answer, prefill)
        if stopped_early := "stop" in endings and self._is_ours("stop", body):
            answer = self.post({name: value for name, value in body.items() if name != "stop"})
        if prefill and _ends_in_reasoning(answer, prefill):
            raise ModelError(
                f"{self.endpoint.address} answers a prefill with reasoning alone. "
                "Run without --prefill, or turn the model's reasoning off."
            )
        if stopped_early:
            self._stop_sending("stop", "ends the model's reasoning at")
        return answer

    def _dispensable(self, body: Json, refusal: RefusedError) -> str:
        """The parameter to do without. Raises where there is none."""
        complaint, parameter = refusal.fault.message, refusal.fault.parameter
        ours = [name for name in FALLBACKS if self._is_ours(name, body)]
        if len(body["messages"]) > 1 and body["messages"][0]["role"] == "system":
            ours.insert(0, "system")
        named = [name for name in ours if re.search(FALLBACKS[name][0], complaint, re.IGNORECASE)]
        if parameter in ours and parameter != "max_tokens":  # which may also be too large
            return parameter
        given = [name for name in self.fields if name in body]
        for name in given:
            is_named = re.search(rf"\b{re.escape(name)}\b", complaint) and "top_p" not in named
            if name == parameter or is_named:
                raise ModelError(f"{refusal.said} It refuses the field `{name}`. Change or drop that field.")
        if named:
            return named[0]
        if body.keys() & CONTINUE and re.search("|".join([*CONTINUE, "assistant", "prefill"]), complaint):
            raise ModelError("This server cannot continue a reply that is begun for it. Run without prefill.")
        if "n" in body:
            return "n"
        raise ModelError(f"{refusal} The fields given were: {', '.join(given)}." if given else str(refusal))

    def _is_ours(self, parameter: str, body: Json) -> bool:
        return parameter in body and parameter not in self.fields

    def _stop_sending(self, parameter: str, fault: str) -> None:
        ours = object()
        if self._unused.setdefault(parameter, ours) is ours:  # the first of many threads
            log.warning(
                "%s %s `%s`, so %s.", self.endpoint.address, fault, parameter, FALLBACKS[parameter][1]
            )


def _ends_in_reasoning(answer: Json, prefill: str) -> set[str]:
    """Why the choices that hold nothing but reasoning ended."""
    return {
        choice.finish_reason
        for choice in choices_in(answer)
        if choice.finish_reason in ("stop", "length")
        and choice.reasoning.strip()
        and not (choice.content or "").removeprefix(prefill).strip()
    }
