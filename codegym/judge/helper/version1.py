"""How version 1 of the judge passes values, for the tapes whose prompts quote its outcomes."""

import builtins
import pickle
from collections.abc import Callable
from typing import Any

from . import wire
from .channel import Channel
from .values import Opaque, Parts

_HONEST_EQUALITY = {"builtins", "collections", "decimal", "fractions", "numpy"}
_SUBCLASSED: tuple[type, ...] = (int, float, complex, bytes, list, tuple, dict, set, frozenset)


class Writer(wire.Writer):
    def parts(self, value: Any) -> Parts:
        if type(value) is Opaque:
            return ["opaque", repr(value), bool(value), value._items]
        plain = _as_builtin(value)
        return self.describe(value) if plain is None else ["plain", plain]


class Arguments:
    def __init__(self, pickled: bytes) -> None:
        self.args, self.kwargs = pickle.loads(pickled)

    def report(self, result: Any) -> bytes:
        given = [*self.args, *self.kwargs.values()]
        changed = [value if isinstance(value, list | dict | set) else None for value in given]
        same = next((i for i, value in enumerate(changed) if value is result is not None), None)
        return Writer(with_items=True).encode(["returned", [result, changed, same]])


class Caller:
    def __init__(self, channel: Channel, names: dict[str, Any]) -> None:
        self._channel = channel

    def proxy(self, name: str) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            self._channel.send("call_for_test", name, pickle.dumps((args, kwargs)))
            kind, *reply = wire.decode(self._channel.receive())
            if kind == "raised":
                raise _rebuild(*reply[:3])
            result, changed, same = reply[0]
            given = [*args, *kwargs.values()]
            for original, new in zip(given, changed, strict=True):
                _update(original, new)
            return result if same is None else given[same]

        return call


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


def _rebuild(name: str, message: str, builtin: str) -> Exception:
    base = getattr(builtins, builtin, None)
    # StopIteration would quietly end a test's loop.
    if not (isinstance(base, type) and issubclass(base, Exception)) or base is StopIteration:
        base = RuntimeError
    error: Exception = base.__new__(type(name, (base,), {}))
    error.args = (message,)
    return error


def _update(original: Any, new: Any) -> None:
    if isinstance(original, list | dict | set) and isinstance(original, type(new)) and original != new:
        original.clear()
        original.extend(new) if isinstance(original, list) else original.update(new)
