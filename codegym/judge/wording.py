"""Turns what a program did into the short, repeatable text of an Outcome."""

import hashlib
import sys

from codegym.problems.literals import to_source
from codegym.sandbox.helper.wire import ADDRESS
from codegym.sandbox.policy import numpy_folder

MAX_OUTPUT_CHARACTERS = 200


def show_value(value: object) -> str:
    return show_text(describe(value))


def describe(value: object) -> str:
    try:
        return to_source(value)
    except ValueError:  # It holds an integer of more digits than Python will print.
        return f"<{type(value).__name__} object>"


def show_error(name: str, message: str, scratch: str) -> str:
    for folder, stand_in in ((scratch, "."), (numpy_folder(), "numpy"), (f"{sys.base_prefix}/lib", "lib")):
        if folder:
            message = message.replace(folder, stand_in)
    return show_text(f"{name}: {message}" if message else name)


def show_text(text: str) -> str:
    data = ADDRESS.sub("", text).encode(errors="backslashreplace")  # A lone surrogate cannot be stored.
    text = data.decode()
    if len(text) <= MAX_OUTPUT_CHARACTERS:
        return text
    ending = f"... [{hashlib.sha256(data).hexdigest()[:12]}]"
    return text[: MAX_OUTPUT_CHARACTERS - len(ending)] + ending
