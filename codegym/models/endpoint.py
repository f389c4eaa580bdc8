"""Posts to a chat completions endpoint, waits out passing faults, and explains lasting ones."""

import json
import logging
import math
import os
import re
import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any, cast
from urllib.parse import urlsplit

import httpx2
import tenacity

from codegym.models.completions import error_in
from codegym.models.faults import LATER, RESUME, BusyError, Fault, FullCacheError, PassingError, RefusedError
from codegym.models.protocol import ModelError
from codegym.models.waits import Waits

log = logging.getLogger(__name__)

OPENAI_URL = "https://api.openai.com/v1"
DEFAULT_KEY_VARIABLE = "OPENAI_API_KEY"
BILLING_VARIABLES = {"openai-organization": "OPENAI_ORG_ID", "openai-project": "OPENAI_PROJECT_ID"}
CONNECT_SECONDS = 4
REPLY_SECONDS = 600
FIRST_WAIT_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 300
RETRIES = 7
TIMEOUT_RETRIES = 2
# Until a server has answered once, a fault more likely means a wrong address than an outage.
FIRST_CONTACT_RETRIES = 1


class TimedOutError(PassingError):
    """Each try takes the whole timeout, and may be billed, so there are few."""


class Endpoint:
    """Reads its key from the environment when it connects, so that no pickle holds it."""

    def __init__(
        self, base_url: str | None, key_variable: str | None = None, timeout: float | None = None
    ) -> None:
        self.base_url = base_url or os.environ.get("OPENAI_BASE_URL") or None
        self.address = _without_secrets(self.base_url) if self.base_url else "OpenAI"
        self.key_variable = key_variable
        self.timeout = REPLY_SECONDS if timeout is None else timeout
        if not (isinstance(self.timeout, int | float) and 0 < self.timeout < math.inf):
            raise ModelError(f"The timeout is {timeout!r}; it must be a number of seconds above 0.")
        if key_variable is not None:
            if not key_variable.isidentifier():  # it may be the key itself, so it is not quoted
                raise ModelError("The key variable must be the name of an environment variable, like MY_KEY.")
            self._key()
        base = urlsplit(self.base_url or OPENAI_URL)
        self._url = httpx2.URL(base._replace(path=f"{base.path.rstrip('/')}/chat/completions").geturl())
        self._idle: dict[int, list[httpx2.Client]] = {}
        self._one_at_a_time = threading.Lock()
        self._has_answered = False
        self._waits_by_process: dict[int, Waits] = {}

    def post(self, body: dict[str, Any]) -> dict[str, Any]:
        """The server's answer as plain data, since few servers keep to the whole schema."""
        backoff = tenacity.wait_exponential(0.75 * FIRST_WAIT_SECONDS)
        jitter = tenacity.wait_random_exponential(0.5 * FIRST_WAIT_SECONDS)
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(PassingError),
            wait=lambda state: max(backoff(state) + jitter(state), _error(state).retry_after or 0),
            stop=lambda state: state.attempt_number > self._retries(_error(state)),
            before_sleep=_announce_retry,
            sleep=time.sleep,
            retry_error_callback=self._give_up,
        )
        was_crowded = False
        for attempt in retrying:
            # Requests that filled a cache together would fill it again together.
            with attempt, self._one_at_a_time if was_crowded else nullcontext():
                answer = self._post_once(body)
            was_crowded |= isinstance(_error(attempt.retry_state), FullCacheError)
        return answer

    def __reduce__(self) -> tuple[type["Endpoint"], tuple[object, ...]]:
        return type(self), (self.base_url, self.key_variable, self.timeout)

    def _post_once(self, body: dict[str, Any]) -> dict[str, Any]:
        headers = {"accept": "application/json", "authorization": f"Bearer {self._key() or 'none'}"}
        headers |= _headers_from_environment()
        try:
            with self._client() as client, self._waits().watched():
                response = client.post(self._url, json=body, headers=headers)
        except httpx2.RequestError as error:
            raise self._unreached(error) from None
        text = response.content.decode("utf-8-sig", errors="replace")  # JSON is UTF-8, whatever a header says
        if not response.is_success:
            retry_after = response.headers.get("retry-after", "")
            fault = Fault.read(response.status_code, _json_or_text(text), retry_after)
            raise self._explained(fault, body["model"])
        answer = self._parsed(text)
        self._has_answered = True
        if inner := error_in(answer):
            raise self._explained(Fault.read(200, inner), body["model"])
        return answer

    def _parsed(self, text: str) -> dict[str, Any]:
        match _json_or_text(text):
            case dict(answer) | [{"error": _} as answer]:
                return dict(answer)
        if self._has_answered or text.lstrip().startswith("{"):
            raise PassingError(f"{self.address} gave a broken answer ({self._excerpt(text)}).", LATER)
        raise ModelError(
            f"{self.address} did not answer as a chat server ({self._excerpt(text)}). "
            "Check the base URL, which usually ends in /v1."
        )

    def _explained(self, fault: Fault, model: str) -> ModelError:
        kind, advice = fault.meaning
        answered = "with an error" if fault.status == 200 else fault.status
        said = f"{self.address} answered {answered} ({self._excerpt(fault.message)})."
        if issubclass(kind, PassingError):
            if (fault.retry_after or 0) <= LONGEST_WAIT_SECONDS:
                return kind(said, advice, fault.retry_after)
            return ModelError(
                f"{said} It asks to wait {fault.retry_after:.0f} s. Run the same command then to resume."
            )
        advice = advice.format(model=model, key=self.key_variable or DEFAULT_KEY_VARIABLE)
        if kind is RefusedError:
            return RefusedError(said, advice, fault)
        return kind(f"{said} {advice}")

    def _unreached(self, error: httpx2.RequestError) -> PassingError:
        if isinstance(error, httpx2.ReadTimeout):
            return TimedOutError(
                f"{self.address} sent nothing for {self.timeout:g} s.",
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
    def _client(self) -> Iterator[httpx2.Client]:
        """One for each request in flight: a shared one would poll all its connections for every request."""
        idle = self._idle.setdefault(os.getpid(), [])  # a forked worker must not share its parent's sockets
        try:
            client = idle.pop()
        except IndexError:
            client = self._new_client()
        try:
            yield client
        finally:
            idle.append(client)

    def _new_client(self) -> httpx2.Client:
        timeout = httpx2.Timeout(self.timeout, connect=CONNECT_SECONDS)
        try:
            return httpx2.Client(timeout=timeout, verify=_certificates(), follow_redirects=True)
        except (ImportError, ValueError, httpx2.InvalidURL):  # their words may quote the proxy's password
            raise ModelError(
                "The proxy in ALL_PROXY, HTTPS_PROXY or HTTP_PROXY cannot be used. Write it like "
                'http://HOST:PORT, or as socks5://HOST:PORT after pip install "httpx2[socks]".'
            ) from None

    def _key(self) -> str:
        variable = self.key_variable or DEFAULT_KEY_VARIABLE
        key = os.environ.get(variable, "").strip()
        if not key and self.key_variable:
            raise ModelError(f"{variable} is not set. Set it to the key of {self.address}.")
        if not key and not self.base_url:
            raise ModelError(f"{variable} is not set. Set it, or give the base URL of your own server.")
        if not re.fullmatch(r"[!-~]*", key):
            raise ModelError(f"{variable} holds a space or a character that no key has. Set it again.")
        return key

    def _excerpt(self, text: str) -> str:
        """Servers quote the key that they turn down."""
        for secret in self._key(), *_headers_from_environment().get("authorization", "").split()[-1:]:
            text = text.replace(secret, "<key>") if len(secret) >= 6 else text
        return " ".join(text.split())[:300].rstrip(".")


def _headers_from_environment() -> dict[str, str]:
    """The variables that OpenAI's own clients read."""
    billing = {name: os.environ[each] for name, each in BILLING_VARIABLES.items() if os.environ.get(each)}
    lines = (line.partition(":") for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines())
    headers = billing | {name.strip().lower(): value.strip() for name, colon, value in lines if colon}
    if not all(text.isascii() and text.isprintable() for text in (*headers, *headers.values())):
        raise ModelError(
            "OPENAI_ORG_ID, OPENAI_PROJECT_ID or OPENAI_CUSTOM_HEADERS holds a character that no header has. "
            "Set it again."
        )
    return headers


@cache
def _certificates() -> ssl.SSLContext:
    """Loading them is all that makes a client slow to make."""
    return httpx2.create_ssl_context()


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


def _without_secrets(url: str) -> str:
    try:
        parts = urlsplit(url)
        is_valid = (
            parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and httpx2.URL(url)
        )
    except (ValueError, httpx2.InvalidURL):
        is_valid = False
    if not is_valid or not url.isprintable() or " " in url:
        raise ModelError("The base URL is not a web address. Write it like http://127.0.0.1:8000/v1.")
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
