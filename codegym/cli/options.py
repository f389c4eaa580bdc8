"""Flags that several commands share."""

import logging
import os
import re
from dataclasses import dataclass, field, fields
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Annotated, Any, TypedDict, get_args

import tyro

from codegym.cache import cache_folder
from codegym.cli.terminal import progress
from codegym.env import CodeGymEnv
from codegym.errors import CodegymError
from codegym.judge import Judge, check_problems
from codegym.models import Model, open_model
from codegym.models.metering import Caps, MeteredModel
from codegym.problems import Problem, load_problems
from codegym.search.settings import Settings
from codegym.study.concurrency import MAX_CONCURRENCY
from codegym.study.sampling import seeded_sample
from codegym.tape import digest
from codegym.text import shortened

if TYPE_CHECKING:
    from codegym.study.cluster.cluster import Cluster

log = logging.getLogger(__name__)


@dataclass(kw_only=True)
class ModelOptions:
    model: str | None = None
    """openai:NAME for a server, local:NAME for a Hugging Face name or folder. With none, a tape replays."""
    base_url: str | None = None
    """The server's address, such as http://127.0.0.1:8000/v1. Its key is read from OPENAI_API_KEY."""
    prefill: bool = False
    """Begin each reply for the model. `codegym doctor` shows whether the server can continue one."""
    tape: Path | None = None
    """Where replies are recorded and replayed. By default the packaged tape, or one in the cache."""
    concurrency: int | None = None
    """The most requests in flight. By default 8 for a server, and 1024 for a local model."""
    sandbox: bool = True
    """Confine generated programs. Without it they are limited in time and memory only."""
    caps: tyro.conf.OmitArgPrefixes[Caps] = field(default_factory=Caps)
    """Replayed replies are free, and requests in flight still finish."""

    def open_model(self) -> Model | None:
        return self._model

    @cached_property
    def _model(self) -> Model | None:
        """One for the whole command, as the caps count all that it spends."""
        model = open_model(self.model, self.base_url, self.prefill)
        return MeteredModel(model, self.caps) if model and self.caps != Caps() else model

    def tape_path(self, model: Model | None) -> Path | None:
        """A command never pays for a reply without keeping it."""
        if self.tape or model is None:
            return self.tape
        # Two servers may give one name to different weights.
        identity = digest(model.name, model.prefills, self.base_url or os.environ.get("OPENAI_BASE_URL"))
        return (
            cache_folder()
            / "tapes"
            / f"{re.sub(r'[^A-Za-z0-9.]+', '-', model.name)[:80]}-{identity[:8]}.tape"
        )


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
    settings: SettingFlags = field(default_factory=dict)
    """A tape's own settings come before these defaults."""

    def make_env(self, problems: list[Problem], **arguments: Any) -> CodeGymEnv:
        model = self.open_model()
        # Unrelated runs share the tape in the cache, so none may inherit another's settings.
        defaults = Settings().prompting if model and not self.tape else {}
        arguments = defaults | self.settings | arguments
        return CodeGymEnv(
            problems, model=model, tape=self.tape_path(model), sandbox=self.sandbox, **arguments
        )


@dataclass(kw_only=True)
class ClusterOptions(EnvOptions):
    ray: str | None = None
    """Run on the Ray cluster at this HOST:PORT, ray://HOST:PORT or `auto`. The model is called from here."""

    def join_cluster(self, env: CodeGymEnv) -> "Cluster | None":
        if self.ray is None:
            return None
        if not find_spec("ray"):
            raise CodegymError('--ray needs the "ray" extra. In the checkout: pip install ".[ray]"')
        from codegym.study.cluster.cluster import Cluster

        cluster = Cluster(self.ray, env.setup.recorder)
        if self.concurrency is None and not self.model:
            self.concurrency = min(2 * len(cluster.cpus), MAX_CONCURRENCY)
        return cluster


@dataclass(kw_only=True)
class ProblemOptions:
    problems: str = "starter"
    """A file, or starter, humaneval, humaneval+, mbpp, mbpp-full, mbpp+, apps, codecontests or prose."""
    split: str | None = None
    """Only this split, such as train or test."""
    limit: int | None = None
    """Only a seeded sample of this many problems."""
    seed: int = 0
    """Fixes that sample, and the agents' random choices."""
    skip_broken: bool = False
    """Leave out the problems that `codegym problems check` lists."""

    def load_problems(self, sandbox: bool = True) -> list[Problem]:
        problems = list(load_problems(self.problems, self.split))
        if self.limit is not None:
            problems = seeded_sample(problems, self.limit, self.seed)
        if not self.skip_broken:
            return problems
        with Judge(confined=sandbox) as judge, progress("Checking problems", len(problems)) as advance:
            broken = [each.problem.id for each in check_problems(problems, judge, advance)]
        if broken:
            log.warning("Leaving out %d broken problems: %s.", len(broken), shortened(", ".join(broken), 300))
        return [problem for problem in problems if problem.id not in broken]
