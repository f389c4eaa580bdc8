"""The child that runs a problem's own test code and checker, apart from the program under test."""

import builtins
import contextlib
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from . import proxies
from .channel import Channel
from .values import put_together, unpack_array
from .wire import decoder

_WITH_ARRAYS = decoder(
    lambda parts: unpack_array(*parts[2:]) if parts[0] == "ndarray" else put_together(parts)
)


def serve_tests(channel: Channel, *problem: Any) -> None:
    try:
        examiner = Examiner(channel, *problem)
    except BaseException as error:
        channel.send_error(error)
        return
    channel.send("returned", None)
    while True:
        examiner.serve(channel.receive())


class Examiner:
    def __init__(
        self, channel: Channel, starter: str, setup: str, functions: list[str], checker: str
    ) -> None:
        """`functions` are the program's: the test code gets proxies that ask the judge to call them."""
        self._channel = channel
        self._names: dict[str, Any] = {"__name__": "tests"}
        self._checker: dict[str, Any] = {"__name__": "checker"}
        with contextlib.suppress(Exception):  # A starter need not be a whole program.
            exec(starter, self._names)
        exec(setup, self._names)
        exec(checker, self._checker)
        if checker and "check" not in self._checker:
            raise NameError("the checker must define check(given, expected, actual)")
        self._caller = proxies.Caller(channel, self._names)
        self._proxies = {name: self._caller.proxy(name) for name in functions}

    def serve(self, request: tuple[Any, ...]) -> None:
        """A request is the name of one of the methods below, and its arguments."""
        sys.modules["random"].seed(1)
        try:
            self._channel.send("returned", getattr(self, request[0])(*request[1:]))
        except BaseException as error:
            self._channel.send_error(error)

    def test(self, source: str) -> bool:
        _offer_solution(self._caller.proxy)
        self._names.update(self._proxies)
        exec(source, self._names)
        return True

    def check(self, data: bytes) -> bool:
        return bool(self._checker["check"](*_WITH_ARRAYS.decode(data.decode())))

    def rehearse(self, source: str, is_beside: bool) -> bool:
        """Whether a test gets as far as the program. Up to there, it does the same whatever the program."""
        reached = []

        def trip(*_: object, **__: object) -> Any:
            reached.append(True)
            raise _Reached

        class Builtins(dict[str, Any]):
            __missing__ = trip

        if is_beside:  # Then any name that nothing else defines is the program's.
            known = {name: value for name, value in vars(builtins).items() if name not in self._proxies}
            names: dict[str, Any] = {"__name__": "tests", "__builtins__": Builtins(known)}
        else:
            names = self._names
            names.update(dict.fromkeys(self._proxies, trip))
        _offer_solution(trip if is_beside else lambda _: trip)
        try:
            exec(source, names)
        except BaseException:
            if not reached:
                raise
        return bool(reached)


class _Reached(BaseException):
    pass


def _offer_solution(find: Callable[[str], Any]) -> None:
    """For tests that say `from solution import f`."""

    def attribute(name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return find(name)

    sys.modules["solution"] = ModuleType("solution")
    vars(sys.modules["solution"])["__getattr__"] = attribute
