"""The `State` that the env gives to agents."""

from collections.abc import Sequence
from itertools import compress, product

from codegym.env.observation import Observation, Observer
from codegym.problems import Problem
from codegym.search import STOP, Action, Node
from codegym.search.episode import Episode


class EpisodeState:
    def __init__(self, episode: Episode, observer: Observer) -> None:
        self._episode, self._tree, self._observer = episode, episode.tree, observer

    @property
    def problem(self) -> Problem:
        return self._episode.workbench.prompter.problem

    @property
    def nodes(self) -> Sequence[Node]:
        return tuple(self._tree.nodes)

    @property
    def operators(self) -> tuple[str, ...]:
        return tuple(self._episode.workbench.columns)

    @property
    def observation(self) -> Observation:
        return self._observer.observation()

    @property
    def budget_left(self) -> int:
        return self._episode.budget_left

    @property
    def tokens(self) -> int:
        return self._episode.tokens

    @property
    def legal_actions(self) -> list[Action]:
        every = product(range(len(self._tree.nodes)), self.operators)
        actions = [Action(*move) for move in compress(every, self._episode.moves)]
        return [*actions, STOP] if self._episode.can_stop else actions

    def allows(self, node: int, operator: str) -> bool:
        return self._episode.allows(node, operator)

    def children(self, node: int) -> Sequence[int]:
        return self._tree.children[node]

    def value(self, node: int) -> float:
        return self._tree.values[node]

    def visits(self, node: int) -> int:
        return self._tree.visits[node]
