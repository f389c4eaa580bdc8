"""The floor that any search should beat."""

import numpy as np

from codegym.search import Action, State


class RandomAgent:
    """Takes each legal action with equal chance."""

    def reset(self, rng: np.random.Generator) -> None:
        self.rng = rng

    def act(self, state: State) -> Action:
        actions = state.legal_actions
        return actions[self.rng.integers(len(actions))]
