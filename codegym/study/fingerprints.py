"""Tells whether an agent, a rule or a wrapper is still the one that a run was begun with."""

import hashlib
import inspect
import sys
from collections.abc import Mapping
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np

from codegym.tape import digest

DEEPEST = 6


def fingerprint(thing: object) -> str:
    """A digest of its code, its arguments and its weights. What that code imports is not looked at."""
    return digest(_described(thing, DEEPEST))[:16]


def _described(thing: object, depth: int) -> object:
    if thing is None or isinstance(thing, str | int | float):
        return thing
    if isinstance(thing, np.ndarray | np.generic):
        return hashlib.sha256(thing.tobytes()).hexdigest()
    if isinstance(thing, type) or inspect.isroutine(thing):
        return _code(thing)
    if not depth:
        return None
    if callable(weights := getattr(thing, "state_dict", None)):  # PyTorch
        return {name: _described(np.asarray(each.cpu()), 0) for name, each in weights().items()}
    if isinstance(thing, partial):
        return _described([thing.func, thing.args, thing.keywords], depth)
    if isinstance(thing, Mapping):
        return {
            str(key): _described(value, depth - 1)
            for key, value in thing.items()
            if isinstance(key, str | int)
        }
    if isinstance(thing, list | tuple):
        return [_described(each, depth - 1) for each in thing]
    # Private state may be a cache, but a user's class keeps its arguments there too.
    kept = {
        name: value
        for name, value in getattr(thing, "__dict__", {}).items()
        if not name.startswith("_") or (_is_users(type(thing)) and _is_constant(value))
    }
    return [_code(type(thing)), _described(kept, depth)]


def _code(thing: Any) -> object:
    """Installed code goes by its name, or a newer release could resume no run."""
    if not _is_users(thing):
        return getattr(thing, "__qualname__", "")
    if isinstance(thing, type):
        # Member by member, as a class that was typed in a notebook has no source, though its methods do.
        return [
            {
                name: _code(value) if inspect.isfunction(value) else repr(value)
                for name, value in map(_unwrapped, vars(kind).items())
                if inspect.isfunction(value) or (_is_constant(value) and not name.startswith("__"))
            }
            if _is_users(kind)
            else kind.__qualname__
            for kind in thing.__mro__
        ]
    if not inspect.isfunction(function := getattr(thing, "__func__", thing)):
        return getattr(thing, "__qualname__", "")
    captured = [*inspect.getclosurevars(function).nonlocals.values(), *(function.__defaults__ or ())]
    return [_source(function), [repr(each) for each in captured if _is_constant(each)]]


def _source(function: FunctionType) -> str:
    try:
        return inspect.getsource(function)
    except OSError:  # it was typed at a prompt
        code = function.__code__
        return repr([code.co_code, code.co_names, *filter(_is_constant, code.co_consts)])


def _unwrapped(member: tuple[str, Any]) -> tuple[str, Any]:
    """The function behind a property, a static method or a class method."""
    name, value = member
    return name, getattr(value, "fget", None) or getattr(value, "__func__", value)


def _is_users(thing: object) -> bool:
    name = str(getattr(thing, "__module__", None) or "builtins")
    file = str(getattr(sys.modules.get(name), "__file__", ""))
    is_installed = "site-packages" in file or name.partition(".")[0] in sys.stdlib_module_names
    return name == "__main__" or not (is_installed or name.startswith("codegym"))


def _is_constant(value: object) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_constant, value))
    return value is None or isinstance(value, str | int | float)
