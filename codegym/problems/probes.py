"""Inputs with no expected answer, on which programs are compared."""

from codegym.problems.problem import Probe, Problem


def probes_for(shown: Problem) -> tuple[Probe, ...]:
    """`shown` has its visible tests only."""
    return shown.probes
