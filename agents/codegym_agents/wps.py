"""Execution-guided within-prompt search (Verbruggen et al., ICLR 2025)."""

import numpy as np

from codegym.search import ROOT, Action, State
from codegym_agents.ending import or_submit, require


class WithinPromptSearch:
    """Keeps bloating one program. The search is in the prompt, where the model picks what to build on."""

    def check(self, state: State) -> None:
        require(state, "bloat")

    def reset(self, rng: np.random.Generator) -> None:
        pass

    def act(self, state: State) -> Action:
        newest = next((node.index for node in reversed(state.nodes) if node.operator == "bloat"), ROOT)
        return or_submit(state, Action(newest, "bloat"))
