"""Test code's calls of the program, on the examiner's side.

The program is sent arguments and never what its result is compared with.
"""

import collections
import contextlib
import copy
import io
import operator
import pickle
import sys
from collections.abc import Callable, Iterator
from enum import Enum, EnumType
from functools import cache, partial
from types import FunctionType
from typing import Any

from . import crossing
from .channel import Channel
from .values import Parts, put_together, unpack_array
from .wire import decoder

_VIEWS = {
    type(getattr(kind(), view)()): view
    for kind in (dict, collections.OrderedDict)
    for view in ("keys", "values", "items")
}
_TEST_FRAMEWORKS = ("unittest", "_pytest")
"""Some of their exceptions end a test without failing it."""


class Caller:
    def __init__(self, channel: Channel, names: dict[str, Any]) -> None:
        self._channel, self._names = channel, names
        self._lent: list[Callable[..., Any]] = []
        self._shared: dict[int, Any] = {}
        self._decoder = decoder(self._build)

    def proxy(self, name: str) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            return self._exchange("call_for_test", name, args, kwargs)

        call.__name__ = call.__qualname__ = name
        call.__module__ = "tests"
        return call

    def apply(self, function: Any, *args: Any, **kwargs: Any) -> Any:
        """Calls a function in the program's process."""
        return self._exchange("apply", "", (function, *args), kwargs)

    def lend(self, function: Callable[..., Any]) -> int:
        self._lent.append(function)
        return len(self._lent) - 1

    def _exchange(self, action: str, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        pickler = _Pickler(self)
        self._channel.send(action, name, pickler.dumps((args, kwargs)))
        given = dict(pickler.memo.copy().values())
        while True:
            match self._receive(given):
                case ["returned", [result, changes, _]]:
                    for number, contents in changes:
                        _update(given[number], contents)
                    return result
                case ["returned", [handle, arguments]]:
                    self._channel.send("resume", "", self._answer(handle, arguments))
                case [_, name, message, _, classes, arguments]:
                    raise _rebuild(name, message, classes, arguments)
                case _:
                    raise RuntimeError("the result could not be read")

    def _receive(self, given: dict[int, Any]) -> Any:
        self._shared = dict(given)
        return self._decoder.raw_decode(self._channel.receive().decode())[0]

    def _answer(self, handle: int, arguments: list[Any]) -> bytes:
        try:
            return _Pickler(self).dumps((self._lent[handle](*arguments), None))
        except Exception as error:
            return _Pickler(self).dumps((None, error))

    def _build(self, parts: Parts) -> Any:
        kind: Any
        match parts:
            case ["shared", number, value]:
                return self._shared.setdefault(number, value)
            case ["opaque", _, _, _, handle, "generator" | "iterator" as kind]:
                return crossing.stream(partial(self.apply, crossing.next_batch, handle), kind)
            case ["opaque", _, truth, _, handle, kind]:
                return (_RemoteFunction if kind == "function" else _Remote)(self, handle, truth)
            case ["ndarray", _, *packed]:
                return unpack_array(*packed)
            case ["namedtuple", name, fields, items]:
                kind = self._names.get(name)
                is_known = isinstance(kind, type) and getattr(kind, "_fields", None) == tuple(fields)
                return tuple.__new__(kind if is_known else _named_tuple(name, *fields), items)
            case ["enum", module, name, member, base]:
                kind = self._names.get(name) or getattr(sys.modules.get(module), name, None)
                if isinstance(kind, EnumType) and member in kind.__members__:
                    return kind[member]
                return self._build(base)
        return put_together(parts)


def _forwarded(function: Any) -> Callable[..., Any]:
    return lambda remote, *args: remote._caller.apply(function, remote, *args)


def _between_remotes(function: Any) -> Callable[..., Any]:
    return lambda a, b: a._caller.apply(function, a, b) if isinstance(b, _Remote) else NotImplemented


class _Remote:
    """An object that stays with the program. It can be read, and meet its like, but not the test's values."""

    def __init__(self, caller: Caller, handle: int, truth: bool) -> None:
        self._caller, self._handle, self._truth = caller, handle, truth

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # NumPy would follow the pointer in an `__array_interface__`.
            raise AttributeError(name)
        found = self._caller.apply(getattr, self, name)
        return (lambda: found()) if isinstance(found, _RemoteFunction) else found

    def __eq__(self, other: object) -> bool:
        if not (isinstance(other, _Remote) and self._caller.apply(operator.eq, self, other)):
            return False
        with contextlib.suppress(Exception):  # One that equals anything is no answer.
            return not self._caller.apply(operator.eq, self, object())
        return True

    def __hash__(self) -> int:
        return int(self._caller.apply(hash, self))

    def __bool__(self) -> bool:
        return self._truth

    __getitem__, __iter__, __len__ = map(_forwarded, (operator.getitem, iter, len))
    __repr__, __str__, __format__, __int__, __float__ = map(_forwarded, (repr, str, format, int, float))
    __neg__, __abs__, __copy__ = map(_forwarded, (operator.neg, abs, copy.copy))
    __lt__, __le__ = map(_between_remotes, (operator.lt, operator.le))
    __add__, __sub__ = map(_between_remotes, (operator.add, operator.sub))
    __mul__, __truediv__ = map(_between_remotes, (operator.mul, operator.truediv))
    __and__, __or__ = map(_between_remotes, (operator.and_, operator.or_))

    def __deepcopy__(self, _: object) -> Any:
        return self._caller.apply(copy.deepcopy, self)


class _RemoteFunction(_Remote):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._caller.apply(self, *args, **kwargs)


class _Pickler(pickle.Pickler):
    """Also writes what belongs to the test. Its functions and iterators stay here, and are called back."""

    def __init__(self, caller: Caller) -> None:
        self._caller, self._file = caller, io.BytesIO()
        super().__init__(self._file, protocol=4)  # From 5 on, an array and its buffer would be two objects.

    def dumps(self, value: Any) -> bytes:
        self.dump(value)
        return self._file.getvalue()

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if isinstance(value, _Remote):
            return crossing.own_object, (value._handle,)
        if kind in _VIEWS:
            return crossing.dict_view, (dict(value.mapping), _VIEWS[kind])
        if isinstance(value, Iterator) and kind.__module__ in ("builtins", "itertools"):
            return crossing.tests_iterator, (
                self._caller.lend(crossing.Source(value)),
                crossing.nature(value),
            )
        if kind is FunctionType and (value.__module__ == "tests" or "<" in value.__qualname__):
            return crossing.tests_function, (self._caller.lend(value),)
        if isinstance(value, type) and value.__module__ in ("tests", __name__):
            if issubclass(value, Enum):
                members = {name: member.value for name, member in value.__members__.items()}
                return crossing.enum_class, (value.__name__, value.__bases__[-1], members)
            if hasattr(value, "_fields"):
                return crossing.named_tuple, (value.__name__, value._fields)
        return NotImplemented


@cache
def _named_tuple(name: str, *fields: str) -> Any:
    return collections.namedtuple(name, fields, rename=True)


def _update(original: Any, contents: Any) -> None:
    """Repeats on the test's own argument what the function did to its copy."""
    if isinstance(original, dict):
        original.clear()
        for key, value in contents.items():
            original[key] = value
    elif isinstance(original, set | collections.deque):
        original.clear()
        original.update(contents) if isinstance(original, set) else original.extend(contents)
    elif type(original).__name__ == "ndarray":
        original[...] = contents
    else:
        del original[:]
        original.extend(contents)


def _rebuild(name: str, message: str, classes: list[list[str]], arguments: list[Any]) -> BaseException:
    """As the first of the exception's classes that the test can know."""
    found = (getattr(sys.modules.get(module), kind, None) for module, kind in classes)
    base: Any = next(filter(_may_be_raised, found), RuntimeError)
    error: BaseException = base.__new__(base)
    error.args = tuple(arguments)
    if isinstance(error, SystemExit):
        error.code = arguments[0] if arguments else None
    if base.__name__ != name or str(error) != message:
        error = base.__new__(type(name, (base,), {"__str__": lambda _: message}))
        error.args = tuple(arguments)
    return error


def _may_be_raised(kind: Any) -> bool:
    """StopIteration would quietly end a test's loop."""
    return (
        isinstance(kind, type)
        and issubclass(kind, Exception | SystemExit)
        and not issubclass(kind, StopIteration)
        and not any(base.__module__.startswith(_TEST_FRAMEWORKS) for base in kind.__mro__)
    )
