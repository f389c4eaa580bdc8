"""A study from Python. The commands are thin layers over these functions."""

import copy
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from codegym.env.env import CodeGymV1Env
from codegym.errors import CodegymError
from codegym.search import Agent
from codegym.search.cost import Cost
from codegym.search.settings import SettingsError
from codegym.study import recording
from codegym.study.benchmark import Benchmark
from codegym.study.caps import Caps
from codegym.study.comparison import check_baseline
from codegym.study.concurrency import MAX_CONCURRENCY
from codegym.study.conditions import tell_what_is_paid_again
from codegym.study.envs import ENV_ID, make_env
from codegym.study.episodes import Match, Wrapper, check_agent
from codegym.study.run import Run
from codegym.study.run_folder import RunFolder
from codegym.study.stock_policy import StockPolicy, is_stock_model, is_zip
from codegym.tape.store import TapeError, check_export_path, writable
from codegym.terminal import progress

if TYPE_CHECKING:
    from codegym.study.cluster.cluster import Cluster

EXPORT_EVERY_SECONDS = 120

PathLike = str | os.PathLike[str]


class Recorded(NamedTuple):
    tape: Path | None
    complete: int
    """How many of the problems it is complete for."""
    problems: int
    shape: str | None
    models: tuple[str, ...]
    replies: int
    paid: Cost
    """For the replies that were new."""


def bench(
    agents: Mapping[str, Any],
    out: PathLike | None = None,
    *,
    repeats: int = 1,
    baseline: str | None = None,
    seed: int = 0,
    limit: int | None = None,
    env: str | CodeGymV1Env = ENV_ID,
    wrappers: Sequence[Wrapper] = (),
    concurrency: int | None = None,
    caps: Caps | None = None,
    rejudge: bool = False,
    ray: str | None = None,
    **arguments: Any,
) -> Run:
    """Plays every agent on every problem, on the same draws. `arguments` are those of the env.

    `agents` has, by label, an agent's class, a function that makes one, an agent to copy, or a model of
    Stable-Baselines3 or its .zip. With `out`, the same call resumes, and one with other agents adds them to
    the run. `limit` takes a seeded sample of the problems, and each of `wrappers` wraps an episode's env.
    Differences are from `baseline`, which by default is the best Best-of-N on one model.
    """
    if not isinstance(agents, Mapping) or not agents:
        raise SettingsError('Give the agents by label, as in {"mine": MyAgent, "baseline": BestOfN}.')
    makers = {str(label): agent_maker(label, agent) for label, agent in agents.items()}
    folder = RunFolder(out) if out is not None else None
    if baseline is not None:
        check_baseline(baseline, [*makers, *(folder.agents() if folder else ())])
    own_tape = folder.path / "replies.tape" if folder else None
    with _opened(make_env(env, limit, seed, own_tape=own_tape, **arguments), caps, rejudge) as made:
        for label, make in makers.items():
            check_agent(made, make(), label)
        cluster, concurrency = _join(ray, made, concurrency)
        tell_what_is_paid_again(made)
        play = cluster.play if cluster else Match.play
        benchmark = Benchmark(made, makers, repeats, seed, play, wrappers, baseline, afresh=rejudge)
        with progress("Episodes", len(benchmark.episodes)) as advance:
            rows, kept = benchmark.run(folder, concurrency, advance)
        settings = folder.settings() if folder else benchmark.settings
        return Run(rows, settings, folder.path if folder else None, made, kept)


def record(
    *,
    export: PathLike | None = None,
    replies_only: bool = False,
    seed: int = 0,
    limit: int | None = None,
    env: str | CodeGymV1Env = ENV_ID,
    concurrency: int | None = None,
    caps: Caps | None = None,
    rejudge: bool = False,
    ray: str | None = None,
    **arguments: Any,
) -> Recorded:
    """Fills the env's tape for its shape, so that any agent runs on it with no model and no sandbox.

    What the tape holds costs nothing, so the same call resumes. `export` is kept up to date as it grows.
    """
    if export:
        check_export_path(Path(export))
    with _opened(make_env(env, limit, seed, **arguments), caps, rejudge) as made:
        _, concurrency = _join(ray, made, concurrency)
        tell_what_is_paid_again(made)
        sources, problems = made.setup.sources, made.setup.problems.values()
        if sources.is_live and sources.tape.path is None and not export:
            raise SettingsError("The replies would be lost. Give a `tape` to record to.")
        exported = time.monotonic()
        with progress("Recording", len(problems)) as advance:
            for _ in recording.record(made.setup, concurrency):
                advance()
                if export and time.monotonic() - exported > EXPORT_EVERY_SECONDS:
                    sources.tape.export(export, replies_only=replies_only)
                    exported = time.monotonic()
        if export:
            sources.tape.export(export, replies_only=replies_only)
        complete = sum(map(sources.is_complete, problems))
        shape, models = sources.settings.shape, tuple(card.name for card in sources.models)
        return Recorded(
            sources.tape.path,
            complete,
            len(problems),
            shape,
            models,
            sources.tape.count("replies"),
            sources.paid,
        )


def rejudge_tape(tape: PathLike, **arguments: Any) -> tuple[int, int]:
    """Runs every program within a complete tape's shape again, and keeps the new outcomes.

    It returns how many ran, and how many changed. `arguments` are those of the env.
    """
    writable(tape).close()
    with make_env(tape=tape, **arguments) as env:
        if env.settings.shape is None and env.setup.sources.is_prompted:
            raise TapeError(f"{tape} has no shape. Repeat the run that made it, with `bench --rejudge`.")
        rejudged = env.setup.sources.executions.rejudge()
        with progress("Judging", len(env.problem_ids)) as advance:
            for _ in recording.record(env.setup):
                advance()
    return len(rejudged), sum(rejudged.values())


def agent_maker(label: str, agent: Any) -> Callable[[], Agent]:
    if is_zip(agent):
        return StockPolicy.load(agent).copy
    if is_stock_model(agent):
        return StockPolicy.of(agent, label).copy
    if hasattr(agent, "act") and not isinstance(agent, type):
        return lambda: copy.deepcopy(agent)
    made = agent() if callable(agent) else None
    if not (hasattr(made, "reset") and hasattr(made, "act")):
        raise SettingsError(
            f"The agent {label!r} is {agent!r}. Give a class with reset(rng) and act(state), or an instance. "
            "`codegym_agents.agent_factory` turns a name into one."
        )
    maker: Callable[[], Agent] = agent
    return maker


@contextmanager
def _opened(env: CodeGymV1Env, caps: Caps | None, rejudge: bool) -> Iterator[CodeGymV1Env]:
    with env:
        if caps:
            caps.limit(env)
        if rejudge:
            env.setup.sources.executions.rejudge()
        yield env


def _join(
    address: str | None, env: CodeGymV1Env, concurrency: int | None
) -> tuple["Cluster | None", int | None]:
    """The cluster, and the concurrency that keeps it busy."""
    if address is None:
        return None, concurrency
    if not find_spec("ray"):
        raise CodegymError('--ray needs the "ray" extra. In the checkout: pip install ".[ray]"')
    from codegym.study.cluster.cluster import Cluster

    cluster = Cluster(address, env.setup.sources.executions)
    if concurrency is None and not env.setup.sources.is_live:
        concurrency = min(2 * len(cluster.cpus), MAX_CONCURRENCY)
    return cluster, concurrency
