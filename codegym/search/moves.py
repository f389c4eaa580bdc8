"""Numbers the moves, and turns actions into integers and back."""

from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from codegym.search.operators import Expand, Imported, Operator
from codegym.search.settings import Settings, SettingsError
from codegym.search.shape import Shape
from codegym.search.tree import ROOT
from codegym.tape import ModelCard
from codegym.tape.cards import card_named

FRESH = ("expand", "append")
"""On the root, both ask for a fresh program."""
EXPAND = Expand()
_NUMPY_TYPES = (np.ndarray, np.generic)


class Action(NamedTuple):
    node: int
    operator: str
    """A move, such as "repair@gpt-4o", or "submit". A bare "repair" is on the dearest model that
    offers it, or on the first if the models were listed."""


STOP = Action(ROOT, "stop")
"""Submits by the env's rule."""
SUBMIT = "submit"


class Move(NamedTuple):
    operator: Operator
    model: ModelCard

    def __str__(self) -> str:
        return f"{self.operator.name}@{self.model.label}"


class Tries(NamedTuple):
    """How often a move may be made on a node."""

    prompted: int
    imported: int
    """Where it has no prompt."""
    usual: int
    """How many imported nodes nearly all its pools have."""


class Moves:
    """Each node has a row of action numbers: a column for each move, and `submit`.

    After the rows comes `stop`. A bare operator is on the first model of `preferred` that offers it.
    """

    def __init__(
        self,
        operators: Sequence[Operator],
        models: Sequence[ModelCard],
        settings: Settings,
        preferred: Sequence[ModelCard],
    ) -> None:
        self.operators = tuple(operator.name for operator in operators)
        self.models, self._settings = tuple(models), settings
        self.table = tuple(Move(operator, model) for model, operator in product(models, operators))
        self.names = (*map(str, self.table), SUBMIT)
        self.submit_column, self.width = len(self.table), len(self.names)
        self.rows = settings.budget + 1
        self.stop = self.rows * self.width
        self.count = self.stop + 1
        self._tries: dict[tuple[int, str], dict[int, Tries]] = {}

        shapes = filter(None, (settings.shape, *(model.largest for model in models)))
        self.depth = max((len(Shape.parse(shape).layers) for shape in shapes), default=0)
        """Of the deepest node in a tree that is limited."""
        below = {
            move
            for depth in range(1, max(self.depth, 2))
            for maker in models
            for move in self.tries(depth, maker)
        }
        on_root = self.tries(0, None).keys()
        self.beyond_fresh = below | {move for move in on_root if self.table[move].operator.name not in FRESH}
        """The moves on offer that are more than a fresh program."""
        self._columns = {name: column for column, name in enumerate(self.names)}
        self._prefer(preferred)

    def withdraw(self, model: ModelCard) -> list[int]:
        """Passes the model's bare operators on to the others, and gives the numbers of all its actions."""
        self._prefer([card for card in self._preferred if card is not model] or [model])
        columns = [column for column, move in enumerate(self.table) if move.model is model]
        return [self.number(node, column) for node, column in product(range(self.rows), columns)]

    def _prefer(self, models: Sequence[ModelCard]) -> None:
        self._preferred, self._columns = models, dict(self._columns)
        for name in self.operators:
            columns = [self._columns[f"{name}@{model.label}"] for model in models]
            offered = self.tries(0, None) if name == "expand" else self.beyond_fresh
            self._columns[name] = next((each for each in columns if each in offered), columns[0])

    def tries(self, depth: int, maker: ModelCard | None) -> dict[int, Tries]:
        """By move, what is on offer for a node at this depth. It is the same on every problem."""
        key = depth, maker.label if maker else ""
        if key not in self._tries:
            found = (self._tries_of(move, depth, maker) for move in self.table)
            self._tries[key] = {
                move: tries for move, tries in enumerate(found) if tries.prompted or tries.imported
            }
        return self._tries[key]

    def played(self, column: int, depth: int) -> Move:
        """On the root, `append` is `expand`."""
        move = self.table[column]
        return Move(EXPAND, move.model) if not depth and move.operator.name == "append" else move

    def bare(self, column: int) -> str:
        """Its shortest name."""
        operator = self.names[column].partition("@")[0]
        return operator if self._columns[operator] == column else self.names[column]

    def _tries_of(self, move: Move, depth: int, maker: ModelCard | None) -> Tries:
        (operator, model), shape = move, self._settings.parsed_shape
        asked = shape.tries(depth, operator.name, model, maker) if shape else self._settings.budget
        name = "expand" if not depth and operator.name in FRESH else operator.name
        usual, most = (
            Shape.parse(each or "expand=0").tries(depth, name, model, maker)
            for each in (model.shape, model.largest)
        )
        can_prompt = model.prompted and not isinstance(operator, Imported)
        return Tries(asked * can_prompt, asked if shape and asked <= most else min(asked, usual), usual)

    def number(self, node: Any, column: Any) -> Any:
        return node * self.width + column

    def place(self, number: Any) -> Any:
        """The node and the column."""
        return divmod(number, self.width)

    def parts(self, column: Any) -> Any:
        """The places of a move's model and of its operator."""
        return divmod(column, len(self.operators))

    def column(self, name: str) -> int | None:
        column = self._columns.get(name)
        if column is None:
            operator, _, model = str(name).partition("@")
            card = card_named(model, self.models) if operator in self.operators else None
            column = self._columns.get(f"{operator}@{card.label}") if card else None
        return column

    def find(self, node: int, name: str) -> int | None:
        """The action's number, or None if there can be no such node."""
        if (column := self.column(name)) is not None:
            return int(node) * self.width + column if ROOT <= node < self.rows else None
        if name == STOP.operator:
            return self.stop if node == ROOT else None
        raise SettingsError(
            f"There is no move {name!r}. Write OPERATOR@MODEL, submit or stop. The operators are "
            f"{', '.join(self.operators)}, and the models {', '.join(model.label for model in self.models)}."
        )

    def encode(self, action: Action) -> int:
        if (number := self.find(*action)) is None:
            raise SettingsError(f"{action} is outside the action space, whose nodes end at {self.rows - 1}.")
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
