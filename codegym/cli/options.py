"""Flags that several commands share."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields
from pathlib import Path
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypedDict, get_args

import tyro

from codegym.env.env import TreeEnv
from codegym.env.roster import roster, wanted_models
from codegym.env.setup import problems_of
from codegym.errors import CodegymError
from codegym.judge import Judge, check_problems
from codegym.models.specs import fields_from_json
from codegym.problems import Problem, load_problems
from codegym.progress import progress
from codegym.search import Agent
from codegym.search.settings import Settings
from codegym.study import Caps
from codegym.study.envs import V0, V1, make_env
from codegym.study.sampling import seeded_sample
from codegym.tape.cards import cards_on
from codegym.tape.named import named_tape, open_tape
from codegym.text import shortened

log = logging.getLogger(__name__)


@dataclass(kw_only=True)
class ModelOptions:
    model: str | None = None
    """openai:NAME for a server, local:NAME for a Hugging Face name or folder. With none, a tape replays."""
    base_url: str | None = None
    """The server's address, such as http://127.0.0.1:8000/v1."""
    key_variable: str | None = None
    """The environment variable that holds its key. By default OPENAI_API_KEY."""
    prefill: bool = False
    """Begin each reply for the model. `codegym doctor` shows whether the server can continue one."""
    fields: str | None = None
    """JSON that goes into each request, such as '{"reasoning_effort": "low"}'."""
    timeout: float | None = None
    """Seconds that a server has for a request."""
    tape: Path | None = None
    """A file, or starter, starter-sizes, adaptivellm-humaneval or adaptivellm-leetcode. With a model, by
    default one in the cache."""
    concurrency: int | None = None
    """The most requests in flight. By default 8 for a server, and 1024 for a local model."""
    sandbox: bool = True
    """Confine generated programs. Without it they are limited in time and memory only."""
    caps: tyro.conf.OmitArgPrefixes[Caps] = field(default_factory=Caps)
    """Replayed replies are free, and requests in flight still finish."""

    @property
    def server(self) -> dict[str, Any]:
        names = "base_url", "prefill", "key_variable", "timeout"
        return {name: getattr(self, name) for name in names} | {
            "fields": fields_from_json(self.fields) or None
        }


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
    env: Literal["v0", "v1"] | None = None
    """By default v0, unless a flag, an agent or the tape needs v1."""
    settings: SettingFlags = field(default_factory=dict)
    """A tape's own settings come before these defaults."""

    def env_arguments(self, agents: Iterable[Callable[[], Agent]] = ()) -> dict[str, Any]:
        """For `bench`, `record` or `make_env`."""
        is_v1 = self.env == "v1" or (self.env is None and self._needs_v1([make() for make in agents]))
        if self.models and not is_v1:
            raise CodegymError("--env v0 has one model. Give it as --model, or leave out --env.")
        if self.probes and not is_v1:
            raise CodegymError("--env v0 runs no probes. Leave out --probes or --env.")
        names = "model", "models", "tape", "prices", "submit", "probes"
        given = {name: getattr(self, name) for name in names}
        arguments = {name: value for name, value in (given | self.server).items() if value is not None}
        return {"env": V1 if is_v1 else V0, "sandbox": self.sandbox} | arguments | self.settings

    def make_env(self, problems: list[Problem] | str | None, **arguments: Any) -> TreeEnv:
        env = make_env(problems=problems, **self.env_arguments() | arguments)
        self.caps.enforce(env.setup.sources.replies.values())
        return env

    def model_labels(self) -> list[str]:
        """Of the env that these flags make."""
        if self.model or self.env_arguments()["env"] == V0:
            return [""]
        wanted = wanted_models(self.models, **self.server)
        is_live = any(not isinstance(each.model, str) for each in wanted)
        has_tape = self.tape and (named_tape(self.tape) or self.tape.expanduser().is_file() or not is_live)
        with open_tape(self.tape if has_tape else None if is_live else "starter-sizes") as tape:
            return [card.label for card, _ in roster(wanted, tape, {})]

    def _needs_v1(self, agents: list[Agent]) -> bool:
        if self.models or self.prices or self.submit or self.probes:
            return True
        if "dollar_price" in self.settings or self.settings.get("visible") == "public":
            return True
        if any(getattr(each, "needs_v1", getattr(each, "submits", False)) for each in agents):
            return True
        if not self.tape or not (named_tape(self.tape) or self.tape.expanduser().is_file()):
            return False
        with open_tape(self.tape) as tape:
            cards = cards_on(tape)
        return any(card.imported for card in cards) or (len(cards) > 1 and not self.model)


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
    def problem_set(self) -> str:
        tape: Path | None = getattr(self, "tape", None)
        if self.problems is not None:
            return self.problems
        if named := named_tape(tape):
            return named.problems
        if tape and tape.expanduser().is_file():
            with open_tape(tape) as opened:
                return problems_of(opened)
        return "starter"

    def problem_arguments(self, sandbox: bool = True) -> dict[str, Any]:
        """For `bench` or `record`, which take the sample from the problems that the tape has."""
        if self.skip_broken:
            return {"problems": self.load_problems(sandbox), "seed": self.seed}
        return {"problems": self.problem_set, "split": self.split, "limit": self.limit, "seed": self.seed}

    def load_problems(self, sandbox: bool = True) -> list[Problem]:
        problems = list(load_problems(self.problem_set, self.split))
        if self.limit is not None:
            problems = seeded_sample(problems, self.limit, self.seed)
        if not self.skip_broken:
            return problems
        with Judge(confined=sandbox) as judge, progress("Checking problems", len(problems)) as advance:
            broken = [each.problem.id for each in check_problems(problems, judge, advance)]
        if broken:
            log.warning("Leaving out %d broken problems: %s.", len(broken), shortened(", ".join(broken), 300))
        return [problem for problem in problems if problem.id not in broken]
