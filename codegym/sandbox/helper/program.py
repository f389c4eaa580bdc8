"""The child that holds an untrusted program. Nothing in here is trusted, and it is never told an answer."""

import atexit
import contextlib
import gc
import io
import marshal
import operator
import os
import pickle
import sys
from types import ModuleType
from typing import Any

from . import crossing, wildcards
from .channel import Channel
from .wire import Writer


def serve_functions(channel: Channel, prelude: str, source: str) -> None:
    """Loads a program, then answers one request at a time, so that it never sees a later test."""
    program = Program(channel)
    program.serve(("load", prelude, source))
    while True:
        program.serve(channel.receive())


class Program:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        crossing.call_back = self._call_back
        self._names = _new_module("solution")
        self._from_prelude: dict[str, Any] = {}

    def serve(self, request: tuple[Any, ...]) -> None:
        """A request is the name of one of the methods below, and its arguments."""
        try:
            getattr(self, request[0])(*request[1:])
        except BaseException as error:
            self._channel.send_error(error)

    def load(self, prelude: str, source: str) -> None:
        exec(prelude, self._names)
        code = compile(source, "solution.py", "exec")
        self._from_prelude = dict(self._names)
        for name in code.co_names:
            self._from_prelude.pop(name, None)
        exec(code, self._names)
        self._channel.send("returned", None)

    def run(self, source: str) -> None:
        exec(wildcards.compiled(source), self._names)
        self._channel.send("returned", None)

    def call(self, name: str, arguments: str | bytes, uses_own_names: bool, with_items: bool) -> None:
        """Arguments are the source of a tuple, or the tuple itself, marshalled."""
        function = self._function(name)
        if isinstance(arguments, bytes):
            values = marshal.loads(arguments)
        else:
            values = eval(arguments, self._names if uses_own_names else {})
        self._channel.write(Writer(with_items).encode(["returned", function(*values)]))

    def call_for_test(self, name: str, pickled: bytes) -> None:
        """Also reports what became of the arguments, which test code may look at."""
        given = crossing.Arguments(pickled)
        self._channel.write(given.report(self._function(name)(*given.args, **given.kwargs)))

    def apply(self, _: str, pickled: bytes) -> None:
        """The first argument is the function, which reads one of the program's objects for test code."""
        given = crossing.Arguments(pickled)
        self._channel.write(given.report(operator.call(*given.args, **given.kwargs)))

    def _call_back(self, handle: int, args: tuple[Any, ...]) -> Any:
        self._channel.write(crossing.SharingWriter({}).encode(["returned", [handle, list(args)]]))
        while (request := self._channel.receive())[0] != "resume":
            self.serve(request)
        result, error = pickle.loads(request[2])
        if error:
            raise error
        return result

    def _function(self, name: str) -> Any:
        """An import such as `math.gcd` yields to a method, and counts only if the program made it."""
        function: Any = self._names.get(name)
        home = getattr(function, "__module__", None)
        is_given = home != "solution" and function is self._from_prelude.get(name)
        if (is_given or home in sys.stdlib_module_names) and hasattr(self._names.get("Solution"), name):
            function = getattr(self._names["Solution"](), name)
        elif is_given:
            raise NameError(f"name {name!r} is not defined")
        return function


def run_script(channel: Channel, prelude: str, source: str) -> None:
    """Runs a program as `python solution.py` would, without the cost of tearing the interpreter down."""
    names = _new_module("__main__")
    try:
        try:
            exec(prelude, names)
            exec(compile(source, "solution.py", "exec"), names)
        except SystemExit as stop:
            if stop.code not in (None, 0):
                raise
        if "threading" in sys.modules:
            sys.modules["threading"]._shutdown()
        atexit._run_exitfuncs()
        _flush(sys.stdout)
        _flush(sys.__stdout__)
        # Streams that the program left open write their buffers now, while its globals still exist.
        for stream in [value for value in names.values() if isinstance(value, io.IOBase)]:
            with contextlib.suppress(Exception):
                stream.flush()
        while names:
            names.popitem()
        gc.collect()
        _flush(sys.__stdout__)
    except BaseException as error:
        channel.send_error(error)
    os._exit(0)


def _new_module(name: str) -> dict[str, Any]:
    sys.modules[name] = ModuleType(name)
    sys.modules[name].__file__ = "solution.py"
    return vars(sys.modules[name])


def _flush(stream: Any) -> None:
    with contextlib.suppress(ValueError, AttributeError):  # Closed or replaced by the program.
        stream.flush()
