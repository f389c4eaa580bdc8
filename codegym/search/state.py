"""What an agent sees, and what it answers."""

from collections.abc import Mapping, Sequence, Set
from itertools import compress, product
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from codegym.models.prices import Price
from codegym.problems import Problem
from codegym.search.cost import Cost
from codegym.search.episode import Episode
from codegym.search.moves import STOP, SUBMIT, Action
from codegym.search.rules import ENDINGS
from codegym.search.settings import SettingsError
from codegym.search.tree import ROOT, Node
from codegym.tape.cards import card_named

Observation = dict[str, NDArray[np.float32]]


class Observer(Protocol):
    @property
    def names(self) -> Mapping[str, tuple[str, ...]]: ...

    def observation(self) -> Observation: ...


class State:
    """A read-only view of the running episode. Nothing in it depends on held-out tests.

    For an agent that never `submits`, it lists no submissions. With a `model`, it shows that one alone. In
    either case a move is listed as a bare operator where that means the same.
    """

    def __init__(
        self, episode: Episode, observer: Observer, submits: bool = True, model: str | None = None
    ) -> None:
        self._episode, self._tree, self._moves = episode, episode.tree, episode.moves
        self._observer, self._submits = observer, submits
        self._cards = cards = self._moves.models
        self._model = None if model is None else card_named(model, cards)
        if self._model:
            self._cards = (self._model,)
        elif model is not None:
            raise SettingsError(f"There is no model {model!r} here. The models are {', '.join(self.models)}.")

    @property
    def problem(self) -> Problem:
        """With its visible tests only, and no solution."""
        return self._episode.source.problem

    @property
    def nodes(self) -> Sequence[Node]:
        return tuple(self._tree.nodes)

    @property
    def operators(self) -> tuple[str, ...]:
        return self._moves.operators

    @property
    def offered(self) -> Set[str]:
        """The operators that can make more than a fresh program. They are the same on every problem."""
        moves = (self._moves.table[move] for move in self._moves.beyond_fresh)
        return {operator.name for operator, model in moves if model in self._cards}

    @property
    def models(self) -> tuple[str, ...]:
        return tuple([card.label for card in self._cards])

    @property
    def prices(self) -> Mapping[str, Price | None]:
        """By model, in dollars per million tokens."""
        return {card.label: card.price for card in self._cards}

    @property
    def observation(self) -> Observation:
        """The same tree as numbers, as `step` returns it."""
        observation = self._observer.observation()
        if self._model:
            observation["models"] = observation["models"][[self._moves.models.index(self._model)]]
        return observation

    @property
    def features(self) -> Mapping[str, tuple[str, ...]]:
        """For each part of the observation, the names of its columns."""
        return self._observer.names

    @property
    def budget_left(self) -> int:
        return int(self._episode.left.units)

    @property
    def tokens(self) -> int:
        """Spent so far, on prompts and completions."""
        return int(self._episode.spent.tokens)

    @property
    def dollars(self) -> float:
        """Spent so far."""
        return float(self._episode.spent.dollars)

    @property
    def holds_out(self) -> bool:
        """Whether there are tests beyond the visible ones."""
        return self._episode.source.holds_out

    @property
    def all_or_nothing(self) -> bool:
        """Whether only a solution is paid."""
        return self._episode.rules.settings.all_or_nothing

    @property
    def ending(self) -> str:
        """Empty while the episode runs."""
        episode = self._episode
        return ENDINGS[episode.rules.ending(episode.reason)] if episode.is_over else ""

    @property
    def submitted(self) -> Node | None:
        """None while the episode runs."""
        return None if (index := self._episode.submitted) is None else self._tree.nodes[index]

    @property
    def legal_actions(self) -> list[Action]:
        """Empty once the episode is over, and never before."""
        if self._episode.is_over:
            return []
        every = product(range(len(self._tree.contents)), self._names())
        actions = [Action(*each) for each in compress(every, self._episode.legal) if each[1]]
        # With nothing to save, stopping early is no choice for an agent that leaves the ending to the env.
        return (
            [*actions, STOP]
            if self._submits or self._episode.rules.settings.priced or not actions
            else actions
        )

    @property
    def masks(self) -> NDArray[np.bool_]:
        """By node, model and operator, whether the move is legal."""
        moves, nodes = self._moves, len(self._tree.contents)
        rows = np.frombuffer(self._episode.legal[: nodes * moves.width], bool).reshape(nodes, -1)
        masks = rows[:, :-1].reshape(nodes, len(moves.models), -1)
        return masks[:, [moves.models.index(self._model)]] if self._model else masks

    @property
    def has_move(self) -> bool:
        """Whether anything but a submission is legal."""
        moves, legal = self._moves, self._episode.legal
        if not self._model:
            return self._episode.has_move and not self._episode.is_over
        first = moves.column(f"{moves.operators[0]}@{self._model.label}") or 0
        rows = range(first, len(self._tree.contents) * moves.width, moves.width)
        return any(1 in legal[at : at + len(moves.operators)] for at in rows)

    def price_of(self, cost: Cost) -> Any:
        """What so many samples, tokens and dollars take from the reward."""
        return self._episode.rules.price_of(cost)

    def allows(self, node: int, operator: str) -> bool:
        episode, moves = self._episode, self._moves
        if (column := moves.column(self._spelled(operator) if self._model else operator)) is None:
            return (node, operator) == STOP and not episode.is_over
        return ROOT <= node < moves.rows and episode.legal[node * moves.width + column] == 1

    def children(self, node: int) -> Sequence[int]:
        return self._tree.children[node]

    def value(self, node: int) -> float:
        """The best score in the node's subtree."""
        return self._tree.values[node]

    def visits(self, node: int) -> int:
        """How many rollouts the node's subtree holds, its own included."""
        return self._tree.visits[node]

    def agreement(self, node: int, other: int) -> float:
        """The share of probes on which their programs give the same output."""
        return self._tree.contents[node].attempt.agreement(self._tree.contents[other].attempt)

    def agreeing(self, node: int) -> Sequence[int]:
        """The other nodes that agree with it in full."""
        others = range(len(self._tree.contents))
        return [other for other in others if other != node and self.agreement(node, other) == 1]

    def pinned(self, model: str) -> "State":
        """The same episode with one model, whose moves are bare operators."""
        if self._model and not self._model.answers_to(model):
            raise SettingsError(
                f"There is no model {model!r} here. The agent is pinned to {self._model.label}."
            )
        return State(self._episode, self._observer, self._submits, model)

    def for_agent(self, submits: bool) -> "State":
        return State(self._episode, self._observer, submits)

    def meaning(self, action: Action) -> Action:
        """The action to give the env."""
        node, name = action
        if not (spelled := self._spelled(name)):
            raise SettingsError(f"There is no move {name!r} for an agent that is pinned to {self.models[0]}.")
        return Action(node, spelled)

    def _spelled(self, name: str) -> str:
        """Empty for a move of a model that it does not see."""
        if not self._model or name in (SUBMIT, STOP.operator):
            return name
        operator, _, model = name.partition("@")
        return f"{operator}@{self._model.label}" if not model or self._model.answers_to(model) else ""

    def _names(self) -> Sequence[str]:
        """For each column of actions. An empty one is not listed."""
        moves = self._moves
        if self._model:
            names = [operator.name * (model is self._model) for operator, model in moves.table]
        elif self._submits:
            return moves.names
        else:
            names = list(map(moves.bare, range(len(moves.table))))
        return [*names, SUBMIT * self._submits]


class Agent(Protocol):
    """Chooses actions, and never calls the model or the judge.

    One that has `submits = True` ends its episodes itself. For any other, the env's rule submits as soon as
    the visible tests pass or no move is left. One that has `check(state)` may refuse an env by raising there.
    """

    def reset(self, rng: np.random.Generator) -> None:
        """Forgets the last episode. All of the agent's randomness must come from `rng`."""

    def act(self, state: State) -> Action:
        """Called only while the episode runs. An action that is not legal wastes a unit of budget."""
