"""Makes the env of a study, which never pays for a reply without keeping it."""

from pathlib import Path
from typing import Any

from codegym.env import CodeGymV1Env
from codegym.env.roster import SERVER_OPTIONS, wanted_models
from codegym.search.settings import Settings, SettingsError
from codegym.study.cached_tapes import cached_tape, tape_of
from codegym.study.sampling import seeded_sample
from codegym.tape import Tape
from codegym.tape.named import remember_problems

ENV_ID = "CodeGym-v1"


def make_env(
    env: str | CodeGymV1Env = ENV_ID,
    limit: int | None = None,
    seed: int = 0,
    *,
    own_tape: Path | None = None,
    **arguments: Any,
) -> CodeGymV1Env:
    """The env that `bench` plays for these arguments, on a seeded sample of `limit` problems.

    With no tape named, models given by name record to the cache, and model objects to `own_tape`.
    """
    if env == ENV_ID:
        is_own = arguments.get("tape") is not None  # and not the cache's, which unrelated runs share
        env = _with_a_tape(arguments, own_tape)
        if is_own and env.setup.sources.is_live:
            remember_problems(env.setup.sources.tape, arguments.get("problems"))
    elif isinstance(env, str):
        raise SettingsError(f"env is {env!r}. Leave it out, or give a {ENV_ID} that is already made.")
    elif arguments:
        raise SettingsError(
            f"The env is already made, so it cannot take {min(arguments)!r}. Give that to it."
        )
    elif not isinstance(env := getattr(env, "tree_env", env), CodeGymV1Env):
        raise SettingsError(f"{env} is no codegym env. Give the bare env, and its wrappers as `wrappers`.")
    if limit is None:
        return env
    return env.on(problem.id for problem in seeded_sample(list(env.setup.problems.values()), limit, seed))


def _with_a_tape(arguments: dict[str, Any], own_tape: Path | None) -> CodeGymV1Env:
    server = {name: arguments.pop(name) for name in SERVER_OPTIONS if name in arguments}
    arguments["models"] = wanted = wanted_models(
        arguments.get("models"), arguments.pop("model", None), **server
    )
    live = [each.model for each in wanted if not isinstance(each.model, str)]
    if arguments.get("tape") is not None or not live:
        return CodeGymV1Env(**arguments)
    if not all(type(model).__module__.startswith("codegym.") for model in live):
        arguments["tape"] = own_tape
        return CodeGymV1Env(**arguments)
    # Unrelated runs share the tape in the cache, so none may inherit another's settings.
    arguments["tape"] = cached_tape(live)
    env = CodeGymV1Env(**Settings().prompting | arguments)
    for replies in env.setup.sources.replies.values() if len(live) > 1 else ():
        if replies.model:
            replies.home = Tape(tape_of(replies.model))
    return env
