"""Makes the env of a study, which never pays for a reply without keeping it."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from codegym.cache import cache_folder
from codegym.env import CodeGymEnv, CodeGymV1Env
from codegym.env.env import TreeEnv
from codegym.env.roster import SERVER_OPTIONS, roster, wanted_models
from codegym.models import Model
from codegym.search import Agent
from codegym.search.settings import Settings, SettingsError
from codegym.study.sampling import seeded_sample
from codegym.tape import digest
from codegym.tape.cards import cards_on
from codegym.tape.named import open_tape, tape_exists

V0, V1 = "CodeGym-v0", "CodeGym-v1"
ENVS: dict[str, type[CodeGymEnv | CodeGymV1Env]] = {V0: CodeGymEnv, V1: CodeGymV1Env}


def make_env(
    env: str | TreeEnv = V1,
    limit: int | None = None,
    seed: int = 0,
    *,
    own_tape: Path | None = None,
    **arguments: Any,
) -> TreeEnv:
    """The env that `bench` plays for these arguments, on a seeded sample of `limit` problems.

    With no tape named, models given by name record to the cache, and model objects to `own_tape`.
    """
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


def env_id_for(agents: Iterable[Callable[[], Agent]] = (), **arguments: Any) -> str:
    """The commands' choice: `CodeGym-v0`, unless an argument, an agent or the tape needs `CodeGym-v1`."""
    if any(map(arguments.get, ("models", "prices", "submit", "probes"))):
        return V1
    if "dollar_price" in arguments or arguments.get("visible") == "public":
        return V1
    if any(
        getattr(each, "needs_v1", getattr(each, "submits", False)) for each in (make() for make in agents)
    ):
        return V1
    if not tape_exists(arguments.get("tape")):
        return V0
    with open_tape(arguments["tape"]) as tape:
        cards = cards_on(tape)
    has_several = len(cards) > 1 and not arguments.get("model")
    return V1 if has_several or any(card.imported for card in cards) else V0


def model_labels(env: str = V1, **arguments: Any) -> list[str]:
    """Those of the env that these arguments make, without making it. A lone model's is left blank."""
    if env == V0 or arguments.get("model"):
        return [""]
    wanted, tape = wanted_models(arguments.get("models"), **_server(arguments)), arguments.get("tape")
    if any(not isinstance(each.model, str) for each in wanted):
        tape = tape if tape_exists(tape) else None
    else:
        tape = tape or "starter-sizes"
    with open_tape(tape) as opened:
        return [card.label for card, _ in roster(wanted, opened, {})]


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


def _server(arguments: Mapping[str, Any]) -> dict[str, Any]:
    return {name: arguments[name] for name in SERVER_OPTIONS if name in arguments}


def _default_tape(arguments: Mapping[str, Any], own_tape: Path | None) -> dict[str, Any]:
    given = arguments.get("models") or ([arguments["model"]] if arguments.get("model") else [])
    if arguments.get("tape") is not None or not given:
        return {}
    wanted = wanted_models(given, **_server(arguments))
    if not (live := [each.model for each in wanted if not isinstance(each.model, str)]):
        return {}
    if not all(type(model).__module__.startswith("codegym.") for model in live):
        return {"tape": own_tape}
    address = getattr(getattr(live[0], "endpoint", None), "address", None) if "models" in arguments else None
    # Unrelated runs share the tape in the cache, so none may inherit another's settings.
    defaults = {name: value for name, value in Settings().prompting.items() if name not in arguments}
    return defaults | {"tape": cached_tape(live, arguments.get("base_url") or address)}
