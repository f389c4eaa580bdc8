"""AB-MCTS-A (Inoue et al., "Wider or Deeper?", arXiv 2503.04412)."""

from dataclasses import dataclass, field

import numpy as np

from codegym.search import ROOT, Action, State
from codegym_agents.fallback import or_fallback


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
    """At each node, Thompson sampling decides between going wider and going deeper."""

    def reset(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self.beliefs = [Beliefs()]

    def act(self, state: State) -> Action:
        self._learn(state)
        return or_fallback(state, self._choose(state))

    def _learn(self, state: State) -> None:
        nodes = state.nodes
        for node in nodes[len(self.beliefs) :]:
            self.beliefs.append(Beliefs())
            self.beliefs[node.index].subtree.add(node.score)
            self.beliefs[node.parent].generate.add(node.score)
            below = nodes[node.parent]
            while below.index != ROOT:
                self.beliefs[below.index].subtree.add(node.score)
                self.beliefs[below.parent].descend.add(node.score)
                below = nodes[below.parent]

    def _choose(self, state: State) -> Action:
        node = ROOT
        while children := [child for child in state.children(node) if _is_open(state, child)]:
            here = self.beliefs[node]
            if state.allows(*_generation(node)) and self._draw(here.generate) > self._draw(here.descend):
                break
            node = max(children, key=lambda child: self._draw(self.beliefs[child].subtree))
        return _generation(node)

    def _draw(self, posterior: Posterior) -> float:
        return self.rng.beta(posterior.alpha, posterior.beta)


def _generation(node: int) -> Action:
    return Action(node, "expand" if node == ROOT else "repair")


def _is_open(state: State, node: int) -> bool:
    """Whether anything in the node's subtree can have another child."""
    return state.allows(*_generation(node)) or any(_is_open(state, child) for child in state.children(node))
