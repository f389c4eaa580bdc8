"""A cascade: cheap models first, and dearer ones only while the visible tests fail."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from codegym.models.prices import dearness
from codegym.search import ROOT, STOP, Action, State
from codegym_agents.ending import require_fresh

Stages = Sequence[tuple[str, int]]


@dataclass
class Cascade:
    """Draws fresh programs from each model in turn, so many times each, until one passes."""

    stages: Stages | None = None
    """By default every model, the cheapest first, with equal tries. The dearest gets those left over."""

    def check(self, state: State) -> None:
        require_fresh(state)

    def reset(self, rng: np.random.Generator) -> None:
        self._plan: Stages | None = None

    def act(self, state: State) -> Action:
        if self._plan is None:
            stages = cheapest_first(state) if self.stages is None else self.stages
            self._plan = [(state.pinned(model).models[0], tries) for model, tries in stages]
        drawn = Counter(node.model for node in state.nodes)
        for model, tries in self._plan if state.value(ROOT) < 1 else ():
            action = Action(ROOT, f"expand@{model}")
            if drawn[model] < tries and state.allows(*action):
                return action
            drawn[model] = max(drawn[model] - tries, 0)
        return STOP


def cheapest_first(state: State) -> Stages:
    *cheaper, dearest = sorted(state.models, key=lambda model: dearness(state.prices[model]))
    budget = state.budget_left + state.visits(ROOT)
    return [*((model, max(budget // len(state.models), 1)) for model in cheaper), (dearest, budget)]
