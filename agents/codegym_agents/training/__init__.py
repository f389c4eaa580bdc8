"""Trains selection policies. It needs the `train` extra."""

from codegym_agents.training.api import ceiling, cross_validate, train
from codegym_agents.training.baselines import Rivals
from codegym_agents.training.folds import trade_off_table
from codegym_agents.training.hyperparameters import Hyperparameters

__all__ = ["Hyperparameters", "Rivals", "ceiling", "cross_validate", "trade_off_table", "train"]
