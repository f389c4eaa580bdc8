"""Trains selection policies. It needs the `train` extra."""

from codegym_agents.training.api import ceiling, cross_validate, train

__all__ = ["ceiling", "cross_validate", "train"]
