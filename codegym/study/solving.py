"""Searches for a solution to one problem."""

import os
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from rich.live import Live
from rich.text import Text

from codegym.env import CodeGymV1Env
from codegym.env.rendering import draw_episode, draw_tree
from codegym.errors import CodegymError
from codegym.files import check_writable, replacing
from codegym.models import ModelError
from codegym.models.meter import GIVE_PRICES
from codegym.problems import Problem, ProblemError, load_problems
from codegym.problems.folders import list_files
from codegym.problems.formats.tasks import task_folders
from codegym.problems.rows import decode_text
from codegym.search import Agent
from codegym.search.cost import Cost
from codegym.study.api import PathLike, agent_maker
from codegym.study.caps import Caps
from codegym.study.comparison import counted, figure
from codegym.study.conditions import provenance, tell_what_is_paid_again
from codegym.study.envs import ENV_ID, make_env
from codegym.study.episodes import check_agent, play
from codegym.study.outages import GoingOn, reason
from codegym.study.rows import EpisodeRow
from codegym.terminal import errors

LABEL = "solver"
ENDINGS = {
    "solved": "the visible tests pass",
    "budget": "the budget is spent",
    "tokens": "the token cap is reached",
    "no action": "no move is left",
    "stopped": "the agent chose to",
}


@dataclass(frozen=True)
class Solved:
    program: str
    """The one that was submitted. It is empty if no reply held one."""
    passed: bool
    """Whether it passes the visible tests."""
    cost: float
    """The dollars that this call was billed. It is 0 for models with no price."""
    tree: str
    summary: str
    """Which models were asked, why the search stopped, and what it cost."""
    provenance: str
    """Which models it replayed, or what it paid them."""
    row: EpisodeRow | None
    """None if the task's own program passes, so that there was no search."""


def solve(
    agent: Any,
    problem: PathLike | Problem,
    *,
    write: PathLike | None = None,
    seed: int = 0,
    env: str | CodeGymV1Env = ENV_ID,
    caps: Caps | None = None,
    **arguments: Any,
) -> Solved:
    """Searches on a task's folder, a problem or its id. A terminal shows the tree as it grows.

    The agent is a name, such as "learned", or is given as to `bench`. `arguments` are those of the env.
    A program that passes goes to the file `write`, whose old text is kept beside it.
    An earlier success is replayed for free, and after a failure the models are asked anew.
    """
    make_agent = _maker(agent)
    target = None if write is None else Path(write).expanduser()
    if target:
        check_writable(target)
    if not isinstance(problem, Problem) and env == ENV_ID and arguments.get("problems") is None:
        problem = _task_at(problem, arguments.get("sandbox", True)) or problem
    if isinstance(problem, Problem):
        arguments["problems"], problem = [problem], problem.id
    with make_env(env, **arguments) as made:
        one = made.on([str(problem)])
        if caps:
            _limit(one, caps)
        if target:
            _check_target(target, one, arguments.values())
        check_agent(one, make_agent(), "The agent")
        solved = _as_it_stands(one) or _replayed_or_new(one, make_agent, seed)
    if target and solved.passed:
        _write(target, solved.program)
    return solved


def _maker(agent: Any) -> Callable[[], Agent]:
    if not isinstance(agent, str | os.PathLike):
        return agent_maker(LABEL, agent)
    # The one upward import, which the layer contract lists. It is late, as the agents import this package.
    from codegym_agents.names import agent_factory

    return agent_factory(os.fspath(agent))


def _task_at(given: PathLike, sandbox: bool) -> Problem | None:
    """None for what is no path, and so an id."""
    if not (folder := Path(given).expanduser()).is_dir():
        if folder.exists() or not isinstance(given, str) or given.endswith("/"):
            raise ProblemError(f"There is no folder {given}. Give a task's folder, or an id and --problems.")
        return None
    if not task_folders(list_files(folder)):
        raise ProblemError(f"{given} has no tests. Add pytest files, named test_*.py, beside its README.md.")
    task, *others = load_problems(folder, sandbox=sandbox)
    if others:
        raise ProblemError(f"{given} holds {len(others) + 1} tasks. Give one, such as {task.id}.")
    return task


def _limit(env: CodeGymV1Env, caps: Caps) -> None:
    """A server may say what it bills, but one that does not would only drop out, as if it were down."""
    caps.limit(env)
    for label, replies in env.setup.sources.replies.items():
        if caps.max_cost is not None and replies.model and not replies.meter.tariff:
            raise ModelError(f"There is no price for {label}. {GIVE_PRICES}")


def _check_target(target: Path, env: CodeGymV1Env, arguments: Iterable[object]) -> None:
    [problem] = env.problems.values()
    in_task = ("README.md", "conftest.py", *problem.suite.test_files) if problem.suite else ()
    inputs = (Path(each).expanduser() for each in arguments if isinstance(each, str | os.PathLike))
    if target.name in (Path(each).name for each in in_task) or target.resolve() in map(Path.resolve, inputs):
        own = f" The task's program is {problem.suite.program}." if problem.suite else ""
        raise CodegymError(f"--write {target} is one of the input files. Choose another name.{own}")
    if problem.tests and not env.setup.sources.visible_count(problem):
        raise CodegymError(
            "--write takes only a program that passes, and no test is visible. Raise --visible."
        )


def _write(target: Path, program: str) -> None:
    """Other text that was there goes to NAME.orig, or to the first of NAME.orig.2 and so on that is free."""
    if target.exists():
        with suppress(ProblemError):  # it is no text
            if decode_text(target.read_bytes()).replace("\r\n", "\n").rstrip() == program.rstrip():
                return
        names = (f"{target}.orig{f'.{n}' * (n > 1)}" for n in count(1))
        shutil.copy2(target, next(name for name in names if not os.path.lexists(name)))
    with replacing(target) as file:
        file.write(f"{program.rstrip()}\n".encode())


def _as_it_stands(env: CodeGymV1Env) -> Solved | None:
    """Once a solution is written to a task's folder, it is that task's stub."""
    [problem], sources = env.problems.values(), env.setup.sources
    if not (problem.suite and problem.starter.strip() and sources.is_live):
        return None
    if set(sources.executions.tests(problem, problem.starter).verdicts) != {"p"}:
        return None
    summary = f"{problem.suite.program} already passes the tests. No model was asked, and nothing was paid."
    return Solved(problem.starter, True, 0.0, "", summary, provenance(env), None)


def _replayed_or_new(env: CodeGymV1Env, make_agent: Callable[[], Agent], seed: int) -> Solved:
    """Each earlier search is a repeat on the tape. The last goes on if it was cut short."""
    [problem], sources, repeat, before = env.problems.values(), env.setup.sources, 0, env.paid
    cut_short: list[int] = []

    def search(outer: GoingOn, repeat: int, on_step: Callable[[], None] = lambda: None) -> Solved:
        row = play(env, make_agent(), LABEL, problem.id, repeat, seed, on_step, [lambda _: outer])
        return _solved(outer, row, before)

    if sources.is_live:
        with _unpaid(env):
            for repeat in count():
                if (earlier := search(outer := GoingOn(env, is_quiet=True), repeat)).passed:
                    return earlier
                if not sources.of(problem).has_stream(repeat):
                    break
                cut_short = [repeat] if outer.errors and env.state.budget_left else []
        tell_what_is_paid_again(env)
    with Live(Text("Waiting for the first program..."), console=errors, transient=True) as live:
        for each in *cut_short, repeat:
            outer = GoingOn(env, is_quiet=False)
            solved = search(outer, each, lambda: live.update(Text(draw_tree(env.state, env.choice()))))
            if solved.passed or env.paid.samples > before.samples:
                break
    if outer.errors and len(env.state.nodes) == 1:
        raise outer.errors[-1]
    return solved


@contextmanager
def _unpaid(env: CodeGymV1Env) -> Iterator[None]:
    """Afterwards its caps hold again, be they this call's or those that it came with."""
    gates = {each.meter: each.meter.gates for each in env.setup.sources.replies.values()}
    Caps(max_total_tokens=0).limit(env)
    try:
        yield
    finally:
        for meter, own in gates.items():
            meter.gates = own


def _solved(outer: GoingOn, row: EpisodeRow, before: Cost) -> Solved:
    env = outer.tree_env
    passed = bool(row.solution) and row.visible_score == 1
    new, cost = env.paid.samples - before.samples, env.paid.dollars - before.dollars

    tree = draw_episode(env.state, env.choice(), with_program=False)
    summary = "\n".join(_summary(row, {} if passed else outer.lost, new, cost))
    return Solved(row.solution, passed, cost, tree, summary, provenance(env), row)


def _summary(row: EpisodeRow, lost: Mapping[str, ModelError], new: int, cost: float) -> Iterator[str]:
    asked = Counter(step.model for step in row.steps)
    models = ", ".join(f"{model} {counted(times, 'time')}" for model, times in asked.items())
    verb = "Asked" if new else "Replayed"
    yield f"{verb} {models or 'no model'}, and stopped because {ENDINGS[row.ending]}."
    yield from (f"{model} dropped out. {reason(error)}" for model, error in lost.items())
    share = row.score if row.score == 1 else min(row.score, 0.99)  # no failure rounds up to 100%
    tests = "held-out" if row.held_out else "visible"
    yield f"The best program passes {share:.0%} of the {tests} tests, after {counted(row.samples, 'sample')}."
    replies = f"{new} new {'reply' if new == 1 else 'replies'}"
    if cost or not new or row.dollars is not None:
        yield f"This run cost ${figure(cost)}, with {replies}."
    else:
        yield f"This run took {replies}, at a price that is not known. --prices gives one."
