"""Makes the env of a study, which never pays for a reply without keeping it."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from codegym.cache import cache_folder
from codegym.env import CodeGymEnv, CodeGymV1Env
from codegym.env.env import TreeEnv
from codegym.env.roster import SERVER_OPTIONS, wanted_models
from codegym.models import Model
from codegym.search.settings import Settings, SettingsError
from codegym.study.sampling import seeded_sample
from codegym.tape import digest

V0, V1 = "CodeGym-v0", "CodeGym-v1"
ENVS: dict[str, type[CodeGymEnv | CodeGymV1Env]] = {V0: CodeGymEnv, V1: CodeGymV1Env}


def make_env(
    env: str | TreeEnv = V1,
    limit: int | None = None,
    seed: int = 0,
    own_tape: Path | None = None,
    **arguments: Any,
) -> TreeEnv:
    """With no tape named, models given by name record to the cache, and model objects to `own_tape`."""
    if isinstance(env, str):
        if env not in ENVS:
            raise SettingsError(f"env is {env!r}; it must be {V1!r}, {V0!r}, or one of those as an object.")
        env = ENVS[env](**arguments | _default_tape(arguments, own_tape))
    elif arguments:
        raise SettingsError(
            f"The env is already made, so it cannot take {min(arguments)!r}. Give that to it."
        )
    elif not isinstance(env := getattr(env, "tree_env", env), TreeEnv):
        raise SettingsError(f"{env} is no codegym env. Give the bare env, and its wrappers as `wrappers`.")
    if limit is None:
        return env
    return env.on(problem.id for problem in seeded_sample(list(env.setup.problems.values()), limit, seed))


def cached_tape(models: Sequence[Model], base_url: str | None) -> Path:
    """Two servers may give one name to different weights, so each has a tape of its own."""
    server = base_url or os.environ.get("OPENAI_BASE_URL")
    if len(models) == 1:
        name, identity = models[0].name, digest(models[0].name, models[0].prefills, server)
    else:
        places = {
            (getattr(getattr(model, "endpoint", None), "address", ""), model.prefills) for model in models
        }
        # On one server a name means one model, so another choice of them finds the same replies.
        names = sorted(model.name for model in models) if len(places) > 1 else []
        name, identity = "models", digest(sorted(places), names)
    return cache_folder() / "tapes" / f"{re.sub(r'[^A-Za-z0-9.]+', '-', name)[:80]}-{identity[:8]}.tape"


def _default_tape(arguments: Mapping[str, Any], own_tape: Path | None) -> dict[str, Any]:
    given = arguments.get("models") or ([arguments["model"]] if arguments.get("model") else [])
    if arguments.get("tape") is not None or not given:
        return {}
    wanted = wanted_models(given, **{name: arguments[name] for name in SERVER_OPTIONS if name in arguments})
    if not (live := [each.model for each in wanted if not isinstance(each.model, str)]):
        return {}
    if not all(type(model).__module__.startswith("codegym.") for model in live):
        return {"tape": own_tape}
    address = getattr(getattr(live[0], "endpoint", None), "address", None) if "models" in arguments else None
    # Unrelated runs share the tape in the cache, so none may inherit another's settings.
    defaults = {name: value for name, value in Settings().prompting.items() if name not in arguments}
    return defaults | {"tape": cached_tape(live, arguments.get("base_url") or address)}
