"""Programming problems and their loaders. Nothing here runs a problem's code."""

from codegym.problems.loading import load_problems, parse_problem
from codegym.problems.problem import (
    NAMED_CHECKERS,
    CallTest,
    CodeTest,
    Problem,
    ProblemError,
    StdinTest,
    Test,
)

__all__ = [
    "NAMED_CHECKERS",
    "CallTest",
    "CodeTest",
    "Problem",
    "ProblemError",
    "StdinTest",
    "Test",
    "load_problems",
    "parse_problem",
]
