"""Runs untrusted programs in a sandbox and gives each test a verdict."""

from codegym.judge.errors import JudgeError
from codegym.judge.judge import JUDGE_VERSION, Judge
from codegym.judge.outcome import Outcome, Returned, Verdict

__all__ = ["JUDGE_VERSION", "Judge", "JudgeError", "Outcome", "Returned", "Verdict"]
