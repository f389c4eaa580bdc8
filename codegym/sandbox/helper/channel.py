"""A child's end of its connection to the judge."""

import marshal
import os
from typing import Any

from .wire import HEADER, encode

_MESSAGE_CHARACTERS = 10_000
_PLAIN = (str, int, float, bool, type(None))


class Channel:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def receive(self) -> Any:
        [size] = HEADER.unpack(self._read(HEADER.size))
        return marshal.loads(self._read(size))

    def send(self, *message: object) -> None:
        self.write(encode(list(message)))

    def write(self, data: bytes) -> None:
        rest = memoryview(HEADER.pack(len(data)) + data)
        while rest:
            rest = rest[os.write(self._descriptor, rest) :]

    def send_error(self, error: BaseException) -> None:
        builtin = next(kind for kind in type(error).__mro__ if kind.__module__ == "builtins")
        classes = [[str(kind.__module__), kind.__name__] for kind in type(error).__mro__]
        message = _message(error)
        is_brief = all(type(each) in _PLAIN for each in error.args) and len(message) < _MESSAGE_CHARACTERS
        arguments = list(error.args) if is_brief else [message]
        self.send("raised", type(error).__name__, message, builtin.__name__, classes, arguments)

    def _read(self, size: int) -> bytearray:
        data = bytearray()
        while len(data) < size:
            chunk = os.read(self._descriptor, size - len(data))
            if not chunk:
                os._exit(0)
            data += chunk
        return data


def _message(error: BaseException) -> str:
    if isinstance(error, SyntaxError) and error.lineno:
        return f"{error.msg} (line {error.lineno})"
    if isinstance(error, RecursionError):
        return "maximum recursion depth exceeded"  # The rest of the text depends on where the stack ended.
    try:
        return str(error)[:_MESSAGE_CHARACTERS]
    except Exception:
        return ""
