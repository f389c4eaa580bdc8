"""Reads a server's error, in any of its shapes, and decides by one table what it means."""

import json
import re
import time
from collections.abc import Container, Iterator, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple, Self

from codegym.models.protocol import ModelError, PromptTooLongError


class PassingError(ModelError):
    """The same request may pass later."""

    def __init__(self, said: str, advice: str, retry_after: float | None = None) -> None:
        super().__init__(f"{said} {advice}")
        self.said, self.advice, self.retry_after = said, advice, retry_after


class BusyError(PassingError):
    """The server is plainly there, so it is worth waiting for even if it has never answered."""


class TimedOutError(PassingError):
    """Each try takes a whole timeout, and may be billed, so there are few."""


class FullCacheError(BusyError):
    """The requests in flight have filled the context that they share."""


class RefusedError(ModelError):
    """The server found fault with the request. Another form of it may pass."""

    def __init__(self, said: str, advice: str, fault: "Fault") -> None:
        super().__init__(f"{said} {advice}")
        self.said, self.fault = said, fault


class NoRoomError(PromptTooLongError):
    """The prompt and the token cap together do not fit."""


class CapSpentError(ModelError):
    """Reasoning used every token. OpenAI can call that a bad request, but it is a reply that was cut off."""


class Meaning(NamedTuple):
    error: type[ModelError]
    advice: str


LATER = "Run the same command later to resume."
RESUME = "then run the same command to resume."
PASSING = Meaning(PassingError, LATER)
BUSY = Meaning(BusyError, LATER)
GATEWAY_TIMEOUT = Meaning(
    TimedOutError,
    "A gateway timed out on the way to the model, and each try may be billed. Lower --concurrency or "
    f"--max-tokens, or use an address with no gateway, {RESUME}",
)
FULL_CACHE = Meaning(
    FullCacheError,
    f"Its requests share one context. Lower --concurrency or --max-tokens, or give it a longer one, {RESUME}",
)
NO_QUOTA = Meaning(ModelError, f"The quota is spent. Raise it, {RESUME}")
WRONG_KEY = Meaning(ModelError, "{on_key}")
WRONG_PLACE = Meaning(
    ModelError, "Check the model name {model!r}, and the base URL, which usually ends in /v1."
)
TOO_LONG = Meaning(NoRoomError, "Lower max_tokens, or give the model a longer context.")
FLAGGED = Meaning(PromptTooLongError, "Its moderation turns down this prompt. Another server may take it.")
CAP_SPENT = Meaning(CapSpentError, "Raise --max-tokens.")
REFUSED = Meaning(RefusedError, "Check the model name {model!r} and the settings.")
UNKNOWN = Meaning(ModelError, f"Mend that, {RESUME}")


class Rule(NamedTuple):
    """Holds where all its parts do. `codes` and `words` are patterns, and case does not count."""

    meaning: Meaning
    statuses: Container[int] = range(1000)
    codes: str = ""
    words: str = ""


BAD_REQUEST = (200, 400, 422)  # 200 is an error in a successful answer that names no status of its own

# The first that holds decides. Words only tell apart the faults that share a status and have no code.
RULES = (
    Rule(NO_QUOTA, codes="insufficient_quota|billing_hard_limit|PerDay"),
    Rule(BUSY, codes="PerMinute|RESOURCE_EXHAUSTED|in_flight_budget"),
    Rule(TOO_LONG, codes="context_length_exceeded|exceed_context_size"),
    Rule(FLAGGED, codes="flagged_input|content_filter|content_policy_violation"),
    Rule(WRONG_KEY, codes="invalid_api_key|API_KEY_INVALID"),
    Rule(BUSY, [200], codes="rate_limit|overloaded|unavailable|server_error|timeout"),
    Rule(BUSY, [402, 429], codes="retry_after"),
    Rule(NO_QUOTA, [402]),
    Rule(WRONG_KEY, [401]),
    Rule(WRONG_PLACE, [*range(300, 400), 404, 405]),
    Rule(TOO_LONG, [413]),
    Rule(GATEWAY_TIMEOUT, [504, 524]),
    Rule(NO_QUOTA, [400], words="credit balance"),  # Anthropic
    Rule(TOO_LONG, [429], words="request too large"),  # OpenAI: more than a whole minute's tokens
    # llama.cpp ends every request in flight with this, however short. LM Studio passes it on as a 400.
    Rule(FULL_CACHE, [*BAD_REQUEST, 500], words="context size has been exceeded"),
    Rule(TOO_LONG, [500], words="exceeds the available context size"),  # older llama.cpp
    Rule(REFUSED, [500], words=r"only one completion|\bstream(ing)?\b.* not (supported|implemented)"),
    Rule(REFUSED, [501]),
    Rule(CAP_SPENT, BAD_REQUEST, words="max_tokens or model output limit was reached"),
    Rule(WRONG_KEY, BAD_REQUEST, words="valid API key"),
    Rule(
        TOO_LONG,
        BAD_REQUEST,
        words="context[ _-]?(length|size|window)|maximum (model|prompt|input) length|max_model_len"
        "|(prompt|input) (is )?too (long|large)|input token count",
    ),
    Rule(WRONG_KEY, [403]),
    Rule(BUSY, [429, 503, 529]),
    Rule(PASSING, [408, 409, *range(500, 600)]),
    Rule(REFUSED, range(400, 500)),
)


class Fault(NamedTuple):
    status: int
    codes: str
    """Every name that the error gives itself."""
    message: str
    parameter: str
    retry_after: float | None = None
    should_retry: str = ""
    """The server's own word: `true` or `false`."""
    request_id: str = ""

    @classmethod
    def read(cls, status: int, error: Any, headers: Mapping[str, str] = {}) -> Self:
        """`error` is the body of a failed answer, or the error in a successful one."""
        if isinstance(error, list) and error:  # Gemini
            error = error[0]
        if isinstance(error, dict) and isinstance(error.get("error"), dict):
            error = error["error"]
        if not isinstance(error, dict):
            error = {"message": error}
        if status == 200:
            own = _texts(error, "code", "status", "status_code")
            status = next((int(code) for code in own if re.fullmatch("[45][0-9][0-9]", code)), status)
        # OpenRouter adds `metadata`, and Gemini `details`.
        parts = [error, *_objects(error, "metadata"), *_objects(error, "details")]
        parts += [violation for part in parts for violation in _objects(part, "violations")]

        def found(*names: str) -> list[str]:
            return [text for part in parts for text in _texts(part, *names)]

        seconds = _seconds(headers.get("retry-after") or "".join(found("retryDelay")[:1]))
        if milliseconds := _seconds(headers.get("retry-after-ms", "")):
            seconds = milliseconds / 1000
        codes = found("code", "type", "status", "reason", "error_type", "limit_source", "quotaId")
        codes += ["flagged_input"] * bool(found("flagged_input")) + ["retry_after"] * (seconds is not None)
        message = " ".join(found("message", "detail", "error", "raw")) or _as_text(error)
        told = headers.get("x-should-retry", ""), headers.get("x-request-id", "")
        return cls(status, " ".join(codes), message, "".join(_texts(error, "param")), seconds, *told)

    @property
    def meaning(self) -> Meaning:
        meaning = self._by_the_rules()
        if issubclass(meaning.error, PassingError):
            return UNKNOWN if self.should_retry == "false" else meaning
        return BUSY if self.should_retry == "true" and self.status != 200 else meaning

    def _by_the_rules(self) -> Meaning:
        for rule in RULES:
            if (
                self.status in rule.statuses
                and re.search(rule.codes, self.codes, re.IGNORECASE)
                and re.search(rule.words, self.message, re.IGNORECASE)
            ):
                return rule.meaning
        return UNKNOWN


def _texts(part: dict[str, Any], *names: str) -> list[str]:
    return [str(part[name]) for name in names if isinstance(part.get(name), str | int)]


def _objects(part: dict[str, Any], name: str) -> Iterator[dict[str, Any]]:
    value = part.get(name)
    return (each for each in (value if isinstance(value, list) else [value]) if isinstance(each, dict))


def _as_text(error: dict[str, Any]) -> str:
    with suppress(RecursionError):
        return json.dumps(error)
    return ""


def _seconds(delay: str) -> float | None:
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?s?", delay):
        return float(delay.removesuffix("s"))
    with suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(delay).timestamp() - time.time())
    return None
