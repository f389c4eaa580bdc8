"""Posts to a chat completions endpoint, waits out passing faults, and explains lasting ones."""

import json
import logging
import math
import os
import random
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

import openai

from codegym.models.protocol import ModelError, PromptTooLongError

log = logging.getLogger(__name__)

CONNECT_SECONDS = 4
REPLY_SECONDS = 900
FIRST_WAIT_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 300
# A client is slow to make, but it polls all its connections, under one lock, for each request.
REQUESTS_PER_CLIENT = 8
RETRIES = 7
# Until a server has answered once, a fault more likely means a wrong address than an outage.
FIRST_CONTACT_RETRIES = 1

TOO_LONG = re.compile(
    r"context[ _-]?(length|size|window)|maximum (model|prompt|input) length|max_model_len"
    r"|(prompt|input) (is )?too (long|large)",
    re.IGNORECASE,
)
OUT_OF_QUOTA = re.compile(r"insufficient_quota|exceeded your current quota|billing_hard_limit", re.IGNORECASE)


class RefusedError(ModelError):
    """The server found fault with the request. Another form of it may pass."""

    def __init__(self, message: str, complaint: str = "") -> None:
        super().__init__(message)
        self.complaint = complaint


class Endpoint:
    """Reads its key from the environment when it connects, so that no pickle holds it."""

    def __init__(
        self, base_url: str | None, key_variable: str | None = None, timeout: float | None = None
    ) -> None:
        self.key_variable = key_variable
        self.timeout = REPLY_SECONDS if timeout is None else timeout
        if not 0 < self.timeout < math.inf:
            raise ModelError(f"The timeout is {timeout}; it must be a number of seconds above 0.")
        if key_variable is not None:
            self._key()
        self.base_url = base_url or os.environ.get("OPENAI_BASE_URL") or None
        self.address = _without_secrets(self.base_url) if self.base_url else "OpenAI"
        self._idle: dict[int, list[openai.OpenAI]] = {}
        self._lock = threading.Lock()
        self._has_answered = False

    def post(self, body: dict[str, Any]) -> dict[str, Any]:
        """The server's answer as plain data, since few servers keep to the whole schema."""
        retry = 0
        while True:
            try:
                with self._client() as client:
                    return self._read(client.post("/chat/completions", body=body, cast_to=str))
            except (openai.APIConnectionError, openai.APIStatusError) as error:
                time.sleep(self._seconds_to_wait(error, retry, body["model"]))
                retry += 1

    def __reduce__(self) -> tuple[type["Endpoint"], tuple[object, ...]]:
        return type(self), (self.base_url, self.key_variable, self.timeout)

    def _key(self) -> str:
        key = os.environ.get(self.key_variable or "OPENAI_API_KEY", "").strip()
        if self.key_variable is not None and not (self.key_variable and key):
            raise ModelError(f"The key variable {self.key_variable} is not set. Set it to the server's key.")
        return key

    @contextmanager
    def _client(self) -> Iterator[openai.OpenAI]:
        key = self._key()
        if not key and not self.base_url:
            raise ModelError("OPENAI_API_KEY is not set. Set it, or give the base URL of your own server.")
        if not re.fullmatch(r"[!-~]*", key):
            raise ModelError("OPENAI_API_KEY holds a space or a character that no key has. Set it again.")
        idle = self._idle.setdefault(os.getpid(), [])  # a forked worker must not share its parent's sockets
        with self._lock:
            if not idle:
                timeout = openai.Timeout(self.timeout, connect=CONNECT_SECONDS)
                new = openai.OpenAI(
                    api_key=key or "none", base_url=self.base_url, timeout=timeout, max_retries=0
                )
                idle += [new] * REQUESTS_PER_CLIENT
            client = idle.pop()
        try:
            yield client
        finally:
            idle.append(client)

    def _read(self, text: str) -> dict[str, Any]:
        try:
            answer = json.loads(text)
        except ValueError:
            answer = None
        if not isinstance(answer, dict):
            raise ModelError(
                f"{self.address} did not answer as a chat server ({_excerpt(text)}). "
                "Check the base URL, which usually ends in /v1."
            )
        if answer.get("error") and not answer.get("choices"):
            raise ModelError(
                f"{self.address} answered with an error ({_excerpt(str(answer['error']))}). "
                "Mend that, then run the same command to resume."
            )
        self._has_answered = True
        return answer

    def _seconds_to_wait(self, error: openai.APIError, retry: int, model: str) -> float:
        """Raises where waiting cannot help."""
        asked = None
        if isinstance(error, openai.APIStatusError):
            self._raise_if_lasting(error, model)
            asked = _retry_after(error)
            fault = f"{self.address} answered {error.status_code} ({_excerpt(_complaint(error))})"
        else:
            fault = f"Cannot reach {self.address} ({_excerpt(str(error.__cause__ or error))})"
        is_there = self._has_answered or asked is not None or isinstance(error, openai.RateLimitError)
        if asked is not None and asked > LONGEST_WAIT_SECONDS:
            raise ModelError(f"{fault} and asks to wait {asked:.0f} s. Run the same command then to resume.")
        if retry >= (RETRIES if is_there else FIRST_CONTACT_RETRIES):
            fix = "Run the same command later to resume" if is_there else "Check the server and its base URL"
            raise ModelError(f"{fault}. {fix}.") from None
        seconds = FIRST_WAIT_SECONDS * 2**retry * random.uniform(0.75, 1.25) if asked is None else asked
        if seconds >= 5:
            log.warning("%s. Trying again in %.0f s.", fault, seconds)
        return seconds

    def _raise_if_lasting(self, error: openai.APIStatusError, model: str) -> None:
        status, complaint = error.status_code, _complaint(error)
        said = f"{self.address} answered {status} ({_excerpt(complaint)})."
        if status == 402 or OUT_OF_QUOTA.search(error.response.text):
            raise ModelError(
                f"{said} The quota is spent. Raise it, then run the same command to resume."
            ) from None
        if status in (401, 403):
            raise ModelError(f"{said} Set OPENAI_API_KEY to a key that may use {model!r} there.") from None
        if status == 413 or (status != 429 and TOO_LONG.search(complaint)):
            raise PromptTooLongError(
                f"{said} Lower max_tokens, or give the model a longer context."
            ) from None
        if status in (404, 405) or status < 400:
            raise ModelError(
                f"{said} Check the model name {model!r}, and the base URL, which usually ends in /v1."
            ) from None
        if status < 500 and status not in (408, 409, 429):
            raise RefusedError(
                f"{said} Check the model name {model!r} and the settings.", complaint
            ) from None


def _key() -> str:
    return os.environ.get("OPENAI_API_KEY", "").strip()


def _complaint(error: openai.APIStatusError) -> str:
    match error.body:
        case {"message": str(message)} | {"detail": str(message)} | str(message):
            return message
    return error.response.text


def _excerpt(text: str) -> str:
    """Servers quote the key that they turn down."""
    text = text.replace(_key(), "<key>") if len(_key()) >= 6 else text
    return " ".join(text.split())[:300].rstrip(".")


def _retry_after(error: openai.APIStatusError) -> float | None:
    value = error.response.headers.get("retry-after", "")
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value):
        return float(value)
    try:
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    except ValueError:
        return None


def _without_secrets(url: str) -> str:
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or not url.isprintable() or " " in url:
        raise ModelError("The base URL is not a web address. Write it like http://127.0.0.1:8000/v1.")
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
