"""Flags that several commands share."""

import json
from dataclasses import dataclass, field, fields
from pathlib import Path
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypedDict, get_args

import tyro

from codegym import CodegymError
from codegym.env import CodeGymV1Env
from codegym.problems import Problem
from codegym.search import Settings
from codegym.study import Caps, choose_problems, make_env
from codegym.tape import default_problems


@dataclass(kw_only=True)
class ModelOptions:
    model: str | None = None
    """openai:NAME for a server, local:NAME for a Hugging Face name or folder. With none, a tape replays."""
    base_url: str | None = None
    """The server's address, such as http://127.0.0.1:8000/v1."""
    key_variable: str | None = None
    """The environment variable that holds its key. Unless named here, OPENAI_API_KEY goes only to OpenAI
    and to OPENAI_BASE_URL."""
    prefill: bool = False
    """Begin each reply for the model. `codegym doctor` shows whether the server can continue one."""
    fields: str | None = None
    """JSON that goes into each request, such as '{"reasoning_effort": "low"}'."""
    timeout: float | None = None
    """Seconds that a server may send no part of a reply. By default 600."""
    tape: Path | None = None
    """A file, or starter, livecodebench-repair, adaptivellm-humaneval or adaptivellm-leetcode. With a
    model, by default one in the cache."""
    concurrency: int | None = None
    """The most requests in flight. By default 8 for a server, and 1024 for a local model."""
    sandbox: bool = True
    """Confine generated programs. Without it they are limited in time and memory only."""
    caps: tyro.conf.OmitArgPrefixes[Caps] = field(default_factory=Caps)
    """Replayed replies are free, and a cap holds with requests in flight."""

    @property
    def server(self) -> dict[str, Any]:
        names = "base_url", "prefill", "key_variable", "timeout"
        return {name: getattr(self, name) for name in names} | {
            "fields": fields_from_json(self.fields) or None
        }


def fields_from_json(text: str | None) -> dict[str, Any]:
    try:
        given = {} if text is None else json.loads(text)
    except (ValueError, RecursionError) as error:
        raise CodegymError(f"""--fields is not JSON ({error}). Write it like '{{"top_k": 40}}'.""") from None
    if not isinstance(given, dict | None):
        raise CodegymError(f'The fields are {given!r}. Write them as an object, like {{"top_k": 40}}.')
    return given or {}


def _flag(kind: Any, help: str, default: object) -> Any:
    if isinstance(kind, UnionType):
        [kind] = set(get_args(kind)) - {NoneType}
    hint = f"(default: {default})"
    return Annotated[kind, tyro.conf.arg(help=help, help_behavior_hint=hint, prefix_name=False)]


if TYPE_CHECKING:
    SettingFlags = dict[str, Any]
else:
    # A dictionary holds only the flags that were given, so that a tape can supply the others.
    _flags = {each.name: _flag(each.type, each.metadata["help"], each.default) for each in fields(Settings)}
    SettingFlags = TypedDict("SettingFlags", _flags, total=False)


@dataclass(kw_only=True)
class EnvOptions(ModelOptions):
    models: str | None = None
    """Several, with commas: live ones, or names on the tape. Or a .json file, to give each its own server."""
    prices: Path | None = None
    """JSON of dollars per million tokens: {"NAME": {"prompt": 2.5, "completion": 10}}."""
    submit: Literal["best", "vote"] | None = None
    """The env's rule: the earliest of the best on the visible tests (the default), or their largest group."""
    probes: Path | None = None
    """Inputs on which to compare programs: rows of task_id with args or stdin, or CodeT's asserts."""
    features: str | None = None
    """Which of the problems' features agents see, with commas, or none. By default all."""
    settings: SettingFlags = field(default_factory=dict)
    """A tape's own settings come before these defaults."""

    def env_arguments(self) -> dict[str, Any]:
        """For `bench`, `record` or `make_env`."""
        names = "model", "models", "tape", "prices", "submit", "probes", "features", "sandbox"
        given = {name: getattr(self, name) for name in names} | self.server
        return {name: value for name, value in given.items() if value is not None} | self.settings

    def make_env(self, problems: list[Problem] | str | None, **arguments: Any) -> CodeGymV1Env:
        self.caps.limit(env := make_env(problems=problems, **self.env_arguments() | arguments))
        return env


@dataclass(kw_only=True)
class ClusterOptions(EnvOptions):
    ray: str | None = None
    """Run on the Ray cluster at this HOST:PORT, ray://HOST:PORT or `auto`. Models are called from here."""


@dataclass(kw_only=True)
class ProblemOptions:
    problems: str | None = None
    """A file, or a name such as humaneval, humaneval+, mbpp, leetcode or apps. By default the tape's, or
    starter."""
    split: str | None = None
    """Only this split, such as train or test, or for livecodebench, dates: 2024-08..2025-01."""
    limit: int | None = None
    """Only a seeded sample of this many problems."""
    seed: int = 0
    """Fixes that sample, and the agents' random choices."""
    skip_broken: bool = False
    """Leave out the problems that `codegym problems check` lists."""

    @property
    def problem_set(self) -> str | list[Problem]:
        return default_problems(getattr(self, "tape", None)) if self.problems is None else self.problems

    def problem_arguments(self, sandbox: bool = True) -> dict[str, Any]:
        """For `bench` or `record`, which take the sample from the problems that the tape has."""
        if self.skip_broken:
            return {"problems": self.load_problems(sandbox), "seed": self.seed}
        return {"problems": self.problems, "split": self.split, "limit": self.limit, "seed": self.seed}

    def load_problems(self, sandbox: bool = True) -> list[Problem]:
        return choose_problems(**self.choice(sandbox))

    def choice(self, sandbox: bool) -> dict[str, Any]:
        """For `choose_problems`."""
        given = {name: getattr(self, name) for name in ("split", "limit", "seed", "skip_broken")}
        return given | {"problems": self.problem_set, "sandbox": sandbox}
