"""Runs untrusted programs in a sandbox and gives each test a verdict."""

from codegym.judge.errors import JudgeError
from codegym.judge.judge import JUDGE_VERSION, Judge
from codegym.judge.outcome import Outcome, Returned, Verdict
from codegym.judge.probes import protections
from codegym.judge.validation import check_problems

__all__ = [
    "JUDGE_VERSION",
    "Judge",
    "JudgeError",
    "Outcome",
    "Returned",
    "Verdict",
    "check_problems",
    "protections",
]
