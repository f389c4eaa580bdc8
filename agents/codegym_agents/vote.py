"""Voting: programs that are right give the same outputs, and wrong ones seldom do."""

import math
from dataclasses import dataclass

import numpy as np

from codegym.search import ROOT, Action, State
from codegym.search.moves import SUBMIT
from codegym.search.submitting import vote
from codegym_agents.ending import require_fresh


@dataclass
class Vote:
    """Draws fresh programs, from each model in turn, until `k` that pass the visible tests agree in full."""

    k: int = 3
    patience: float = math.inf
    """After this many programs, one that passes will do."""

    submits = True

    def check(self, state: State) -> None:
        require_fresh(state)

    def reset(self, rng: np.random.Generator) -> None:
        pass

    def act(self, state: State) -> Action:
        if not self._is_settled(state):
            turn = (len(state.nodes) - 1) % len(state.models)
            for model in state.models[turn:] + state.models[:turn]:
                action = Action(ROOT, f"expand@{model}")
                if state.allows(*action):
                    return action
        return Action(self.choose(state), SUBMIT)

    def choose(self, state: State) -> int:
        return vote(state)

    def _is_settled(self, state: State) -> bool:
        passing = [node for node in state.nodes if node.attempt.result in ("passed", "untested")]
        if passing and (len(state.nodes) > self.patience or not passing[0].attempt.probed):
            return True
        indices = {node.index for node in passing}
        return any(1 + len(indices.intersection(state.agreeing(index))) >= self.k for index in indices)
