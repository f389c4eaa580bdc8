"""The Gymnasium environments."""

from codegym.env.env import TreeEnv
from codegym.env.flat import CodeGymFlatEnv, CodeGymFlatV1Env
from codegym.env.text import CodeGymTextEnv
from codegym.env.v0 import CodeGymEnv
from codegym.env.v1 import CodeGymV1Env
from codegym.env.wrappers import InfoAsArrays, MaskInObservation

__all__ = [
    "CodeGymEnv",
    "CodeGymFlatEnv",
    "CodeGymFlatV1Env",
    "CodeGymTextEnv",
    "CodeGymV1Env",
    "InfoAsArrays",
    "MaskInObservation",
    "TreeEnv",
]
