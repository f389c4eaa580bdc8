"""Tells whether an agent, a rule or a wrapper is still the one that a run was begun with."""

import hashlib
import inspect
from collections.abc import Mapping
from contextlib import suppress
from functools import partial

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
    public = {
        name: value for name, value in getattr(thing, "__dict__", {}).items() if not name.startswith("_")
    }
    return [_code(type(thing)), _described(public, depth)]


def _code(thing: object) -> str:
    """Installed code goes by its name, or a newer release could resume no run."""
    name, module = getattr(thing, "__qualname__", ""), str(getattr(thing, "__module__", ""))
    with suppress(OSError, TypeError):  # it was typed at a prompt, or is built in
        if not module.startswith("codegym") and "site-packages" not in inspect.getfile(thing):  # type: ignore[arg-type]
            return inspect.getsource(thing)  # type: ignore[arg-type]
    return name
