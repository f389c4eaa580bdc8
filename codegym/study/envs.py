"""Makes the env of a study, which never pays for a reply without keeping it."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from codegym.cache import cache_folder
from codegym.env import CodeGymV1Env
from codegym.env.roster import SERVER_OPTIONS, wanted_models
from codegym.models import Model
from codegym.search.settings import Settings, SettingsError
from codegym.study.sampling import seeded_sample
from codegym.tape import digest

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
        env = CodeGymV1Env(**_with_a_tape(arguments, own_tape))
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


def _with_a_tape(arguments: dict[str, Any], own_tape: Path | None) -> dict[str, Any]:
    server = {name: arguments.pop(name) for name in SERVER_OPTIONS if name in arguments}
    arguments["models"] = wanted = wanted_models(
        arguments.get("models"), arguments.pop("model", None), **server
    )
    live = [each.model for each in wanted if not isinstance(each.model, str)]
    if arguments.get("tape") is not None or not live:
        return arguments
    if not all(type(model).__module__.startswith("codegym.") for model in live):
        return arguments | {"tape": own_tape}
    # Unrelated runs share the tape in the cache, so none may inherit another's settings.
    return Settings().prompting | arguments | {"tape": cached_tape(live, server.get("base_url"))}
