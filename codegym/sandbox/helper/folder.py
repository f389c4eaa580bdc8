"""A task's folder inside the scratch folder, and the roles of children that work in one."""

import importlib
import os
import sys
import threading
from pathlib import Path
from typing import Any

from . import proxies, runner
from .channel import Channel
from .program import Program

Files = dict[str, bytes]

_PROXIES = f"""
from {__name__} import offered
globals().update(offered)
"""
_NETWORK = ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr", "socket.getnameinfo")
_PROCESSES = ("subprocess.Popen", "os.system", "os.fork", "os.exec", "os.posix_spawn", "os.spawn")
_LOCAL_SOCKETS = 1
_USUAL_RECURSION_DEPTH = 1000

offered: dict[str, Any] = {}
"""What the program's module holds in the examiner's process."""
is_confined = False


class Folder(Program):
    """Serves a program as a module of its folder, with pytest beside it or in its place."""

    def __init__(self, channel: Channel, program: str, shares_names: bool, files: Files) -> None:
        super().__init__(channel)
        del sys.modules["solution"]
        self._program, self._shares_names = program, shares_names
        self._files: Files = {}
        self._root = Path("task").absolute()
        self._root.mkdir()
        os.chdir(self._root)
        self._write(files)
        top = Path(program).parent
        while top.name and (top / "__init__.py").exists():
            top = top.parent
        self._module = ".".join(Path(program).relative_to(top).with_suffix("").parts)
        sys.modules.pop(self._module, None)  # A task may be named `queue`.
        sys.path[:0] = map(str, dict.fromkeys([self._root, self._root / top, self._root / "src"]))
        sys.setrecursionlimit(_USUAL_RECURSION_DEPTH)
        self._runner = runner.Runner(self._root, program)
        if is_confined:
            self._mend_file_calls()
            sys.addaudithook(self._note_denial)

    def add(self, files: Files) -> None:
        self._write(files)
        self._channel.send("returned", None)

    def import_program(self) -> None:
        name = f"task.{self._module}" if Path("__init__.py").exists() else self._module
        sys.path += [str(self._root.parent)] * (name != self._module)
        self._names = vars(importlib.import_module(name))
        methods = dir(self._names["Solution"]) if "Solution" in self._names else []
        self._channel.send("returned", [*self._names, *methods])

    def offer_proxies(self, defined: list[str], called: list[str]) -> None:
        """Makes this the examiner, to which the program's module offers proxies alone."""
        caller = proxies.Caller(self._channel, {})
        offered.update({name: caller.proxy(name) for name in defined if not name.startswith("__")})
        offered["__all__"] = [name for name in called if name in offered]
        self._shares_names = False
        self.add({self._program: _PROXIES.encode()})

    def collect(self, test_files: list[str]) -> None:
        self._runner.collect(test_files, self._files, self._shares_names)
        self._channel.send("returned", None)

    def describe(self) -> None:
        self._channel.send("returned", self._runner.describe())

    def item(self, *test: Any) -> None:
        self._channel.send("returned", self._runner.run(*test))

    def _write(self, files: Files) -> None:
        for name, data in files.items():
            (self._root / name).parent.mkdir(parents=True, exist_ok=True)
            (self._root / name).write_bytes(data)
        self._files |= files
        importlib.invalidate_caches()

    def _note_denial(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _NETWORK or (event == "socket.__new__" and arguments[1] != _LOCAL_SOCKETS):
            self._runner.denied = "the network"
        elif event in _PROCESSES or (event == "import" and arguments[0] == "multiprocessing.synchronize"):
            self._runner.denied = "other processes"

    def _mend_file_calls(self) -> None:
        """Landlock cannot keep `chmod` and `utime` to one folder, so the judge does them, in that folder."""
        lock, channel = threading.Lock(), self._channel
        current_folder = os.getcwd  # A test may mock it.

        def touch(path: Any, mode: int | None, times: list[int] | None) -> None:
            with lock:
                channel.send("touch", current_folder(), os.fsdecode(path), mode, times)
                if code := channel.receive():
                    raise OSError(code, os.strerror(code), os.fspath(path))

        def utime(path: Any, times: Any = None, *, ns: Any = None, **_: object) -> None:
            touch(path, None, [int(each * 1e9) for each in times] if times else ns and list(ns))

        vars(os).update(chmod=lambda path, mode, **_: touch(path, int(mode), None), utime=utime)


def serve(channel: Channel, *folder: Any) -> None:
    server = Folder(channel, *folder)
    channel.send("returned", None)
    while True:
        server.serve(channel.receive())
