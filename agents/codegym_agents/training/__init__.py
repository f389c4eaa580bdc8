"""Trains selection policies. It needs the `train` extra."""

from codegym_agents.training.api import cross_validate, train

__all__ = ["cross_validate", "train"]
