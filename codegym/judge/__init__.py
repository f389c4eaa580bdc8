"""Runs untrusted programs in a sandbox and gives each test a verdict."""

from codegym.judge.checkup import check_sandbox
from codegym.judge.judge import JUDGE_STAMP as JUDGE_STAMP
from codegym.judge.judge import Judge, weak_tests
from codegym.judge.samples import judge_samples
from codegym.judge.validation import check_problems
from codegym.sandbox.errors import JudgeError
from codegym.sandbox.outcome import Outcome, Verdict
from codegym.sandbox.outcome import Returned as Returned

__all__ = [
    "Judge",
    "JudgeError",
    "Outcome",
    "Verdict",
    "check_problems",
    "check_sandbox",
    "judge_samples",
    "weak_tests",
]
