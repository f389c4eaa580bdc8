"""Numbers the moves, and turns actions into integers and back."""

from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from codegym.search.operators import Operator
from codegym.search.settings import SettingsError
from codegym.search.state import ROOT, STOP, SUBMIT, Action
from codegym.tape import ModelCard
from codegym.tape.cards import card_named

_NUMPY_TYPES = (np.ndarray, np.generic)


class Move(NamedTuple):
    operator: Operator
    model: ModelCard

    def __str__(self) -> str:
        return f"{self.operator.name}@{self.model.label}"


class Moves:
    """Each node has a row of action numbers: a column for each move, and `submit` if nodes can be submitted.

    After the rows comes `stop`.
    """

    def __init__(
        self, operators: Sequence[Operator], models: Sequence[ModelCard], budget: int, submits: bool
    ) -> None:
        self.operators = tuple(operator.name for operator in operators)
        self.models = tuple(models)
        self.table = tuple(Move(operator, model) for model, operator in product(models, operators))
        self.names = (*map(str, self.table), SUBMIT) if submits else self.operators
        self.submit_column = len(self.table) if submits else None
        self.rows, self.width = budget + 1, len(self.names)
        self.stop = self.rows * self.width
        self.count = self.stop + 1
        self._columns = {
            name: column for names in (self.operators, self.names) for column, name in enumerate(names)
        }

    def number(self, node: Any, column: Any) -> Any:
        return node * self.width + column

    def place(self, number: Any) -> Any:
        """The node and the column."""
        return divmod(number, self.width)

    def parts(self, column: Any) -> Any:
        """The places of a move's model and of its operator."""
        return divmod(column, len(self.operators))

    def find(self, node: int, name: str) -> int | None:
        """The action's number, or None if it has none."""
        column = self._columns.get(name)
        if column is None:
            if (node, name) == STOP:
                return self.stop
            operator, _, model = str(name).partition("@")
            card = card_named(model, self.models) if operator in self.operators else None
            column = self._columns.get(f"{operator}@{card.label}") if card else None
        return int(node) * self.width + column if column is not None and ROOT <= node < self.rows else None

    def encode(self, action: Action) -> int:
        if (number := self.find(*action)) is None:
            raise SettingsError(
                f"{action} is outside the action space, whose nodes end at {self.rows - 1}, whose operators "
                f"are {self.operators} and whose models are {tuple(model.label for model in self.models)}."
            )
        return number

    def decode(self, action: object) -> Action:
        number = self.checked(action)
        node, column = self.place(number)
        return STOP if number == self.stop else Action(node, self.names[column])

    def checked(self, action: object) -> int:
        number = action.item() if isinstance(action, _NUMPY_TYPES) and action.size == 1 else action
        if not isinstance(number, int) or not 0 <= number <= self.stop:
            raise SettingsError(
                f"The action is {action!r}; it must be an Action or an integer up to {self.stop}."
            )
        return number
