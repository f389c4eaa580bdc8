"""Test code's calls of the program, on the program's side: what the arguments and results are made of."""

import collections
import io
import operator
import pickle
import sys
from collections.abc import Callable, Iterator
from enum import Enum
from itertools import islice
from typing import Any

from .limits import RESULT_NESTING
from .values import Parts
from .wire import Writer

_CHANGEABLE = (list, dict, set, bytearray, collections.deque)
_ONE_BY_ONE = 256
"""So many items of an iterator are made only when asked for. Later ones come in growing batches."""

kept: list[Any] = []
"""The program's objects that test code has a handle on."""
call_back: Any = None
"""Calls the function that the test keeps under a handle. Set once a program is served."""


class Arguments:
    """A call's arguments. Both sides know each object in them by its place in the pickle's memo."""

    def __init__(self, pickled: bytes) -> None:
        reader = pickle.Unpickler(io.BytesIO(pickled))
        self.args, self.kwargs = reader.load()
        self._objects: dict[int, Any] = reader.memo.copy()
        self._before = {
            number: _contents(value) for number, value in self._objects.items() if _is_changeable(value)
        }

    def report(self, result: Any) -> bytes:
        """The result, and the new contents of the arguments that changed."""
        changes = [
            [number, _copy(self._objects[number])]
            for number, before in self._before.items()
            if not _is_same(before, _contents(self._objects[number]))
        ]
        return SharingWriter(self._objects).encode(["returned", [result, changes, None]])


class SharingWriter(Writer):
    """Numbers objects, so that what is one object here is one object to the test."""

    def __init__(self, given: dict[int, Any]) -> None:
        super().__init__()
        self._known = {id(value): (number, value) for number, value in given.items() if not callable(value)}

    def flatten_object(self, value: Any, depth: int) -> Any:
        flat = super().flatten_object(value, depth)
        is_envelope = depth >= RESULT_NESTING - 2
        if is_envelope or not (id(value) in self._known or isinstance(value, _CHANGEABLE)):
            return flat
        number, _ = self._known.setdefault(id(value), (-1 - len(self._known), value))
        return {"parts": ["shared", number, flat]}

    def describe(self, value: Any) -> Parts:
        kept.append(value)
        return [*super().describe(value), len(kept) - 1, nature(value)]


def nature(value: Any) -> str:
    if isinstance(value, Iterator):
        return "generator" if type(value).__name__ == "generator" else "iterator"
    return "function" if callable(value) else "object"


class Source:
    """Hands out an iterator's items in batches. An error waits until the items before it are used."""

    def __init__(self, items: Iterator[Any]) -> None:
        self._items, self._taken = items, 0
        self._error: Exception | None = None

    def __call__(self) -> list[Any]:
        batch: list[Any] = []
        if self._error is None:
            try:
                batch.extend(islice(self._items, 1 if self._taken < _ONE_BY_ONE else self._taken // 8))
            except Exception as error:
                self._error = error
        if self._error and not batch:
            raise self._error
        self._taken += len(batch)
        return batch


def stream(next_batch: Callable[[], list[Any]], kind: str) -> Iterator[Any]:
    def generator() -> Iterator[Any]:
        while batch := next_batch():
            yield from batch

    return generator() if kind == "generator" else islice(generator(), None)


# The examiner's pickles name these, for what pickle itself cannot write.


def own_object(handle: int) -> Any:
    return kept[handle]


def next_batch(handle: int) -> list[Any]:
    if not isinstance(kept[handle], Source):
        kept[handle] = Source(kept[handle])
    return list(kept[handle]())


def tests_function(handle: int) -> Callable[..., Any]:
    return lambda *args: call_back(handle, args)


def tests_iterator(handle: int, kind: str) -> Iterator[Any]:
    return stream(tests_function(handle), kind)


def dict_view(items: dict[Any, Any], view: str) -> Any:
    return getattr(items, view)()


def named_tuple(name: str, fields: tuple[str, ...]) -> Any:
    own = _own_class(name)
    return (
        own if getattr(own, "_fields", None) == fields else collections.namedtuple(name, fields, rename=True)
    )


def enum_class(name: str, base: Any, members: dict[str, Any]) -> Any:
    own = _own_class(name)
    return own if isinstance(own, type) and issubclass(own, Enum) else base(name, members)


def _own_class(name: str) -> Any:
    return getattr(sys.modules.get("solution"), name, None)


def _is_changeable(value: Any) -> bool:
    return isinstance(value, _CHANGEABLE) or type(value).__name__ in ("ndarray", "array")


def _contents(value: Any) -> list[Any] | bytes:
    if isinstance(value, dict):
        return [*value, *value.values()]
    return list(value) if isinstance(value, _CHANGEABLE) else bytes(value.tobytes())


def _is_same(before: list[Any] | bytes, after: list[Any] | bytes) -> bool:
    if isinstance(before, bytes):
        return before == after
    return len(before) == len(after) and all(map(operator.is_, before, after))


def _copy(value: Any) -> Any:
    if isinstance(value, dict):
        return dict(value.items())
    return value.copy() if type(value).__name__ == "ndarray" else list(value)
