"""`openai:NAME`: OpenAI, or any server that speaks its chat protocol."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial

from codegym.models.completions import CAPS, Answer, Json, prompt_in
from codegym.models.endpoint import Endpoint
from codegym.models.faults import NoRoomError, RefusedError
from codegym.models.meter import Meter
from codegym.models.prices import Tariff, list_price
from codegym.models.protocol import ROOM_TO_REASON, SMALL_CAP, Message, ModelError, Reply, Request
from codegym.models.symptoms import Symptoms

EMPTY_ANSWERS = 3
MAX_STOPS = 4
TINY_REQUEST = Request((Message("user", "Count from 1 to 20."),), max_tokens=16)

# What servers refuse, by how their complaint names it, and what is done instead.
FALLBACKS = {
    "max_tokens": (
        r"(unsupported|unknown|unrecognized).*max_tokens|use .?max_completion_tokens",
        "max_completion_tokens is sent",
    ),
    "system": (r"\bsystem\b|roles must alternate", "that message begins the user's"),
    "stop": (r"\bstop\b", "replies are cut here"),
    # Before the temperature, which matters more: Anthropic takes either, and refuses the two together.
    "top_p": (r"\btop[_ ]?p\b", "its own default top_p applies"),
    "temperature": (r"\btemperature\b", "its own default temperature applies"),
    "stream": (r"\bstream(ing|_options)?\b|include_usage", "replies are asked for whole"),
    "n": (r"\bn\b|\bchoices?\b|\bcandidates\b", "each sample is a request of its own"),
}
# vLLM and SGLang need these to continue a reply. llama.cpp and Ollama do it unasked.
CONTINUE = {"continue_final_message": True, "add_generation_prompt": False}
STREAM = {"stream": True, "stream_options": {"include_usage": True}}


@dataclass
class OpenAIModel:
    """Connects at the first sample. It adapts to each thing that the server refuses once, and says so."""

    model: str
    endpoint: Endpoint
    prefills: bool = False
    fields: Json = field(default_factory=dict)
    """The user's part of each request, which is never adapted."""
    _unused: set[str] = field(default_factory=set)
    _lower_caps: dict[int, int] = field(default_factory=dict)
    """Each token cap that passed where a higher one did not, and the shortest prompt that needed it."""
    _symptoms: Symptoms = field(default_factory=Symptoms)

    @property
    def name(self) -> str:
        return f"openai:{self.model}"

    @property
    def address(self) -> str:
        """The server's base URL, normalised: with no trailing slash, credentials or query."""
        return self.endpoint.address

    @property
    def default_max_tokens(self) -> int:
        """A reply that is begun for the model has no reasoning to leave room for."""
        return SMALL_CAP if self.prefills else ROOM_TO_REASON

    @property
    def tariff(self) -> Tariff | None:
        return list_price(self.model, self.address)

    def sample(self, request: Request, n: int) -> list[Reply]:
        return self.sample_on(Meter(), request, n)

    def sample_on(self, meter: Meter, request: Request, n: int) -> list[Reply]:
        meter.check_price(self.name, partial(self._tiny_request, meter))
        request = request.encodable()
        for _ in range(EMPTY_ANSWERS):
            body, answer = self.exchange(request, n, meter)
            if replies := answer.replies(request)[:n]:
                self._symptoms.watch(self.name, request, replies, body.get("temperature"))
                refused = tuple(name for name in request.sampling if name not in body | self.fields)
                return [replace(reply, refused=refused) for reply in replies]
        raise ModelError(
            f"{self.address} gave {EMPTY_ANSWERS} answers with no reply in them. "
            "See its log, then run the same command to resume."
        )

    def exchange(self, request: Request, n: int, meter: Meter) -> tuple[Json, Answer]:
        """The first form of the request that the server takes, and its answer."""
        length = sum(map(len, prompt_in(self.body(request, n))))
        # A context holds the prompt too, so what a long prompt needed says nothing of a shorter one.
        known = [cap for cap, shortest in self._lower_caps.copy().items() if shortest <= length]
        cap, dropped = min([request.max_tokens, *known]), set[str]()
        while True:
            body = self.body(replace(request, max_tokens=cap), n, dropped)
            try:
                answer = self._answer_outside_reasoning(body, request.prefill, meter)
                break
            except (RefusedError, NoRoomError) as refusal:
                if cap > SMALL_CAP and self._may_be_too_high(body, refusal):
                    cap = max(cap // 2, SMALL_CAP)
                elif isinstance(refusal, RefusedError):
                    dropped.add(self._dispensable(body, refusal))
                else:
                    raise
        for parameter in sorted(dropped):  # only now is it known that this was the cure
            self._stop_sending(parameter, "refuses")
        if cap < request.max_tokens:
            self._lower_caps[cap] = min(length, self._lower_caps.get(cap, length))
            self._symptoms.say(
                f"{self.address} refuses a token cap of {request.max_tokens}, so {cap} is sent."
            )
        if answer.counts_one_choice:
            self._stop_sending("n", "counts the tokens of only one choice with")
            answer = answer._replace(choices=answer.choices[:1])
        self._learn_from(body, answer, cap)
        return body, answer

    def body(self, request: Request, n: int, dropped: Iterable[str] = ()) -> Json:
        unused, messages = {*self._unused, *dropped}, [message._asdict() for message in request.messages]
        while "system" in unused and len(messages) > 1 and messages[0]["role"] == "system":
            instructions = messages.pop(0)["content"]
            messages[0]["content"] = f"{instructions}\n\n{messages[0]['content']}"
        body: Json = {"model": self.model, "messages": messages, **request.sampling}
        if all(self.fields.get(cap) is None for cap in CAPS):
            body["max_completion_tokens" if "max_tokens" in unused else "max_tokens"] = request.max_tokens
        if "stream" not in unused:
            body |= STREAM
        if n > 1:
            body["n"] = n
        if request.stop:
            body["stop"] = list(request.stop[:MAX_STOPS])
        if request.prefill:
            messages.append({"role": "assistant", "content": request.prefill})
            body |= CONTINUE
        body = {name: value for name, value in body.items() if name not in unused} | self.fields
        is_hot = isinstance(temperature := body.get("temperature"), int | float) and temperature > 1
        if is_hot and "//api.anthropic.com" in self.address:
            raise ModelError("Anthropic silently reads any temperature above 1 as 1. Ask for 1 at most.")
        return {name: value for name, value in body.items() if value is not None}

    def _tiny_request(self, meter: Meter) -> None:
        """Apart from this model: the user's fields may raise its cap, and so few tokens teach nothing."""
        OpenAIModel(self.model, self.endpoint, _symptoms=Symptoms(is_quiet=True)).exchange(
            TINY_REQUEST, 1, meter
        )

    def _learn_from(self, body: Json, answer: Answer, cap: int) -> None:
        choices, written = answer.choices, answer.usage.completion_tokens
        if self._is_ours("max_tokens", body) and 0 < 2 * cap * len(choices) < written:
            self._stop_sending("max_tokens", "ignores")
        if answer.is_streamed and not written and any(c.content and not c.is_filtered for c in choices):
            self._stop_sending("stream", "counts no tokens with")

    def _may_be_too_high(self, body: Json, refusal: ModelError) -> bool:
        """Whether a lower token cap may pass. Servers give their limit in prose alone."""
        if not any(self._is_ours(cap, body) for cap in CAPS):
            return False
        if not isinstance(refusal, RefusedError):
            return True
        complaint = f"{refusal.fault.parameter} {refusal.fault.message}"
        is_misnamed = "max_tokens" in body and re.search(FALLBACKS["max_tokens"][0], complaint, re.IGNORECASE)
        return not is_misnamed and bool(re.search(r"max\w*tokens", complaint, re.IGNORECASE))

    def _answer_outside_reasoning(self, body: Json, prefill: str, meter: Meter) -> Answer:
        """Reasoning and no more may mean that a stop string fired in it, or that it is the continuation."""
        answer = self.endpoint.post(body, meter)
        endings = _ends_in_reasoning(answer, prefill)
        if stopped_early := "stop" in endings and self._is_ours("stop", body):
            answer = self.endpoint.post(
                {name: value for name, value in body.items() if name != "stop"}, meter
            )
        if prefill and _ends_in_reasoning(answer, prefill):
            raise ModelError(
                f"{self.address} answers a prefill with reasoning alone. "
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
        if guess := next((name for name in ("n", "stream") if name in body), None):
            return guess
        raise ModelError(f"{refusal} The fields given were: {', '.join(given)}." if given else str(refusal))

    def _is_ours(self, parameter: str, body: Json) -> bool:
        return parameter in body and parameter not in self.fields

    def _stop_sending(self, parameter: str, fault: str) -> None:
        self._unused.add(parameter)
        self._symptoms.say(f"{self.address} {fault} `{parameter}`, so {FALLBACKS[parameter][1]}.")


def _ends_in_reasoning(answer: Answer, prefill: str) -> set[str]:
    """Why the choices that hold nothing but reasoning ended."""
    return {
        choice.finish_reason
        for choice in answer.choices
        if choice.finish_reason in ("stop", "length")
        and choice.reasoning.strip()
        and not (choice.content or "").removeprefix(prefill).strip()
    }
