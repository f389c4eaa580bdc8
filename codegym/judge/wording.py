"""Turns what a program did into the short, repeatable text of an Outcome."""

import hashlib
import re
import sys

from codegym.problems.literals import to_source
from codegym.sandbox.helper.wire import ADDRESS
from codegym.sandbox.packages import Kit, offered

MAX_OUTPUT_CHARACTERS = 200
MAX_FAILURE_CHARACTERS = 800


def show_value(value: object) -> str:
    return show_text(describe(value))


def describe(value: object) -> str:
    try:
        return to_source(value)
    except ValueError:  # It holds an integer of more digits than Python will print.
        return f"<{type(value).__name__} object>"


def show_error(name: str, message: str, scratch: str) -> str:
    return show_text(_without_paths(f"{name}: {message}" if message else name, scratch))


def show_failure(text: str, scratch: str) -> str:
    """Long lines are cut first, which leaves room for pytest's last ones."""
    lines = ADDRESS.sub("", _without_paths(text, scratch)).split("\n")
    lines = [re.sub(r" id='\d+'", "", line) for line in lines]  # A mock's address.
    return show_text("\n".join(map(show_text, lines)), MAX_FAILURE_CHARACTERS)


def show_text(text: str, limit: int = MAX_OUTPUT_CHARACTERS) -> str:
    data = ADDRESS.sub("", text).encode(errors="backslashreplace")  # A lone surrogate cannot be stored.
    text = data.decode()
    if len(text) <= limit:
        return text
    ending = f"... [{hashlib.sha256(data).hexdigest()[:12]}]"
    return text[: limit - len(ending)] + ending


def _without_paths(text: str, scratch: str) -> str:
    text = text.replace(scratch, ".")
    if numpy := offered(Kit()).get("numpy"):
        text = text.replace(f"{numpy.parent}/", "")
    return text.replace(f"{sys.base_prefix}/lib", "lib")
