"""The operators that come with codegym. This is the one place that lists them."""

from collections.abc import Iterable, Sequence

from codegym.search.bloat.operator import Bloat
from codegym.search.moves import STOP, SUBMIT
from codegym.search.operators import Append, Expand, Imported, Modify, Operator, RefineThought, Repair
from codegym.search.settings import SettingsError

OPERATORS: tuple[Operator, ...] = (Expand(), Append(), Modify(), Repair(), RefineThought(), Bloat())


def operators_from(given: Sequence[str | Operator], imported: Iterable[str] = ()) -> tuple[Operator, ...]:
    """`imported` are the names in trees that were grown elsewhere."""
    known: dict[str, Operator] = {name: Imported(name) for name in imported}
    known |= {operator.name: operator for operator in OPERATORS}
    operators = []
    for each in [given] if isinstance(given, str) else given:
        operator = known.get(each) if isinstance(each, str) else each
        if not isinstance(operator, Operator):
            raise SettingsError(
                f"Unknown operator {each!r}. Give an Operator instance, or {', '.join(known)}."
            )
        if operator.name in (SUBMIT, STOP.operator) or "@" in operator.name:
            raise SettingsError(f"An operator is named {operator.name!r}. Avoid '@', 'submit' and 'stop'.")
        operators.append(operator)
    names = [operator.name for operator in operators]
    if not names or len(set(names)) < len(names):
        raise SettingsError(f"The operators are {names}. Give at least one, with distinct names.")
    return tuple(operators)
