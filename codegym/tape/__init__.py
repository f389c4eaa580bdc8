"""Recorded trees and their verdicts, so that the same env runs with no model and no sandbox."""

from codegym.tape.api import default_problems, export_tape, import_tape, imported_samples, tape_info
from codegym.tape.cards import ModelCard as ModelCard
from codegym.tape.executions import Executions as Executions
from codegym.tape.keys import digest as digest
from codegym.tape.named import is_tape
from codegym.tape.replies import Replies as Replies
from codegym.tape.replies import TapeMissError
from codegym.tape.store import Tape as Tape
from codegym.tape.store import TapeError

__all__ = [
    "TapeError",
    "TapeMissError",
    "default_problems",
    "export_tape",
    "import_tape",
    "imported_samples",
    "is_tape",
    "tape_info",
]
