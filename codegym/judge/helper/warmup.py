"""Spares each child page faults, which are most of what it costs.

A child copies every page that it writes to, and Python writes to its code and caches the first few times
that it uses them. So the helper rehearses a typical program before it forks any.
"""

import gc
import marshal
import socket
import sys

from .channel import Channel
from .program import Program
from .wire import HEADER

_TYPICAL = '''
from typing import Any, Dict, List, Optional, Tuple
def f(numbers: List[int], words: List[str], scale: Optional[float]) -> Tuple[List[float], Dict[str, Any]]:
    """A docstring."""
    import math
    return [math.sqrt(n) * scale for n in sorted(numbers) if n > 0], {" ".join(words).lower(): True}
'''
_REQUESTS = (("load", "", _TYPICAL), ("call", "f", marshal.dumps(([4], ["a"], 0.5)), False, False))
_REPEATS = 16


def warm_up(version: int) -> None:
    ours, theirs = socket.socketpair()
    with ours, theirs:
        channel = Channel(theirs.fileno())
        program = Program(channel, version)
        for data in map(marshal.dumps, _REQUESTS * _REPEATS):
            ours.send(HEADER.pack(len(data)) + data)
            program.serve(channel.receive())
            ours.recv(1024)
    del sys.modules["solution"]
    gc.collect()
    gc.freeze()  # A collection in a child would otherwise touch every page of the heap.
