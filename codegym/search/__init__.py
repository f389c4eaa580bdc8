"""The search tree, the operators that grow it, and what agents see of it."""

from codegym.search.attempt import Attempt, Draft
from codegym.search.builtin import OPERATORS
from codegym.search.moves import STOP, Action
from codegym.search.operators import Draw, Operator, Prompt
from codegym.search.prompts import Prompter, program_in
from codegym.search.settings import Settings
from codegym.search.state import Agent, State
from codegym.search.submitting import best_visible, vote
from codegym.search.tree import ROOT, Node
from codegym.search.ucb import select

__all__ = [
    "OPERATORS",
    "ROOT",
    "STOP",
    "Action",
    "Agent",
    "Attempt",
    "Draft",
    "Draw",
    "Node",
    "Operator",
    "Prompt",
    "Prompter",
    "Settings",
    "State",
    "best_visible",
    "program_in",
    "select",
    "vote",
]
