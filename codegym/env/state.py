"""The `State` that the env gives to agents."""

from collections.abc import Mapping, Sequence
from itertools import compress, product
from typing import Any

from codegym.env.features import Observation
from codegym.env.observation import Observer
from codegym.models.prices import Price
from codegym.problems import Problem
from codegym.search import STOP, Action, Node
from codegym.search.cost import Cost
from codegym.search.episode import Episode
from codegym.search.rules import ENDINGS
from codegym.search.settings import SettingsError
from codegym.search.state import SUBMIT
from codegym.tape.cards import card_named


class EpisodeState:
    def __init__(self, episode: Episode, observer: Observer) -> None:
        self._episode, self._tree, self._observer = episode, episode.tree, observer
        self._moves = episode.moves
        self._names: Sequence[str] = self._moves.names
        """For each column of actions. An empty one is not listed."""

    @property
    def problem(self) -> Problem:
        return self._episode.source.problem

    @property
    def nodes(self) -> Sequence[Node]:
        return tuple(self._tree.nodes)

    @property
    def operators(self) -> tuple[str, ...]:
        return self._moves.operators

    @property
    def models(self) -> tuple[str, ...]:
        return tuple(self.prices)

    @property
    def prices(self) -> Mapping[str, Price | None]:
        return {card.label: card.price for card in self._moves.models}

    @property
    def observation(self) -> Observation:
        return self._observer.observation()

    @property
    def features(self) -> Mapping[str, tuple[str, ...]]:
        features = self._observer.features
        return {"global": features.whole, "models": features.model, "nodes": features.node}

    @property
    def budget_left(self) -> int:
        return int(self._episode.left.units)

    @property
    def tokens(self) -> int:
        return int(self._episode.spent.tokens)

    @property
    def dollars(self) -> float:
        return float(self._episode.spent.dollars)

    @property
    def holds_out(self) -> bool:
        return self._episode.source.holds_out

    @property
    def may_submit(self) -> bool:
        return self.allows(*STOP)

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
        if self._episode.is_over:
            return []
        every = product(range(len(self._tree.contents)), self._names)
        actions = [Action(*each) for each in compress(every, self._episode.legal) if each[1]]
        return [*actions, STOP] if self._episode.legal[-1] else actions

    def price_of(self, cost: Cost) -> Any:
        return self._episode.rules.price_of(cost)

    def allows(self, node: int, operator: str) -> bool:
        number = self._moves.find(node, operator)
        return number is not None and self._episode.legal[number] == 1 and not self._episode.is_over

    def children(self, node: int) -> Sequence[int]:
        return self._tree.children[node]

    def value(self, node: int) -> float:
        return self._tree.values[node]

    def visits(self, node: int) -> int:
        return self._tree.visits[node]

    def agreement(self, node: int, other: int) -> float:
        return self._tree.contents[node].attempt.agreement(self._tree.contents[other].attempt)

    def agreeing(self, node: int) -> Sequence[int]:
        others = range(len(self._tree.contents))
        return [other for other in others if other != node and self.agreement(node, other) == 1]

    def pinned(self, model: str) -> "AgentView":
        return AgentView(self, submits=True, model=model)


class AgentView(EpisodeState):
    """What one agent sees: perhaps only one model, and no submissions unless it makes its own.

    Where it does not, or has one model, the first model's moves are bare operators, as they are in v0.
    """

    def __init__(self, state: EpisodeState, submits: bool, model: str | None = None) -> None:
        super().__init__(state._episode, state._observer)
        self._submits, self._model, self._whole = submits, None, state
        moves = self._moves
        if model is not None:
            self._model = card_named(model, moves.models)
            if self._model is None or self._model.label not in state.models:
                raise SettingsError(
                    f"There is no model {model!r} here. The models are {', '.join(state.models)}."
                )
        if self._model or not submits:
            first = self._model or moves.models[0]
            names = [
                move.operator.name if move.model is first else "" if self._model else str(move)
                for move in moves.table
            ]
            self._names = [*names, SUBMIT * submits][: moves.width]

    @property
    def prices(self) -> Mapping[str, Price | None]:
        return {self._model.label: self._model.price} if self._model else super().prices

    @property
    def observation(self) -> Observation:
        observation = super().observation
        if self._model and "models" in observation:
            observation["models"] = observation["models"][[self._moves.models.index(self._model)]]
        return observation

    @property
    def may_submit(self) -> bool:
        # `play` ends an episode on STOP, whether or not the env's mask has it.
        return self._whole.may_submit if self._model else not self._episode.is_over

    @property
    def legal_actions(self) -> list[Action]:
        actions = super().legal_actions
        if self._submits or self._episode.rules.settings.priced:
            return actions
        return [action for action in actions if action != STOP] or actions  # as in v0, stopping needs a price

    @property
    def has_move(self) -> bool:
        return any(action.operator not in (SUBMIT, STOP.operator) for action in self.legal_actions)

    def allows(self, node: int, operator: str) -> bool:
        return super().allows(*self.meaning(Action(node, operator)) if self._model else (node, operator))

    def pinned(self, model: str) -> "AgentView":
        return AgentView(self, self._submits, model)

    def meaning(self, action: Action) -> Action:
        """The env's action. A move of a model that it does not see becomes one that no env has."""
        node, name = action
        if not self._model or name in (SUBMIT, STOP.operator):
            return action
        operator, _, model = name.partition("@")
        if model and not self._model.answers_to(model):
            return Action(node, "")
        return Action(
            node, f"{operator}@{self._model.label}" if self._episode.rules.agent_submits else operator
        )
