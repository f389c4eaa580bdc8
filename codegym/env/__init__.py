"""The Gymnasium environment."""

from codegym.env.env import CodeGymEnv

__all__ = ["CodeGymEnv"]
