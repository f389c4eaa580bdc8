"""The operators that come with codegym. This is the one place that lists them."""

from collections.abc import Sequence

from codegym.search.bloat.operator import Bloat
from codegym.search.operators import Append, Expand, Modify, Operator, RefineThought, Repair
from codegym.search.settings import SettingsError
from codegym.search.state import STOP, SUBMIT

OPERATORS: tuple[Operator, ...] = (Expand(), Append(), Modify(), Repair(), RefineThought(), Bloat())


def operators_from(given: Sequence[str | Operator]) -> tuple[Operator, ...]:
    built_in = {operator.name: operator for operator in OPERATORS}
    operators = []
    for each in [given] if isinstance(given, str) else given:
        operator = built_in.get(each) if isinstance(each, str) else each
        if not isinstance(operator, Operator):
            raise SettingsError(
                f"Unknown operator {each!r}. Give an Operator instance, or {', '.join(built_in)}."
            )
        operators.append(operator)
    names = [operator.name for operator in operators]
    if not names or len({*names, STOP.operator}) <= len(names):
        raise SettingsError(
            f"The operators are {names}. Give at least one, with distinct names other than 'stop'."
        )
    return tuple(operators)


def check_names_moves(operators: Sequence[Operator]) -> None:
    for operator in operators:
        if operator.name == SUBMIT or "@" in operator.name:
            raise SettingsError(f"An operator is named {operator.name!r}. Avoid '@' and {SUBMIT!r}.")
