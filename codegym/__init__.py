"""A Gymnasium environment for spending a budget of language-model calls on a programming problem."""

import sys

try:
    import gymnasium

    from codegym.errors import CodegymError
    from codegym.terminal import progress, show
except KeyboardInterrupt:  # this is slow, and comes before the command can catch anything
    if sys.argv[0].endswith("/codegym") or sys.orig_argv[1:3] == ["-m", "codegym"]:
        sys.exit(130)
    raise

__all__ = ["CodegymError", "progress", "show"]


def _register(env_id: str, name: str, vector: str | None = None) -> None:
    # The env enforces its own order of calls. With no wrapper around it, `env.action_masks()` just works.
    gymnasium.register(
        env_id,
        f"codegym.env:{name}",
        order_enforce=False,
        disable_env_checker=True,
        vector_entry_point=vector,
    )


_register("CodeGym-v1", "CodeGymV1Env", vector="codegym.env.vector:make_vector_env")
_register("CodeGymFlat-v1", "CodeGymFlatV1Env")
_register("CodeGymText-v1", "CodeGymTextEnv")
