"""A Gymnasium environment for spending a budget of language-model calls on a programming problem."""

import gymnasium

from codegym.errors import CodegymError

__all__ = ["CodegymError"]

# The env enforces its own order of calls. With no wrapper around it, `env.action_masks()` just works.
gymnasium.register("CodeGym-v0", "codegym.env:CodeGymEnv", order_enforce=False, disable_env_checker=True)
gymnasium.register(
    "CodeGymFlat-v0", "codegym.env:CodeGymFlatEnv", order_enforce=False, disable_env_checker=True
)
