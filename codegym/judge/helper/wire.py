"""Plain data as JSON, the only thing that a program can send to the judge.

Pickle and marshal are unsafe to read from an adversary. Here the worst that a forged message can be is
another value.
"""

import json
import re
import struct
from collections.abc import Iterator
from typing import Any

from .limits import RESULT_NESTING

HEADER = struct.Struct("<I")
"""The length that precedes each message."""
ADDRESS = re.compile(r" at 0x[0-9a-f]{6,}")

_HONEST_EQUALITY = {"builtins", "collections", "decimal", "fractions", "numpy"}
_SUBCLASSED: tuple[type, ...] = (int, float, complex, bytes, list, tuple, dict, set, frozenset)
_MAX_EQUAL_HASHES = 200
_LARGE = 2**999
"""From here on an integer travels in hexadecimal, which takes linear time to read."""


class Opaque:
    """Stands for a result that is not plain data. It equals nothing, but keeps its truth and its items."""

    def __init__(self, text: str, truth: bool, items: list[Any] | None) -> None:
        self._text, self._truth, self._items = text, truth, items

    def __repr__(self) -> str:
        return self._text

    def __bool__(self) -> bool:
        return self._truth

    def __iter__(self) -> Iterator[Any]:
        return iter(self._listed())

    def __len__(self) -> int:
        return len(self._listed())

    def __getitem__(self, index: Any) -> Any:
        return self._listed()[index]

    def _listed(self) -> list[Any]:
        if self._items is None:
            raise TypeError(f"{self._text} is not iterable")
        return self._items


def encode(message: object, with_items: bool = False) -> bytes:
    """`with_items` also lists what generators and other iterables hold, which may never end."""
    return _ENCODER.encode(_flatten(message, with_items, RESULT_NESTING)).encode()


def decode(data: bytes) -> Any:
    """Raises ValueError for anything that `encode` could not have written."""
    try:
        message, _ = _DECODER.raw_decode(data.decode("ascii"))
    except (TypeError, OverflowError, RecursionError) as error:
        raise ValueError("malformed message") from error
    if data.count(b"[") > RESULT_NESTING:
        _flatten(message, False, RESULT_NESTING)  # Deeper data would overflow the stack of whoever reads it.
    return message


def _flatten(value: Any, with_items: bool, depth: int) -> Any:
    kind = type(value)
    if kind is str or kind is float or kind is bool or value is None:
        return value
    if kind is int:
        return value if -_LARGE < value < _LARGE else {"int": hex(value)}
    if depth == 0:
        raise ValueError("the result is nested too deeply")
    if kind is list:
        return _flatten_items(value, with_items, depth - 1)
    if kind is tuple or kind is set or kind is frozenset:
        return {kind.__name__: _flatten_items(list(value), with_items, depth - 1)}
    if kind is dict:
        return {"dict": [_flatten(list(pair), with_items, depth) for pair in value.items()]}
    if kind is bytes:
        return {"bytes": value.hex()}
    if kind is complex:
        return {"complex": [value.real, value.imag]}
    if kind is Opaque:
        return {"opaque": _flatten([value._text, value._truth, value._items], with_items, depth - 1)}
    plain = _as_builtin(value)
    if plain is not None:
        return _flatten(plain, with_items, depth - 1)
    return {"opaque": _flatten(_describe(value, with_items), with_items, depth - 1)}


def _flatten_items(items: list[Any], with_items: bool, depth: int) -> list[Any]:
    """A long list of numbers or texts needs no work per item, which would count as the program's time."""
    if len(items) > 8:
        kinds = set(map(type, items))
        if kinds <= {str, float, bool} or (kinds == {int} and max(map(abs, items)) < _LARGE):
            return items
    return [_flatten(item, with_items, depth) for item in items]


def _as_builtin(value: Any) -> Any:
    """The built-in value that this one equals, such as the dict of a Counter, or None."""
    comparer = next(kind for kind in type(value).__mro__ if "__eq__" in vars(kind))
    if comparer.__module__ not in _HONEST_EQUALITY:
        return None
    if isinstance(value, str):
        return str.__str__(value)
    for builtin in _SUBCLASSED:
        if isinstance(value, builtin):
            return builtin(value)
    if comparer is bytearray:
        return bytes(value)
    if comparer.__module__ == "numpy" and value.shape == ():
        return value.item()
    if comparer.__name__ in ("Fraction", "Decimal"):
        return next((number for number in (int(value), float(value)) if number == value), None)
    return None


def _describe(value: Any, with_items: bool) -> list[Any]:
    kind = type(value)
    is_programs_own = kind.__module__ in ("solution", "__main__")
    text = f"<{kind.__name__} object>" if is_programs_own else ADDRESS.sub("", repr(value))
    try:
        truth = bool(value)
    except ValueError:  # An array has no truth.
        truth = False
    return [text, truth, list(value) if with_items and hasattr(kind, "__iter__") else None]


def _restore(tagged: dict[str, Any]) -> Any:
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
        case "opaque", [str(text), bool(truth), list() | None as items]:
            return Opaque(text, truth, items)
    raise ValueError("unknown tag")


def _refuse_collisions(keys: list[Any]) -> None:
    """Keys chosen to share a hash would cost the judge quadratic time."""
    if len(keys) > _MAX_EQUAL_HASHES:
        hashes = sorted(map(hash, keys))
        if any(a == b for a, b in zip(hashes, hashes[_MAX_EQUAL_HASHES:], strict=False)):
            raise ValueError("too many keys share a hash")


_ENCODER = json.JSONEncoder(separators=(",", ":"), check_circular=False)
_DECODER = json.JSONDecoder(object_hook=_restore)
