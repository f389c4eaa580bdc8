"""Best-of-N, the baseline of Yu, Zhang and Zhou."""

from dataclasses import dataclass

import numpy as np

from codegym.search import ROOT, Action, State
from codegym_agents.ending import FRESH_PROGRAM, or_submit, require, require_fresh


@dataclass
class BestOfN:
    """Samples fresh programs. With `earlier_code`, each prompt shows the program before it."""

    earlier_code: bool = False

    def check(self, state: State) -> None:
        require_fresh(state)
        if self.earlier_code:
            require(state, "expand")

    def reset(self, rng: np.random.Generator) -> None:
        pass

    def act(self, state: State) -> Action:
        node = state.nodes[-1].index if self.earlier_code else ROOT
        return or_submit(state, Action(node, "expand"), FRESH_PROGRAM)
