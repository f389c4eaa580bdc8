"""Searches for a solution to one problem."""

from typing import Any, NamedTuple

from rich.live import Live
from rich.text import Text

from codegym.env import CodeGymV1Env
from codegym.env.rendering import draw_episode, draw_tree
from codegym.problems import Problem
from codegym.study.api import agent_maker
from codegym.study.caps import Caps
from codegym.study.conditions import provenance, tell_what_is_paid_again
from codegym.study.envs import ENV_ID, make_env
from codegym.study.episodes import check_agent, play
from codegym.study.rows import EpisodeRow
from codegym.terminal import errors

LABEL = "solver"


class Solved(NamedTuple):
    row: EpisodeRow
    """Its `solution` is the program, or is empty if no reply held one."""
    tree: str
    provenance: str
    """Which models it replayed, or what it paid them."""


def solve(
    agent: Any,
    problem: str | Problem,
    *,
    seed: int = 0,
    env: str | CodeGymV1Env = ENV_ID,
    caps: Caps | None = None,
    **arguments: Any,
) -> Solved:
    """Plays one episode, on a problem's id or on your own problem. A terminal shows the tree as it grows.

    The agent is given as to `bench`, and `arguments` are those of the env.
    """
    make_agent = agent_maker(LABEL, agent)
    if isinstance(problem, Problem):
        arguments["problems"], problem = [problem], problem.id
    with make_env(env, **arguments) as made, Live(console=errors, transient=True) as live:
        (caps or Caps()).limit(made)
        check_agent(made, make_agent(), "The agent")
        tell_what_is_paid_again(made.on([problem]))

        def redraw() -> None:
            live.update(Text(draw_tree(made.state, made.choice())))

        live.update(Text("Waiting for the first program..."))
        row = play(made, make_agent(), LABEL, problem, seed=seed, on_step=redraw)
    return Solved(row, draw_episode(made.state, made.choice(), with_program=False), provenance(made))
