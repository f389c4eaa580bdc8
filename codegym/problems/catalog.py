"""The problem sets that go by a name."""

import os
from pathlib import Path

from codegym.problems.problem import ProblemError

NAMES = {
    "starter": "",
    "humaneval": "humaneval/HumanEval.jsonl.gz",
    "mbpp": "mbpp/sanitized-mbpp.json",
    "mbpp-full": "mbpp/mbpp.jsonl",
}


def locate(source: str | os.PathLike[str]) -> Path:
    if source == "starter":
        return Path(__file__).with_name("starter.jsonl")
    if source in NAMES:
        return Path(os.environ.get("CODEGYM_DATA", ""), NAMES[str(source)])
    if not Path(source).exists():
        raise ProblemError(f"{source} is neither a file nor one of {', '.join(NAMES)}.")
    return Path(source)
