"""One line to a server, through the openai package."""

import os
import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from typing import Any

import httpx2
import openai

from codegym.models.access import Access, ambient_headers
from codegym.models.completions import Json
from codegym.models.protocol import LONGEST_REPLY, ModelError
from codegym.models.streams import TooLargeError
from codegym.models.waits import Silence

PATH = "/chat/completions"
WITHHELD = "authorization", "api-key", "x-stainless-retry-count", "x-stainless-read-timeout"
CONNECT_SECONDS = 4
BYTES_PER_CHARACTER = 8
"""Room for a reply and its reasoning, escaped as JSON."""


class Connection:
    """Carries one request at a time: a shared client would poll all its sockets for every request."""

    def __init__(self, access: Access, timeout: float) -> None:
        self._access, self._timeout = access, timeout
        self._client = self._new_client()
        # The package's headers about this machine are half of all, and each is checked several times.
        about_us = [name.lower() for name in self._client.default_headers if name.startswith("X-Stainless")]
        self._withheld = dict.fromkeys([*about_us, *ambient_headers(), *WITHHELD], openai.omit)
        # Joining the path anew is a tenth of a request's work. Azure's client puts the deployment in it.
        is_azure = isinstance(self._client, openai.AzureOpenAI)
        self._url = PATH if is_azure else str(self._client.base_url).rstrip("/") + PATH

    @contextmanager
    def post(self, body: Json, silence: Silence) -> Iterator[httpx2.Response]:
        """The response, whatever its status. It comes raw, since few servers keep to the whole schema."""
        self._silence, self._most_bytes = silence, body.get("n", 1) * LONGEST_REPLY * BYTES_PER_CHARACTER
        self._own = self._access.headers()
        plain = {"content-type": "application/json", "accept-encoding": "identity"}
        headers: dict[str, Any] = self._withheld | plain | self._own
        try:
            response = self._client.post(
                self._url,
                body=body,
                cast_to=httpx2.Response,
                options={"headers": headers},
                stream=True,
            )
        except openai.APIStatusError as error:
            response = error.response
        except openai.APIConnectionError as error:
            raise error.__cause__ or error from None
        with closing(response):
            yield response

    def _new_client(self) -> openai.OpenAI:
        access, url = self._access, self._access.url
        try:
            http_client = openai.DefaultHttpxClient(
                auth=(url.username, url.password) if url.userinfo else None,
                verify=_certificates(),
                event_hooks={"request": [self._keep_secrets_home], "response": [self._bound]},
            )
        except (ImportError, ValueError, httpx2.InvalidURL):  # their words may quote the proxy's password
            raise ModelError(
                "The proxy in ALL_PROXY, HTTPS_PROXY or HTTP_PROXY cannot be used. Write it like "
                'http://HOST:PORT, or as socks5://HOST:PORT after pip install "httpx2[socks]".'
            ) from None
        options: dict[str, Any] = {
            "api_key": "none",  # each request brings the one that is meant for this server
            "default_query": dict(url.params),
            "http_client": http_client,
            "max_retries": 0,
            "timeout": httpx2.Timeout(self._timeout, connect=CONNECT_SECONDS),
        }
        if not access.is_azure:
            return openai.OpenAI(base_url=access.address, **options)
        if version := url.params.get("api-version") or os.environ.get("OPENAI_API_VERSION"):
            return openai.AzureOpenAI(azure_endpoint=access.address, api_version=version, **options)
        return openai.OpenAI(base_url=f"{access.address}/openai/v1", **options)

    def _keep_secrets_home(self, request: httpx2.Request) -> None:
        """A redirect may lead to another server. One from http to https on the usual ports does not."""
        home, url = self._access.url, request.url
        if (url.host, url.port) != (home.host, home.port) or url.scheme not in (home.scheme, "https"):
            for name in self._own:
                request.headers.pop(name, None)

    def _bound(self, response: httpx2.Response) -> None:
        assert isinstance(response.stream, httpx2.SyncByteStream)
        response.stream = _Bounded(response.stream, self._silence, self._timeout, self._most_bytes)


class _Bounded(httpx2.SyncByteStream):
    """Ends a body that goes on for too long, or too far, with no part of a reply."""

    def __init__(self, stream: httpx2.SyncByteStream, silence: Silence, seconds: float, size: int) -> None:
        self._stream, self._silence, self._seconds, self._size = stream, silence, seconds, size

    def __iter__(self) -> Iterator[bytes]:
        for piece in self._stream:
            self._silence.bytes += len(piece)
            if self._silence.bytes > self._size:
                raise TooLargeError
            if self._silence.seconds > self._seconds:
                raise httpx2.ReadTimeout("only blanks")
            yield piece

    def close(self) -> None:
        self._stream.close()


@cache
def _certificates() -> ssl.SSLContext:
    """Loading them is all that makes a client slow to make."""
    return httpx2.create_ssl_context()
