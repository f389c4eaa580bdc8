"""A plan: a fixed list of moves, made in turn until the visible tests pass."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from codegym.search import ROOT, STOP, Action, State


@dataclass
class Plan:
    """Its steps are numbered from 1. One whose move is not legal is skipped, with those that build on it."""

    steps: Sequence[tuple[int, str]]
    """For each, the step whose node it builds on, or 0 for the root, and its move."""

    def reset(self, rng: np.random.Generator) -> None:
        self._nodes = [ROOT]

    def act(self, state: State) -> Action:
        for parent, move in self.steps[len(self._nodes) - 1 :] if state.value(ROOT) < 1 else ():
            is_legal = state.allows(*(action := Action(self._nodes[parent], move)))
            self._nodes.append(len(state.nodes) if is_legal else -1)
            if is_legal:
                return action
        return STOP
