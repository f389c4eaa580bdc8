"""The child that runs a problem's own test code and checker, apart from the program under test."""

import builtins
import contextlib
import pickle
from collections.abc import Callable
from typing import Any

from .channel import Channel
from .wire import decode


def serve_tests(channel: Channel, starter: str, setup: str, functions: list[str], checker: str) -> None:
    """`functions` are the program's: the test code gets proxies that ask the judge to call them."""
    import random  # Not before the helper has seeded it.

    names: dict[str, Any] = {"__name__": "tests"}
    checker_names: dict[str, Any] = {"__name__": "checker"}
    with contextlib.suppress(Exception):  # A starter need not be a whole program.
        exec(starter, names)
    proxies = {name: _proxy(channel, name) for name in functions}
    try:
        exec(setup, names)
        exec(checker, checker_names)
        if checker and "check" not in checker_names:
            raise NameError("the checker must define check(given, expected, actual)")
    except BaseException as error:
        channel.send_error(error)
        return
    channel.send("returned", None)
    while True:
        action, argument = channel.receive()
        names.update(proxies)
        random.seed(1)
        try:
            if action == "test":
                exec(argument, names)
                channel.send("returned", True)
            else:
                channel.send("returned", bool(checker_names["check"](*decode(argument))))
        except BaseException as error:
            channel.send_error(error)


def _proxy(channel: Channel, name: str) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Any:
        channel.send("call", name, pickle.dumps((args, kwargs)))
        kind, *reply = decode(channel.receive())
        if kind == "raised":
            raise _rebuild(*reply)
        result, changed, same = reply[0]
        given = [*args, *kwargs.values()]
        for original, new in zip(given, changed, strict=True):
            _update(original, new)
        return result if same is None else given[same]

    return call


def _rebuild(name: str, message: str, builtin: str) -> Exception:
    base = getattr(builtins, builtin, None)
    # StopIteration would quietly end a test's loop.
    if not (isinstance(base, type) and issubclass(base, Exception)) or base is StopIteration:
        base = RuntimeError
    error: Exception = base.__new__(type(name, (base,), {}))
    error.args = (message,)
    return error


def _update(original: Any, new: Any) -> None:
    """Repeats on the test's own argument what the function did to its copy."""
    if isinstance(original, list | dict | set) and isinstance(original, type(new)) and original != new:
        original.clear()
        original.extend(new) if isinstance(original, list) else original.update(new)
