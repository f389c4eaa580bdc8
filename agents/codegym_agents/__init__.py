"""Searches that only choose actions. Each follows the `codegym.search.Agent` protocol."""

from codegym.study.episodes import problems_seen
from codegym_agents.ab_mcts import ABMCTS
from codegym_agents.best_of_n import BestOfN
from codegym_agents.cascade import Cascade
from codegym_agents.give_up import GiveUp
from codegym_agents.learned import Learned
from codegym_agents.line_tree import LineTree
from codegym_agents.mcts import MCTSAppend, MCTSModify, TreeOfThought
from codegym_agents.names import agent_factory, default_agents
from codegym_agents.pinned import Pinned
from codegym_agents.priced.policy import PricedPolicy
from codegym_agents.priced.profiles import measure
from codegym_agents.rex import REx
from codegym_agents.uniform import RandomAgent
from codegym_agents.vote import Vote
from codegym_agents.wps import WithinPromptSearch

__all__ = [
    "ABMCTS",
    "BestOfN",
    "Cascade",
    "GiveUp",
    "Learned",
    "LineTree",
    "MCTSAppend",
    "MCTSModify",
    "Pinned",
    "PricedPolicy",
    "REx",
    "RandomAgent",
    "TreeOfThought",
    "Vote",
    "WithinPromptSearch",
    "agent_factory",
    "default_agents",
    "measure",
    "problems_seen",
]
