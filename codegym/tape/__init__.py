"""Recorded replies and executions, so that the same env runs with no model and no sandbox."""

from codegym.tape.recorder import Recorder as Recorder
from codegym.tape.recorder import TapeMissError
from codegym.tape.store import Tape as Tape
from codegym.tape.store import TapeError
from codegym.tape.store import digest as digest

__all__ = [
    "TapeError",
    "TapeMissError",
]
