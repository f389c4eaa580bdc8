"""The Gymnasium environments."""

from codegym.env.env import CodeGymEnv
from codegym.env.flat import CodeGymFlatEnv
from codegym.env.wrappers import MaskInObservation

__all__ = ["CodeGymEnv", "CodeGymFlatEnv", "MaskInObservation"]
