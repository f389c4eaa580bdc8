"""Programming problems and their loaders."""

from codegym.problems.catalog import locate, named_sets
from codegym.problems.loading import load_problems, parse_problem
from codegym.problems.probes import probes_for
from codegym.problems.problem import NAMED_CHECKERS as NAMED_CHECKERS
from codegym.problems.problem import (
    CallTest,
    CodeTest,
    Problem,
    ProblemError,
    StdinTest,
    SuiteTest,
    Test,
)
from codegym.problems.samples import Sample, read_samples

__all__ = [
    "CallTest",
    "CodeTest",
    "Problem",
    "ProblemError",
    "Sample",
    "StdinTest",
    "SuiteTest",
    "Test",
    "load_problems",
    "locate",
    "named_sets",
    "parse_problem",
    "probes_for",
    "read_samples",
]
