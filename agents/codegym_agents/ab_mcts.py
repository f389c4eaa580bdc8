"""AB-MCTS-A (Inoue et al., "Wider or Deeper?", arXiv 2503.04412)."""

from dataclasses import dataclass, field

import numpy as np

from codegym.search import ROOT, Action, State
from codegym_agents.ending import or_submit, require, require_fresh


@dataclass
class Posterior:
    alpha: float = 0.5
    beta: float = 0.5

    def add(self, score: float) -> None:
        self.alpha += score
        self.beta += 1 - score


@dataclass
class Beliefs:
    """A node's posteriors: for a new child here, for going down, and the one its parent holds of it."""

    generate: Posterior = field(default_factory=Posterior)
    descend: Posterior = field(default_factory=Posterior)
    subtree: Posterior = field(default_factory=Posterior)


class ABMCTS:
    """At each node, Thompson sampling decides between going wider and going deeper.

    The model is then drawn the same way, from the scores of all its programs, as TreeQuest does by default.
    """

    def check(self, state: State) -> None:
        require_fresh(state)
        if len(state.models) == 1:
            require(state, "repair")

    def reset(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self.beliefs = [Beliefs()]
        self.models: dict[str, Posterior] = {}

    def act(self, state: State) -> Action:
        self.models = self.models or {model: Posterior() for model in state.models}
        self._learn(state)
        moves = self._moves(state, self._choose(state))
        models = list(moves)
        if len(models) > 1:
            models.sort(key=lambda model: -self._draw(self.models[model]))
        return or_submit(state, *map(moves.__getitem__, models))

    def _learn(self, state: State) -> None:
        nodes = state.nodes
        for node in nodes[len(self.beliefs) :]:
            self.beliefs.append(Beliefs())
            self.beliefs[node.index].subtree.add(node.score)
            self.beliefs[node.parent].generate.add(node.score)
            self.models.setdefault(node.model, Posterior()).add(node.score)
            below = nodes[node.parent]
            while below.index != ROOT:
                self.beliefs[below.index].subtree.add(node.score)
                self.beliefs[below.parent].descend.add(node.score)
                below = nodes[below.parent]

    def _choose(self, state: State) -> int:
        node = ROOT
        while children := [child for child in state.children(node) if self._is_open(state, child)]:
            here = self.beliefs[node]
            if self._moves(state, node) and self._draw(here.generate) > self._draw(here.descend):
                break
            node = max(children, key=lambda child: self._draw(self.beliefs[child].subtree))
        return node

    def _draw(self, posterior: Posterior) -> float:
        return self.rng.beta(posterior.alpha, posterior.beta)

    def _moves(self, state: State, node: int) -> dict[str, Action]:
        """By model, the legal ways to give the node a child."""
        operator = "expand" if node == ROOT else "repair"
        if operator not in state.operators:
            return {}
        names = {model: f"{operator}@{model}" for model in self.models}
        return {model: Action(node, name) for model, name in names.items() if state.allows(node, name)}

    def _is_open(self, state: State, node: int) -> bool:
        """Whether anything in the node's subtree can have another child."""
        return bool(self._moves(state, node)) or any(
            self._is_open(state, each) for each in state.children(node)
        )
