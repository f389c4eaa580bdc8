"""Posts to a chat completions endpoint, waits out passing faults, and explains lasting ones."""

import json
import logging
import math
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, cast

import httpx2
import tenacity

from codegym.models.access import Access
from codegym.models.completions import CAPS, Answer, Choice, Json, prompt_in
from codegym.models.connection import BYTES_PER_CHARACTER, Connection
from codegym.models.faults import (
    FLAGGED,
    LATER,
    RESUME,
    UNKNOWN,
    BusyError,
    CapSpentError,
    Fault,
    FullCacheError,
    PassingError,
    RefusedError,
    TimedOutError,
)
from codegym.models.meter import Call, Meter, Usage, most_tokens
from codegym.models.protocol import LONGEST_REPLY, ROOM_TO_REASON, ModelError
from codegym.models.streams import Assembly, TooLargeError
from codegym.models.waits import Silence, Waits
from codegym.threads import pause

log = logging.getLogger(__name__)

REPLY_SECONDS = 600
FIRST_WAIT_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 300
RETRIES = 7
TIMEOUT_RETRIES = 2
# Until a server has answered once, a fault more likely means a wrong address than an outage.
FIRST_CONTACT_RETRIES = 1


class Endpoint:
    def __init__(
        self, base_url: str | None, key_variable: str | None = None, timeout: float | None = None
    ) -> None:
        self._access, self._key_variable = Access(base_url, key_variable), key_variable
        self.address = self._access.address
        self.timeout = REPLY_SECONDS if timeout is None else timeout
        if not (isinstance(self.timeout, int | float) and 0 < self.timeout < math.inf):
            raise ModelError(f"The timeout is {timeout!r}; it must be a number of seconds above 0.")
        self._idle: dict[int, list[Connection]] = {}
        self._one_at_a_time = threading.Lock()
        self._has_answered = self._has_streamed = False
        self._waits_by_process: dict[int, Waits] = {}

    def post(self, body: Json, meter: Meter) -> Answer:
        backoff = tenacity.wait_exponential(0.75 * FIRST_WAIT_SECONDS)
        jitter = tenacity.wait_random_exponential(0.5 * FIRST_WAIT_SECONDS)
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(PassingError),
            wait=lambda state: max(backoff(state) + jitter(state), _error(state).retry_after or 0),
            stop=lambda state: state.attempt_number > self._retries(_error(state)),
            before_sleep=_announce_retry,
            sleep=pause,
            retry_error_callback=self._give_up,
        )
        was_crowded = False
        for attempt in retrying:
            # Requests that filled a cache together would fill it again together.
            with attempt, self._one_at_a_time if was_crowded else nullcontext():
                answer = self._post_metered(body, meter)
            was_crowded |= isinstance(_error(attempt.retry_state), FullCacheError)
        return answer

    def __reduce__(self) -> tuple[type["Endpoint"], tuple[object, ...]]:
        return type(self), (str(self._access.url), self._key_variable, self.timeout)

    def _post_metered(self, body: Json, meter: Meter) -> Answer:
        name = next((each for each in CAPS if isinstance(body.get(each), int)), None)
        cap, n = body[name] if name else ROOM_TO_REASON, body.get("n", 1)
        with meter.running(Call(most_tokens(prompt_in(body)), cap, n)) as call:
            if call.max_tokens < cap:
                body = body | {name or CAPS[0]: call.max_tokens}
            if call.n < n:
                body = body | {"n": call.n}
            try:
                answer = self._post_once(body, call)
            except TimedOutError:
                call.used, call.is_lost = None, True
                raise
            except CapSpentError:
                answer = Answer([Choice(None, "", "length")], Usage(completion_tokens=call.max_tokens))
                call.used = answer.billed(body)
            call.cut_off = any(choice.finish_reason == "length" for choice in answer.choices)
        return answer

    def _post_once(self, body: Json, call: Call) -> Answer:
        try:
            with (
                self._connection() as connection,
                self._waits().watched() as silence,
                connection.post(body, silence) as response,
            ):
                if not response.is_success:
                    fault = Fault.read(response.status_code, _json_or_text(_text(response)), response.headers)
                    raise self._explained(fault, body["model"])
                if response.headers.get("content-type", "").startswith("text/event-stream"):
                    answer = self._streamed(response, body, silence, call)
                else:
                    answer = self._whole(_text(response), body, call)
        except httpx2.RequestError as error:
            raise self._unreached(error) from None
        except TooLargeError:
            raise ModelError(
                f"{self.address} sent a reply past the limit of {LONGEST_REPLY:,} characters. "
                "See that it heeds the token cap: `codegym doctor` shows that."
            ) from None
        return self._checked(answer, response.headers, body["model"])

    def _checked(self, answer: Answer, headers: httpx2.Headers, model: str) -> Answer:
        """Raises where a successful answer holds an error, or only replies that were broken off."""
        choices, inner = answer.choices, answer.error
        has_begun = any(choice.written for choice in choices)
        if inner:
            fault = Fault.read(200, inner, headers)
            if has_begun and fault.meaning == FLAGGED:  # it was the reply, and not the prompt
                return answer._replace(choices=[Choice(None, "", "content_filter")], error=None)
            if not has_begun or fault.meaning != UNKNOWN:
                raise self._explained(fault, model)
        if choices and all(choice.is_interrupted for choice in choices):
            reason = self._excerpt(fault.message if inner else choices[0].finish_reason)
            raise BusyError(f"{self.address} broke off a reply ({reason}).", LATER)
        return answer

    def _streamed(self, response: httpx2.Response, body: Json, silence: Silence, call: Call) -> Answer:
        self._has_answered, assembly, is_done = True, Assembly(body), False
        response.encoding = "utf-8-sig"
        try:
            for event in httpx2.EventSource(response, LONGEST_REPLY * BYTES_PER_CHARACTER):
                if is_done := is_done or event.data.startswith("[DONE]"):
                    continue  # to the end, so that the line can be used again
                if isinstance(chunk := _json_or_text(event.data), dict):
                    if assembly.add(chunk):
                        silence.end()
                elif event.data.startswith("{"):
                    raise PassingError(
                        f"{self.address} gave a broken answer ({self._excerpt(chunk)}).", LATER
                    )
        except httpx2.RequestError:
            if not is_done:
                raise
        finally:
            call.used = (answer := assembly.answer).billed(body)
        if not assembly.has_endings:
            if is_done and not self._has_streamed and "stream" in body:
                raise self._cannot_stream()
            raise PassingError(f"{self.address} broke off a reply.", LATER)
        self._has_streamed = True
        return answer

    def _whole(self, text: str, body: Json, call: Call) -> Answer:
        match _json_or_text(text):
            case dict(whole) | [{"error": _} as whole]:
                answer = Answer.read(dict(whole))
                self._has_answered, call.used = True, answer.billed(body)
                if any(len(choice.content or "") > LONGEST_REPLY for choice in answer.choices):
                    raise TooLargeError
                return answer
        if "stream" in body and text.lstrip().startswith("data:"):
            raise self._cannot_stream()
        if self._has_answered or text.lstrip().startswith("{"):
            raise PassingError(f"{self.address} gave a broken answer ({self._excerpt(text)}).", LATER)
        raise ModelError(
            f"{self.address} did not answer as a chat server ({self._excerpt(text)}). "
            "Check the base URL, which usually ends in /v1."
        )

    def _cannot_stream(self) -> RefusedError:
        fault = Fault(200, codes="", message="", parameter="stream")
        return RefusedError(f"{self.address} sends a stream that cannot be read.", LATER, fault)

    def _explained(self, fault: Fault, model: str) -> ModelError:
        kind, advice = fault.meaning
        answered = "with an error" if fault.status == 200 else fault.status
        request = f" to request {self._excerpt(fault.request_id)}" * bool(fault.request_id)
        said = f"{self.address} answered {answered}{request} ({self._excerpt(fault.message)})."
        if issubclass(kind, PassingError):
            if (fault.retry_after or 0) <= LONGEST_WAIT_SECONDS:
                return kind(said, advice, fault.retry_after)
            return ModelError(
                f"{said} It asks to wait {fault.retry_after:.0f} s. Run the same command then to resume."
            )
        advice = advice.format(model=model, on_key=self._access.advice_on_key(model))
        if kind is RefusedError:
            return RefusedError(said, advice, fault)
        return kind(f"{said} {advice}")

    def _unreached(self, error: httpx2.RequestError) -> PassingError:
        if isinstance(error, httpx2.ReadTimeout):
            return TimedOutError(
                f"{self.address} sent no part of a reply for {self.timeout:g} s.",
                f"Raise --timeout or lower --concurrency, {RESUME}",
            )
        return PassingError(f"Cannot reach {self.address} ({self._excerpt(str(error))}).", LATER)

    def _is_there(self, error: PassingError) -> bool:
        return (
            self._has_answered
            or isinstance(error, BusyError | TimedOutError)
            or error.retry_after is not None
        )

    def _retries(self, error: PassingError) -> int:
        if isinstance(error, TimedOutError):
            return TIMEOUT_RETRIES
        return RETRIES if self._is_there(error) else FIRST_CONTACT_RETRIES

    def _give_up(self, state: tenacity.RetryCallState) -> None:
        error = _error(state)
        advice = error.advice if self._is_there(error) else "Check the server and its base URL."
        raise ModelError(f"{error.said} {advice}") from None

    def _waits(self) -> Waits:
        known, pid = self._waits_by_process, os.getpid()
        return known.get(pid) or known.setdefault(pid, Waits(self.address, self.timeout))

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        idle = self._idle.setdefault(os.getpid(), [])  # a forked worker must not share its parent's sockets
        try:
            connection = idle.pop()
        except IndexError:
            connection = Connection(self._access, self.timeout)
        try:
            yield connection
        finally:
            idle.append(connection)

    def _excerpt(self, text: str) -> str:
        return " ".join(self._access.masked(text).split())[:300].rstrip(".")


def _text(response: httpx2.Response) -> str:
    return response.read().decode("utf-8-sig", errors="replace")  # JSON is UTF-8, whatever a header says


def _json_or_text(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text.strip()


def _error(state: tenacity.RetryCallState) -> PassingError:
    return cast(PassingError, state.outcome and state.outcome.exception())


def _announce_retry(state: tenacity.RetryCallState) -> None:
    error = _error(state)
    if state.upcoming_sleep >= 5 or isinstance(error, TimedOutError):
        log.warning("%s Trying again in %.0f s.", error.said, state.upcoming_sleep)
