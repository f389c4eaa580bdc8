"""Data as JSON, the only thing that a program can send to the judge.

Pickle and marshal are unsafe to read from an adversary. Here the worst that a forged message can be is
another value.
"""

import json
import re
import struct
from collections.abc import Callable
from functools import partial
from typing import Any

from .limits import RESULT_NESTING
from .values import Parts, put_together, take_apart

HEADER = struct.Struct("<I")
"""The length that precedes each message."""
ADDRESS = re.compile(r" at 0x[0-9a-f]{6,}")

_MAX_EQUAL_HASHES = 200
_LARGE = 2**999
"""From here on an integer travels in hexadecimal, which takes linear time to read."""


class Writer:
    """`with_items` also lists what generators and other iterables hold, which may never end."""

    def __init__(self, with_items: bool = False) -> None:
        self._with_items = with_items

    def encode(self, message: object) -> bytes:
        return _ENCODER.encode(self.flatten(message, RESULT_NESTING)).encode()

    def flatten(self, value: Any, depth: int) -> Any:
        kind = type(value)
        if kind is str or kind is float or kind is bool or value is None:
            return value
        if kind is int:
            return value if -_LARGE < value < _LARGE else {"int": hex(value)}
        if depth == 0:
            raise ValueError("the result is nested too deeply")
        return self.flatten_object(value, depth - 1)

    def flatten_object(self, value: Any, depth: int) -> Any:
        kind = type(value)
        if kind is list:
            return self.flatten_items(value, depth)
        if kind is tuple or kind is set or kind is frozenset:
            return {kind.__name__: self.flatten_items(list(value), depth)}
        if kind is dict:
            return {"dict": [[self.flatten(k, depth), self.flatten(v, depth)] for k, v in value.items()]}
        if kind is bytes:
            return {"bytes": value.hex()}
        if kind is complex:
            return {"complex": [value.real, value.imag]}
        match self.parts(value):
            case ["plain", plain]:
                return self.flatten(plain, depth)
            case parts:
                return {"parts": self.flatten(parts, depth)}

    def flatten_items(self, items: list[Any], depth: int) -> list[Any]:
        """A long list of numbers or texts needs no work per item, which would count as the program's time."""
        if len(items) > 8:
            kinds = set(map(type, items))
            if kinds <= {str, float, bool} or (
                kinds == {int} and -_LARGE < min(items) <= max(items) < _LARGE
            ):
                return items
        return [self.flatten(item, depth) for item in items]

    def parts(self, value: Any) -> Parts:
        return take_apart(value) or self.describe(value)

    def describe(self, value: Any) -> Parts:
        kind = type(value)
        is_programs_own = kind.__module__ in ("solution", "__main__")
        text = f"<{kind.__name__} object>" if is_programs_own else ADDRESS.sub("", repr(value))
        try:
            truth = bool(value)
        except ValueError:  # An array has no truth.
            truth = False
        return [
            "opaque",
            text,
            truth,
            list(value) if self._with_items and hasattr(kind, "__iter__") else None,
        ]


def encode(message: object) -> bytes:
    return Writer().encode(message)


def decode(data: bytes) -> Any:
    """Raises ValueError for anything that a Writer could not have written."""
    try:
        message, _ = _DECODER.raw_decode(data.decode("ascii"))
        if data.count(b"[") > RESULT_NESTING:
            Writer().flatten(message, RESULT_NESTING)  # Deeper data would overflow its reader's stack.
    except Exception as error:
        raise ValueError("malformed message") from error
    return message


def decoder(build: Callable[[Parts], Any]) -> json.JSONDecoder:
    return json.JSONDecoder(object_hook=partial(_restore, build))


def _restore(build: Callable[[Parts], Any], tagged: dict[str, Any]) -> Any:
    [(tag, content)] = tagged.items()
    match tag, content:
        case "tuple", list():
            return tuple(content)
        case "dict", list():
            _refuse_collisions([key for key, _ in content])
            return dict(content)
        case "set" | "frozenset", list():
            _refuse_collisions(content)
            return set(content) if tag == "set" else frozenset(content)
        case "int", str():
            return int(content, 16)
        case "bytes", str():
            return bytes.fromhex(content)
        case "complex", [float(real), float(imaginary)]:
            return complex(real, imaginary)
        case "parts", list():
            return build(content)
    raise ValueError("unknown tag")


def _refuse_collisions(keys: list[Any]) -> None:
    """Keys chosen to share a hash would cost the judge quadratic time."""
    if len(keys) > _MAX_EQUAL_HASHES:
        hashes = sorted(map(hash, keys))
        if any(a == b for a, b in zip(hashes, hashes[_MAX_EQUAL_HASHES:], strict=False)):
            raise ValueError("too many keys share a hash")


_ENCODER = json.JSONEncoder(separators=(",", ":"), check_circular=False)
_DECODER = decoder(put_together)
