"""Where a server is, and which of the environment's keys and headers are meant for it."""

import base64
import os
import re

import httpx2

from codegym.models.protocol import OPENAI_URL, ModelError

OPENAI_KEY = "OPENAI_API_KEY"
AZURE_KEY, AZURE_TOKEN = "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"
BILLING_VARIABLES = {"openai-organization": "OPENAI_ORG_ID", "openai-project": "OPENAI_PROJECT_ID"}
SHORTEST_SECRET = 6


class Access:
    """Reads its key from the environment for each request, so that no pickle holds it."""

    def __init__(self, base_url: str | None, key_variable: str | None) -> None:
        default, azure = os.environ.get("OPENAI_BASE_URL"), os.environ.get("AZURE_OPENAI_ENDPOINT")
        fallback = azure if azure and not os.environ.get(OPENAI_KEY) else OPENAI_URL
        if not (url := _web_address(base_url or default or fallback)):
            raise ModelError("The base URL is not a web address. Write it like http://127.0.0.1:8000/v1.")
        if (
            key_variable is not None and not key_variable.isidentifier()
        ):  # it may be the key, so is not quoted
            raise ModelError("The key variable must be the name of an environment variable, like MY_KEY.")
        self.url, self.address = url, _normalised(url)
        self.is_azure = self._is_at(azure)
        self._is_openai = url.scheme == "https" and f".{url.host}".endswith(".api.openai.com")
        self._is_named = key_variable is not None
        is_default = self._is_at(default) if default else self._is_openai
        self._takes_headers = is_default or key_variable == OPENAI_KEY
        if key_variable is None and self.is_azure:
            key_variable = AZURE_TOKEN if os.environ.get(AZURE_TOKEN) else AZURE_KEY
        self.key_variable = key_variable or (OPENAI_KEY if is_default or self._is_openai else None)
        if self._is_named:
            self._key()

    def headers(self) -> dict[str, str]:
        """All that tells this server who is asking."""
        key, extra = self._key() or "none", ambient_headers() if self._takes_headers else {}
        if not all(text.isascii() and text.isprintable() for text in (*extra, *extra.values())):
            raise ModelError(
                "OPENAI_ORG_ID, OPENAI_PROJECT_ID or OPENAI_CUSTOM_HEADERS holds a character that no header "
                "has. Set it again."
            )
        is_bearer = not self.is_azure or self.key_variable == AZURE_TOKEN
        own = {"authorization": f"Bearer {key}"} if is_bearer else {"api-key": key}
        return extra | own if self._is_named else own | extra

    def advice_on_key(self, model: str) -> str:
        if self.key_variable:
            return f"Set {self.key_variable} to a key that may use {model!r} there."
        if self.url.userinfo:
            return "Check the user and password in the base URL."
        return (
            f"It was sent no key. Name the variable that holds its key, as in --key-variable {OPENAI_KEY}, "
            'or as "key_variable" in a file of models.'
        )

    def masked(self, text: str) -> str:
        """Servers quote what they turn down."""
        login = f"{self.url.username}:{self.url.password}"
        secrets = [login, base64.b64encode(login.encode()).decode(), self.url.password]
        secrets += [value for name, value in self.url.params.multi_items() if name != "api-version"]
        secrets += [value.rpartition(" ")[2] for value in self.headers().values()]
        for secret in sorted(secrets, key=len, reverse=True):
            text = text.replace(secret, "<key>") if len(secret) >= SHORTEST_SECRET else text
        return text

    def _key(self) -> str:
        if not (variable := self.key_variable):
            return ""
        key = os.environ.get(variable, "").strip()
        if not key and (self._is_named or self._is_openai or self.is_azure):
            other = "" if self._is_named else ", or give the base URL of your own server"
            raise ModelError(f"{variable} is not set. Set it to the key of {self.address}{other}.")
        if not re.fullmatch(r"[!-~]*", key):
            raise ModelError(f"{variable} holds a space or a character that no key has. Set it again.")
        return key

    def _is_at(self, base_url: str | None) -> bool:
        url = _web_address(base_url or "")
        return url is not None and _normalised(url) == self.address


def ambient_headers() -> dict[str, str]:
    """Those that the openai package takes from the environment, and would send to any server."""
    billing = {name: os.environ[each] for name, each in BILLING_VARIABLES.items() if os.environ.get(each)}
    lines = (line.partition(":") for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n"))
    return billing | {name.strip().lower(): value.strip() for name, colon, value in lines if colon}


def _web_address(text: str) -> httpx2.URL | None:
    try:
        url = httpx2.URL(text)
        has_port = url.port is None or 0 < url.port < 2**16
        is_valid = url.scheme in ("http", "https") and url.host and has_port
    except (ValueError, httpx2.InvalidURL):
        return None
    return url if is_valid and text.isprintable() and " " not in text else None


def _normalised(url: httpx2.URL) -> str:
    return str(url.copy_with(userinfo=b"", query=None, fragment=None)).rstrip("/")
