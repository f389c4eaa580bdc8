"""Best-of-N that gives up early: the simple rule that a learned policy has to beat."""

from dataclasses import dataclass

import numpy as np

from codegym.search import ROOT, STOP, Action, State
from codegym_agents.ending import FRESH_PROGRAM, or_submit, require_fresh


@dataclass
class GiveUp:
    """Stops after so many samples."""

    with_no_pass: int = 7
    """While no program has passed any test."""
    with_some_pass: int = 6

    def check(self, state: State) -> None:
        require_fresh(state)

    def reset(self, rng: np.random.Generator) -> None:
        pass

    def act(self, state: State) -> Action:
        limit = self.with_some_pass if state.value(ROOT) else self.with_no_pass
        return STOP if state.visits(ROOT) >= limit else or_submit(state, FRESH_PROGRAM)
