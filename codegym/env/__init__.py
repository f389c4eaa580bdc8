"""The Gymnasium environments."""

from codegym.env.env import CodeGymV1Env
from codegym.env.flat import CodeGymFlatV1Env
from codegym.env.text import CodeGymTextEnv
from codegym.env.wrappers import InfoAsArrays, MaskInObservation

__all__ = ["CodeGymFlatV1Env", "CodeGymTextEnv", "CodeGymV1Env", "InfoAsArrays", "MaskInObservation"]
