"""Spares each child page faults, which are most of what it costs.

A child copies every page that it writes to, and Python writes to its code and caches the first few times
that it uses them. So the helper rehearses a typical program before it forks any.
"""

import gc
import marshal
import socket
import sys
from collections.abc import Callable
from typing import Any

from .channel import Channel
from .examiner import Examiner
from .program import Program
from .wire import HEADER, decode

_TYPICAL = '''
from typing import Any, Dict, List, Optional, Tuple
def f(numbers: List[int], words: List[str], scale: Optional[float]) -> Tuple[List[float], Dict[str, Any]]:
    """A docstring."""
    import math
    return [math.sqrt(n) * scale for n in sorted(numbers) if n > 0], {" ".join(words).lower(): True}
'''
_REQUESTS = (("load", "", _TYPICAL), ("call", "f", marshal.dumps(([4], ["a"], 0.5)), False, False))
_TEST = "assert abs(f([4], ['a'], 0.5)[0][0] - 1) < 1e-6"
_REPEATS = 16


class _Relay(Channel):
    """Stands for the judge between an examiner and a program."""

    def __init__(self, ask: Callable[[object], bytes]) -> None:
        self._ask = ask

    def write(self, data: bytes) -> None:
        self._reply = self._ask(decode(data))

    def receive(self) -> bytes:
        return self._reply


def warm_up() -> None:
    ours, theirs = socket.socketpair()
    with ours, theirs:
        channel = Channel(theirs.fileno())
        program = Program(channel)

        def ask(request: Any) -> bytes:
            data = marshal.dumps(request)
            ours.send(HEADER.pack(len(data)) + data)
            program.serve(channel.receive())
            return ours.recv(1024)[HEADER.size :]

        for _ in range(_REPEATS):
            for request in _REQUESTS:
                ask(request)
            Examiner(_Relay(ask), _TYPICAL, "", ["f"], "").test(_TEST)
    del sys.modules["solution"]
    gc.collect()
    gc.freeze()  # A collection in a child would otherwise touch every page of the heap.
