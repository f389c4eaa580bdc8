"""The standard library's and NumPy's values, taken apart into plain data and put together again.

Only data crosses, never behaviour: a subclass arrives as its base, whatever its `__eq__` says. Modules are
imported once a value needs them, since each would slow every fork.
"""

import builtins
import collections
import math
from collections.abc import Callable
from enum import Enum
from typing import Any

Parts = list[Any]
"""A kind and what it is made of."""

_MAX_FRACTION_BITS = 2**16
"""Reducing a fraction takes quadratic time."""
_ARRAYS_OF_DATA = "biufcmMSU"


class Opaque:
    """Stands for a result that is not data. It equals nothing, but keeps its truth and perhaps its items."""

    def __init__(self, text: str, truth: bool, items: list[Any] | None) -> None:
        self._text, self._truth, self._items = text, truth, items

    def __repr__(self) -> str:
        return self._text

    def __bool__(self) -> bool:
        return self._truth

    def __iter__(self) -> Any:
        return iter(self._listed())

    def __len__(self) -> int:
        return len(self._listed())

    def __getitem__(self, index: Any) -> Any:
        return self._listed()[index]

    def _listed(self) -> list[Any]:
        if self._items is None:
            raise TypeError(f"{self._text} is not iterable")
        return self._items


class PackedArray:
    """An array in the judge's own process, where NumPy's `==` could broadcast it to any size."""

    def __init__(self, parts: Parts) -> None:
        self.parts = parts

    def __repr__(self) -> str:
        return str(self.parts[1])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PackedArray) and self.parts == other.parts

    def __bool__(self) -> bool:
        raise ValueError("the truth value of an array is ambiguous")


def take_apart(value: Any) -> Parts | None:
    """None for an object that is more than data."""
    kind = type(value)
    if isinstance(value, Enum):
        return ["enum", kind.__module__, kind.__name__, value.name, _as_base(value) or _member_alone(value)]
    if isinstance(value, tuple) and hasattr(kind, "_fields"):
        return ["namedtuple", kind.__name__, list(kind._fields), list(tuple.__iter__(value))]
    return _as_base(value)


def put_together(parts: Parts) -> Any:
    """The parts may be forged, so each is checked before it can cost time or memory."""
    match parts:
        case ["plain", value] | ["shared", int(), value]:
            return value
        case ["opaque", str(text), bool(truth), list() | None as items, *_]:
            return Opaque(text, truth, items)
        case ["enum", str(), str(), _, list(base)]:
            return put_together(base)
        case ["namedtuple", str(), list(), list(items)]:
            return tuple(items)
        case ["type", str(name)] if isinstance(getattr(builtins, name), type):
            return getattr(builtins, name)
        case ["range" | "slice" as name, start, stop, step]:
            return getattr(builtins, name)(start, stop, step)
        case ["bytearray", bytes(data)]:
            return bytearray(data)
        case ["keys" | "values" | "items" as view, dict(items)]:
            return getattr(items, view)()
        case ["OrderedDict" | "Counter" as name, dict(items)]:
            return getattr(collections, name)(items)
        case ["defaultdict", factory, dict(items)]:
            return collections.defaultdict(factory if callable(factory) else None, items)
        case ["deque", list(items), longest]:
            return collections.deque(items, longest)
        case ["array", str(code), list(items)]:
            return __import__("array").array(code, items)
        case ["date" | "time" | "datetime" | "timedelta" | "timezone" as name, list(fields), dict(named)]:
            return getattr(__import__("datetime"), name)(*fields, **named)
        case ["ZoneInfo", str(key)]:
            return __import__("zoneinfo").ZoneInfo(key)
        case ["Decimal", str(text)]:
            return __import__("decimal").Decimal(text)
        case ["Fraction", int(above), int(below)] if _is_small_fraction(above, below):
            return __import__("fractions").Fraction(above, below)
        case ["UUID", int(number)]:
            return __import__("uuid").UUID(int=number)
        case ["Path" | "PurePosixPath" | "PureWindowsPath" as name, str(text)]:
            return getattr(__import__("pathlib"), name)(text)
        case ["SimpleNamespace", dict(attributes)]:
            return __import__("types").SimpleNamespace(**attributes)
        case ["scalar", str(dtype), bytes(data)]:
            return unpack_array(dtype, [], data)[()]
        case ["ndarray", str(), str(dtype), list(shape), bytes(data)]:
            return unpack_array(dtype, shape, data) if set(shape) <= {1} else PackedArray(parts)
    raise ValueError("unknown kind of value")


def unpack_array(dtype: str, shape: list[int], data: bytes) -> Any:
    import numpy as np

    return np.frombuffer(data, dtype, math.prod(shape)).reshape(shape).copy()


def _as_base(value: Any) -> Parts | None:
    for base in type(value).__mro__:
        if split := _SPLITTERS.get(f"{str(base.__module__).partition('.')[0]}.{base.__name__}"):
            return split(base, value)
    return None


def _member_alone(member: Enum) -> Parts:
    return ["opaque", repr(member), bool(member), None]


def _is_small_fraction(above: int, below: int) -> bool:
    return min(above.bit_length(), below.bit_length()) <= _MAX_FRACTION_BITS


def _fraction(_: type, value: Any) -> Parts | None:
    ratio = int(value.numerator), int(value.denominator)
    return ["Fraction", *ratio] if _is_small_fraction(*ratio) else None


def _with_fields(*names: str) -> Callable[[type, Any], Parts]:
    return lambda base, value: [base.__name__, [getattr(value, name) for name in names], {}]


def _with_zone(*names: str) -> Callable[[type, Any], Parts]:
    def split(base: type, value: Any) -> Parts:
        zone = value.tzinfo
        if zone is not None and _as_base(zone) is None:  # Of the program's own making.
            zone = None if value.utcoffset() is None else __import__("datetime").timezone(value.utcoffset())
        return [base.__name__, [getattr(value, name) for name in names], {"tzinfo": zone, "fold": value.fold}]

    return split


def _array(_: type, value: Any) -> Parts | None:
    array = __import__("numpy").asarray(value)
    if array.dtype.kind not in _ARRAYS_OF_DATA:
        return None
    return ["ndarray", repr(array), array.dtype.str, list(array.shape), array.tobytes()]


def _scalar(_: type, value: Any) -> Parts | None:
    return ["scalar", value.dtype.str, value.tobytes()] if value.dtype.kind in _ARRAYS_OF_DATA else None


_DAY, _CLOCK = ("year", "month", "day"), ("hour", "minute", "second", "microsecond")
_SPLITTERS: dict[str, Callable[[Any, Any], Parts | None]] = {
    "builtins.int": lambda _, value: ["plain", int.__int__(value)],
    "builtins.float": lambda _, value: ["plain", float.__float__(value)],
    "builtins.complex": lambda _, value: ["plain", complex.__complex__(value)],
    "builtins.str": lambda _, value: ["plain", str.__str__(value)],
    **dict.fromkeys(
        ("builtins.bytes", "builtins.list", "builtins.tuple", "builtins.set", "builtins.frozenset"),
        lambda base, value: ["plain", base(base.__iter__(value))],
    ),
    **dict.fromkeys(
        ("builtins.dict", "builtins.mappingproxy", "collections.Mapping"),
        lambda base, value: ["plain", dict(base.items(value))],
    ),
    "builtins.memoryview": lambda _, value: ["plain", value.tobytes()],
    "builtins.bytearray": lambda _, value: ["bytearray", bytes(value)],
    "builtins.range": lambda _, value: ["range", value.start, value.stop, value.step],
    "builtins.slice": lambda _, value: ["slice", value.start, value.stop, value.step],
    "builtins.type": lambda _, value: ["type", value.__name__] if value in vars(builtins).values() else None,
    "builtins.dict_keys": lambda _, value: ["keys", dict.fromkeys(value)],
    "builtins.dict_values": lambda _, value: ["values", dict(enumerate(value))],
    "builtins.dict_items": lambda _, value: ["items", dict(value)],
    "collections.Set": lambda _, value: ["plain", set(value)],
    "collections.UserList": lambda _, value: ["plain", value.data],
    "collections.UserString": lambda _, value: ["plain", value.data],
    "collections.OrderedDict": lambda base, value: ["OrderedDict", dict(base.items(value))],
    "collections.Counter": lambda base, value: ["Counter", dict(base.items(value))],
    "collections.defaultdict": lambda _, value: ["defaultdict", value.default_factory, dict(value)],
    "collections.deque": lambda base, value: ["deque", list(base.__iter__(value)), value.maxlen],
    "array.array": lambda base, value: ["array", value.typecode, base.tolist(value)],
    "datetime.date": _with_fields(*_DAY),
    "datetime.time": _with_zone(*_CLOCK),
    "datetime.datetime": _with_zone(*_DAY, *_CLOCK),
    "datetime.timedelta": _with_fields("days", "seconds", "microseconds"),
    "datetime.timezone": lambda _, value: ["timezone", list(value.__getinitargs__()), {}],
    "zoneinfo.ZoneInfo": lambda _, value: ["ZoneInfo", value.key] if value.key else None,
    "decimal.Decimal": lambda base, value: ["Decimal", base.__str__(value)],
    "fractions.Fraction": _fraction,
    "uuid.UUID": lambda _, value: ["UUID", value.int],
    **dict.fromkeys(
        ("pathlib.Path", "pathlib.PurePosixPath", "pathlib.PureWindowsPath"),
        lambda base, value: [base.__name__, str(value)],
    ),
    "types.SimpleNamespace": lambda _, value: ["SimpleNamespace", dict(vars(value))],
    "numpy.ndarray": _array,
    "numpy.generic": _scalar,
    f"{__name__.partition('.')[0]}.PackedArray": lambda _, value: value.parts,
    f"{__name__.partition('.')[0]}.Opaque": lambda _, value: [
        "opaque",
        repr(value),
        bool(value),
        value._items,
    ],
}
