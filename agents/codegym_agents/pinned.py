"""`NAME@MODEL`: any agent, on one model."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from codegym.problems import Problem
from codegym.search import STOP, Action, Agent, State


@dataclass
class Pinned:
    """The agent's bare operators mean `model`, and it sees no other."""

    agent: Agent
    model: str

    def __post_init__(self) -> None:
        self.submits = getattr(self.agent, "submits", False)

    def check(self, state: State) -> None:
        view = state.pinned(self.model)
        if own := getattr(self.agent, "check", None):
            own(view)

    def reset(self, rng: np.random.Generator) -> None:
        self.agent.reset(rng)

    def act(self, state: State) -> Action:
        view = state.pinned(self.model)
        return view.meaning(self.agent.act(view)) if view.has_move or self.submits else STOP

    def has_seen(self, problem: Problem) -> bool:
        return hasattr(self.agent, "has_seen") and self.agent.has_seen(problem)

    @property
    def choose(self) -> Callable[[State], int] | None:
        own = getattr(self.agent, "choose", None)
        return own and (lambda state: own(state.pinned(self.model)))
