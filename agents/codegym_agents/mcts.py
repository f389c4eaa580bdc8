"""The tree searches of Yu, Zhang and Zhou. They differ only in how the selected node gets its child."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from codegym.search import ROOT, Action, State, select
from codegym_agents.ending import or_submit, require, require_fresh


@dataclass
class _TreeSearch:
    """Selects by UCB and expands. The env evaluates the child and back-propagates its score."""

    width: int = 3
    exploration: float = 1.0

    on_root: ClassVar[str]
    below_root: ClassVar[str]

    def check(self, state: State) -> None:
        require(state, self.below_root)
        if not state.allows(ROOT, self.on_root):
            require_fresh(state)

    def reset(self, rng: np.random.Generator) -> None:
        pass

    def act(self, state: State) -> Action:
        leaf = select(
            state, lambda node: state.allows(node, self._operator(node)), self.width, self.exploration
        )
        return or_submit(state, Action(leaf, self._operator(leaf)))

    def _operator(self, node: int) -> str:
        return self.on_root if node == ROOT else self.below_root


class MCTSAppend(_TreeSearch):
    """A node at depth d hands its first dK lines to its child, and the model writes the rest."""

    on_root = below_root = "append"


class MCTSModify(_TreeSearch):
    """A node hands its whole program to the model to correct."""

    on_root, below_root = "expand", "modify"


class TreeOfThought(_TreeSearch):
    """A node's thought is refined, and the new thought is rolled out into a program."""

    on_root = below_root = "refine_thought"
