"""Tells whether an agent, a rule or a wrapper is still the one that a run was begun with."""

import dis
import hashlib
import inspect
import json
import logging
import sys
from collections import deque
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from functools import cached_property, partial
from importlib import import_module
from importlib.util import find_spec
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegym.tape import digest

DEEPEST = 6
OURS = ("codegym", "codegym_agents")


def fingerprint(thing: object) -> str:
    """A digest of its arguments, its weights, and all the user's code and values that its own code names.

    The rest of its file does not count, so that another agent can be added there.
    """
    return digest(_Description().of(thing))[:16]


class _Description:
    def __init__(self) -> None:
        self._followed: list[object] = []

    def of(self, thing: object, depth: int = DEEPEST) -> object:
        if thing is None or isinstance(thing, str | int | float):
            return thing
        if hasattr(type(thing), "__array__"):  # of NumPy, PyTorch or pandas
            array = _as_array(thing)
            is_plain = not array.dtype.hasobject
            return hashlib.sha256(array.tobytes()).hexdigest() if is_plain else self.of(array.tolist(), 3)
        if isinstance(thing, property | cached_property):
            return self.of(thing.fget if isinstance(thing, property) else thing.func)
        if isinstance(thing, type) or inspect.isroutine(thing):
            return self._code(thing)
        if not depth or isinstance(thing, ModuleType | logging.Logger):
            return None
        if callable(weights := getattr(thing, "state_dict", None)):  # PyTorch
            if not _is_users(type(thing)):
                return self.of(weights())
            return [self.of(weights()), self._code(type(thing)), self.of(_public(thing), depth)]
        if isinstance(thing, partial):
            return self.of([thing.func, thing.args, thing.keywords], depth)
        if isinstance(thing, Mapping):
            return {self._key(key): self.of(value, depth - 1) for key, value in thing.items()}
        if isinstance(thing, Set):
            return sorted(map(self._key, thing))
        if isinstance(thing, list | tuple | deque):
            return [self.of(each, depth - 1) for each in thing]
        return [self._code(type(thing)), self.of(_state(thing), depth)]

    def _key(self, key: object) -> str:
        return str(key) if isinstance(key, str | int) else json.dumps(self.of(key, 2), sort_keys=True)

    def _code(self, thing: Any) -> object:
        """Installed code goes by its name, or a newer release could resume no run."""
        if inspect.ismethod(thing) and _is_users(thing):
            return [self._code(thing.__func__), self.of(thing.__self__, 2)]
        if not isinstance(thing, type | FunctionType) and hasattr(thing, "__wrapped__"):
            return self.of(thing.__wrapped__)  # a static or class method, or a cache
        if not _is_users(thing) or any(thing is each for each in self._followed):
            return getattr(thing, "__qualname__", "")
        self._followed.append(thing)
        if isinstance(thing, FunctionType):
            return [_source(thing.__code__), self.of(dict(_named_by(thing)))]
        if not isinstance(thing, type):
            return getattr(thing, "__qualname__", "")
        # Member by member, as a class that was typed in a notebook has no source, though its methods do.
        members = {
            name: value
            for name, value in vars(thing).items()
            if inspect.isfunction(value) or not name.startswith("__")
        }
        return [self.of(members), *map(self._code, thing.__bases__)]


def _state(thing: object) -> dict[str, object]:
    """What is private is a cache in codegym and in libraries, and may be an argument in a user's class."""
    kind, attributes = type(thing), getattr(thing, "__dict__", {})
    is_ours = kind.__module__.partition(".")[0] in OURS
    if _is_users(kind) or (hasattr(kind, "act") and not is_ours):
        slots = inspect.getmembers(kind, inspect.ismemberdescriptor)
        return attributes | {name: getattr(thing, name, None) for name, _ in slots}
    if not (attributes or is_ours) and "0x" not in (text := repr(thing)):  # a path, a fraction or a pattern
        return {"value": text}
    return _public(thing)


def _public(thing: object) -> dict[str, object]:
    return {name: value for name, value in getattr(thing, "__dict__", {}).items() if not name.startswith("_")}


def _as_array(thing: Any) -> NDArray[Any]:
    if hasattr(thing, "detach"):  # NumPy has no bfloat16
        thing = thing.detach().cpu()
        return np.asarray(thing.float() if thing.is_floating_point() and thing.itemsize < 4 else thing)
    return np.asarray(thing)


def _named_by(function: FunctionType) -> Iterator[tuple[str, object]]:
    """Its defaults, what it closes over, and the globals and members of the user's modules that it names."""
    yield "defaults", [function.__defaults__, function.__kwdefaults__]
    scope = dict(inspect.getclosurevars(function).nonlocals)
    instructions = [each for code in _nested(function.__code__) for each in dis.get_instructions(code)]
    for each in instructions:
        if each.opname in ("LOAD_GLOBAL", "LOAD_NAME") and each.argval in function.__globals__:
            scope[each.argval] = function.__globals__[each.argval]
        elif each.opname == "IMPORT_NAME":
            scope |= _imported(each.argval, function.__globals__.get("__package__") or "")
    names = sorted({name for code in _nested(function.__code__) for name in code.co_names})
    pending, opened = deque(scope.items()), set[ModuleType]()
    while pending:
        name, value = pending.popleft()
        if not isinstance(value, ModuleType):
            yield name, value
        elif value not in opened and _is_users_module(value.__name__):
            opened.add(value)
            for each_name in names if hasattr(value, "__path__") else ():
                _imported(f"{value.__name__}.{each_name}", "")  # `from package import module`
            pending += [(f"{name}.{each}", vars(value)[each]) for each in names if each in vars(value)]


def _imported(name: str, package: str) -> dict[str, ModuleType]:
    """The user's modules that an import within a function may mean. No library is imported for this."""
    modules = {}
    for whole in filter(None, (name, package and f"{package}.{name}".rstrip("."))):
        with suppress(ImportError, ValueError):
            if _is_users_module(whole):
                modules[whole] = import_module(whole)
    return modules


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _source(code: CodeType) -> str:
    try:
        return inspect.getsource(code)
    except OSError:  # it was typed at a prompt
        return repr(
            [
                (each.co_code, each.co_names, [value for value in each.co_consts if _is_constant(value)])
                for each in _nested(code)
            ]
        )


def _is_users(thing: object) -> bool:
    return _is_users_module(str(getattr(thing, "__module__", None) or "builtins"))


def _is_users_module(name: str) -> bool:
    top = name.partition(".")[0]
    if top == "__main__":
        return True
    if top in OURS or top in sys.stdlib_module_names:
        return False
    spec = getattr(sys.modules[top], "__spec__", None) if top in sys.modules else find_spec(top)
    place = str(spec and (spec.origin or spec.submodule_search_locations))
    return "site-packages" not in place and "dist-packages" not in place


def _is_constant(value: object) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_constant, value))
    return value is None or isinstance(value, str | int | float)
