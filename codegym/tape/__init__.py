"""Recorded replies and executions, so that the same env runs with no model and no sandbox."""

from codegym.tape.recorder import Recorder, TapeMissError
from codegym.tape.store import Tape, TapeError, digest

__all__ = ["Recorder", "Tape", "TapeError", "TapeMissError", "digest"]
