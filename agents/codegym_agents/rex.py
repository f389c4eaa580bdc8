"""REx (Tang et al., "Code Repair with LLMs gives an Exploration-Exploitation Tradeoff")."""

from dataclasses import dataclass

import numpy as np

from codegym.search import ROOT, Action, State
from codegym_agents.ending import or_submit, require, require_fresh


@dataclass
class REx:
    """Thompson sampling over one arm for a fresh program, and one to repair each distinct failing program."""

    confidence: float = 20
    """C: how much a program's pass fraction counts, against failed repairs of it."""

    def check(self, state: State) -> None:
        require_fresh(state)
        require(state, "repair")

    def reset(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self.arms = {Action(ROOT, "expand"): [1.0, 1.0]}
        self.programs = {""}
        self.seen = 1

    def act(self, state: State) -> Action:
        for node in state.nodes[self.seen :]:
            self.seen += 1
            if pulled := self.arms.get(Action(node.parent, node.operator)):
                pulled[1] += 1  # had it solved the problem, the episode would be over
            if node.program not in self.programs or node.attempt.outcome is not None:
                self.programs.add(node.program)
                h = node.score
                self.arms[Action(node.index, "repair")] = [
                    1 + self.confidence * h,
                    1 + self.confidence * (1 - h),
                ]

        draws = {arm: self.rng.beta(a, b) for arm, (a, b) in self.arms.items() if state.allows(*arm)}
        return or_submit(state, max(draws, key=draws.__getitem__, default=Action(ROOT, "expand")))
