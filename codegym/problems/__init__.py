"""Programming problems and their loaders. Nothing here runs a problem's code."""

from codegym.problems.loading import load_problems, parse_problem
from codegym.problems.problem import NAMED_CHECKERS as NAMED_CHECKERS
from codegym.problems.problem import (
    CallTest,
    CodeTest,
    Problem,
    ProblemError,
    StdinTest,
    Test,
)

__all__ = [
    "CallTest",
    "CodeTest",
    "Problem",
    "ProblemError",
    "StdinTest",
    "Test",
    "load_problems",
    "parse_problem",
]
