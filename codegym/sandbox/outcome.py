"""What one test says about one program."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any


class Verdict(StrEnum):
    PASSED = "passed"
    WRONG = "wrong"
    ERROR = "error"
    TIMEOUT = "timeout"
    SKIPPED = "skipped"
    """Not run, because the program had already cost too much time."""


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    output: str = ""
    """What the program did: the repr of its result, what it printed, or `ErrorType: message`.

    It goes back into prompts, so it is short and the same on every run. A shortened output ends in a
    digest of the whole, so two outputs are equal only if the results were.
    """


@dataclass(frozen=True)
class Returned:
    value: Any
    """Data, of Python's or NumPy's types. Any other object has become a stand-in that equals nothing."""
