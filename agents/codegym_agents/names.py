"""Finds an agent by the name that a user gives."""

import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path

from codegym import CodegymError
from codegym.search import Agent
from codegym_agents.ab_mcts import ABMCTS
from codegym_agents.best_of_n import BestOfN
from codegym_agents.give_up import GiveUp
from codegym_agents.learned import PACKAGED_POLICY, Learned
from codegym_agents.line_tree import LineTree
from codegym_agents.mcts import MCTSAppend, MCTSModify, TreeOfThought
from codegym_agents.rex import REx
from codegym_agents.uniform import RandomAgent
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
    "random": RandomAgent,
}


class AgentError(CodegymError):
    """No agent can be made from a name."""


def agent_factory(name: str) -> Callable[[], Agent]:
    """What makes a new agent, for a name, a policy's path or `module:Class` in the current folder too."""
    if name in AGENTS:
        return AGENTS[name]
    if name == "learned" or name.endswith(".npz"):
        policy = Learned.load(PACKAGED_POLICY if name == "learned" else Path(name).expanduser())
        return lambda: policy
    module, _, attribute = name.partition(":")
    if not module or not attribute:
        names = ", ".join([*AGENTS, "learned"])
        raise AgentError(
            f"Unknown agent {name!r}. Give module:Class, a policy's .npz file, or one of {names}."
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
