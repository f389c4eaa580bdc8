"""Voting: programs that are right give the same outputs, and wrong ones seldom do."""

import math
from dataclasses import dataclass

import numpy as np

from codegym.search import ROOT, Action, State
from codegym.search.state import SUBMIT
from codegym.search.submitting import vote
from codegym_agents.ending import submit


@dataclass
class Vote:
    """Draws fresh programs, from each model in turn, until `k` that pass the visible tests agree in full."""

    k: int = 3
    patience: float = math.inf
    """After this many programs, one that passes will do."""

    submits = True

    def reset(self, rng: np.random.Generator) -> None:
        pass

    def act(self, state: State) -> Action:
        if not self._is_settled(state):
            turn = (len(state.nodes) - 1) % len(state.models)
            for model in state.models[turn:] + state.models[:turn]:
                action = Action(ROOT, f"expand@{model}" if len(state.models) > 1 else "expand")
                if state.allows(*action):
                    return action
        action = Action(self.choose(state), SUBMIT)
        return action if state.allows(*action) else submit(state)

    def choose(self, state: State) -> int:
        return vote(state)

    def _is_settled(self, state: State) -> bool:
        passing = [node for node in state.nodes if node.program and (node.score == 1 or not node.outcomes)]
        if passing and (len(state.nodes) > self.patience or not passing[0].attempt.probed):
            return True
        indices = {node.index for node in passing}
        return any(1 + len(indices.intersection(state.agreeing(index))) >= self.k for index in indices)
