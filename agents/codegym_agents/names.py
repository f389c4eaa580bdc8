"""Finds an agent by the name that a user gives."""

import re
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from codegym import CodegymError
from codegym.search import Agent
from codegym.study import make_env
from codegym.study.episodes import can_play
from codegym.study.stock_policy import StockPolicy, is_zip
from codegym_agents.ab_mcts import ABMCTS
from codegym_agents.best_of_n import BestOfN
from codegym_agents.cascade import Cascade
from codegym_agents.give_up import GiveUp
from codegym_agents.learned import Learned
from codegym_agents.line_tree import LineTree
from codegym_agents.mcts import MCTSAppend, MCTSModify, TreeOfThought
from codegym_agents.pinned import Pinned
from codegym_agents.rex import REx
from codegym_agents.uniform import RandomAgent
from codegym_agents.vote import Vote
from codegym_agents.wps import WithinPromptSearch

AGENTS: dict[str, Callable[[], Agent]] = {
    "best-of-n": BestOfN,
    "best-of-n-earlier-code": partial(BestOfN, earlier_code=True),
    "give-up": GiveUp,
    "mcts-append": MCTSAppend,
    "mcts-modify": MCTSModify,
    "tot": TreeOfThought,
    "wps": WithinPromptSearch,
    "line-tree": LineTree,
    "rex": REx,
    "ab-mcts": ABMCTS,
    "cascade": Cascade,
    "vote": Vote,
    "random": RandomAgent,
}
SEARCHES = "best-of-n", "mcts-append", "mcts-modify", "tot", "wps", "rex", "ab-mcts"


class AgentError(CodegymError):
    """No agent can be made from a name."""


def agent_factory(name: str) -> Callable[[], Agent]:
    """What makes a new agent, for a name, a policy's path or `module:Class` in the current folder too.

    `NAME@MODEL` pins it to a model, and `cascade:small=2+large=3` gives a cascade its models and tries.
    `vote:2` stops once two programs agree.
    """
    if name in AGENTS:
        return AGENTS[name]
    if name.startswith("cascade:") and "=" in name:
        return partial(Cascade, [_stage(each) for each in name.removeprefix("cascade:").split("+")])
    if agreeing := re.fullmatch(r"vote:([1-9][0-9]{0,3})", name):
        return partial(Vote, int(agreeing[1]))
    if is_zip(name):
        return StockPolicy.load(name).copy
    if pinned := re.fullmatch(r"(.+\.npz|[^@]+)@(.+)(?<!\.npz)", name):
        make = agent_factory(pinned[1])
        return lambda: Pinned(make(), pinned[2])
    if name == "learned" or name.endswith(".npz"):
        policy = Learned.load() if name == "learned" else Learned.load(Path(name).expanduser())
        return lambda: policy
    module, _, attribute = name.partition(":")
    if not module or not attribute:
        names = ", ".join([*AGENTS, "learned"])
        raise AgentError(
            f"Unknown agent {name!r}. Give module:Class, a policy's .npz or .zip file, or one of {names}."
        )
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        factory: Callable[[], Agent] = getattr(import_module(module.removesuffix(".py")), attribute)
        agent = factory()
    except (ImportError, AttributeError, SyntaxError, TypeError) as error:
        raise AgentError(
            f"Cannot make the agent {name!r}: {error}. It must be a class that takes no arguments, "
            "in a module that is installed or in the current folder."
        ) from error
    if not all(callable(getattr(agent, method, None)) for method in ("reset", "act")):
        raise AgentError(f"{name} is no agent. Give it the methods reset(rng) and act(state).")
    return factory


def default_agents(**arguments: Any) -> list[str]:
    """The names that `codegym bench` compares on the env of these arguments, if it is given none."""
    env = make_env(**arguments)

    def playable(*names: str) -> list[str]:
        return [name for name in names if can_play(env, agent_factory(name)())]

    names = playable(*SEARCHES)
    # Where a search cannot play, or each would be paid for, the choice of a model is the question.
    if len(env.models) > 1 and (len(names) < len(SEARCHES) or env.setup.sources.is_live):
        names = playable(*(f"best-of-n@{model}" for model in reversed(env.models)), "cascade", "ab-mcts")
    elif len(env.models) > 1:
        names.append("cascade")
    return names or ["random"]  # the searches know only the built-in operators


def _stage(text: str) -> tuple[str, int]:
    if not (stage := re.fullmatch(r"(.+)=([0-9]{1,5})", text.strip())):
        raise AgentError(f"Cannot read {text!r} in the cascade. Write cascade:MODEL=TRIES+MODEL=TRIES.")
    return stage[1], int(stage[2])
