"""Bounds on the numbers and lengths in an input, and those that a problem's examples all keep."""

from collections.abc import Callable, Iterator
from itertools import combinations, permutations
from typing import Any, NamedTuple

from codegym.problems.probes.signature import Arguments

EVERY = -1
_MAX_COLUMNS = 3
_MAX_RELATED_ARGUMENTS = 10


class Quantity(NamedTuple):
    """Some numbers of an input. `edges[i][0]` has the path (EVERY, 0)."""

    argument: int
    path: tuple[int, ...] = ()
    is_length: bool = False

    @property
    def is_column(self) -> bool:
        return bool(self.path) and self.path[-1] != EVERY

    def read(self, arguments: Arguments) -> list[Any]:
        values = arguments[self.argument : self.argument + 1]
        for step in self.path:
            rows = [each for each in values if isinstance(each, list | tuple)]
            values = [item for row in rows for item in (row if step == EVERY else row[step : step + 1])]
        if self.is_length:
            return [len(each) for each in values if isinstance(each, list | tuple | str)]
        return [each for each in values if type(each) in (int, float)]

    def rewrite(self, arguments: Arguments, change: Callable[[Any], Any]) -> None:
        """Calls `change` on the values that `read` measures, in the same order."""
        kinds = (list, tuple, str) if self.is_length else (int, float)

        def rewritten(value: Any, path: tuple[int, ...]) -> Any:
            if not path:
                return change(value) if type(value) in kinds else value
            if not isinstance(value, list | tuple):
                return value
            return type(value)(
                rewritten(item, path[1:]) if path[0] in (EVERY, at) else item for at, item in enumerate(value)
            )

        arguments[self.argument] = rewritten(arguments[self.argument], self.path)


class Bound(NamedTuple):
    """`low + gap <= high`, or with `is_exact`, `==`. None stands for 0."""

    low: Quantity | None
    high: Quantity | None
    gap: int = 0
    is_exact: bool = False

    @property
    def is_by_row(self) -> bool:
        """Two columns of one table, such as starts and ends, are compared within each row."""
        low, high = self.low, self.high
        return bool(low and high and low.argument == high.argument and low.is_column and high.is_column)

    def holds(self, arguments: Arguments) -> bool:
        lows = self.low.read(arguments) if self.low else [0]
        highs = self.high.read(arguments) if self.high else [0]
        if not (lows and highs):
            return True
        if self.is_by_row:
            return all(low + self.gap <= high for low, high in zip(lows, highs, strict=False))
        fits: bool = max(lows) + self.gap <= min(highs)
        return fits and (not self.is_exact or min(lows) + self.gap == max(highs))


def layout_bounds(examples: list[Arguments]) -> list[Bound]:
    """Equal lengths, a number that gives a length, and rows of one width."""
    quantities = _quantities(examples)
    lengths = [each for each in quantities if each.is_length]
    counts = [each for each in quantities if not (each.is_length or each.path)]
    rows = [each for each in lengths if each.path and _holds_sequences(each, examples)]
    widths = [Bound(None, row, row.read(examples[0])[0], True) for row in rows if row.read(examples[0])]
    candidates = [
        *(Bound(row, row, 0, True) for row in rows),
        *(width for width in widths if len(examples) > 1 or width.gap <= _MAX_COLUMNS),
        *(Bound(None, each, size, True) for each in lengths for size in (1, 2) if len(examples) > 1),
        *(Bound(one, other, 0, True) for one, other in combinations(lengths, 2)),
        *(Bound(length, count, 0, True) for length in lengths for count in counts),
        *(
            Bound(length, count, 1, True)
            for length in lengths
            for count in counts
            if _lists_pairs(length, rows)
        ),
    ]
    return _kept(candidates, examples)


def sign_bounds(examples: list[Arguments]) -> list[Bound]:
    """Which numbers and lengths are never negative, and which never zero either."""
    return _kept([Bound(None, each, least) for each in _quantities(examples) for least in (1, 0)], examples)


def usual_bounds(examples: list[Arguments]) -> list[Bound]:
    """Signs, orders and indices. A few examples may well keep these by chance."""
    quantities = _quantities(examples)
    numbers = [each for each in quantities if not each.is_length]
    lone = [each for each in numbers if not each.path]
    lengths = [each for each in quantities if each.is_length and not each.path]
    tables = [each for each in numbers if len(each.path) == 2]
    columns = [[t._replace(path=(EVERY, column)) for column in range(_MAX_COLUMNS)] for t in tables]
    candidates = [
        *sign_bounds(examples),
        *(Bound(each, None, -1) for each in numbers if each.path),
        *(Bound(None, each, 2) for each in lone),
        *(Bound(one, other) for one, other in permutations(lone, 2)),
        *(Bound(one, length) for one in lone for length in lengths),
        *(Bound(first, second) for first, second, _ in columns),
        *(Bound(each, n, gap) for table in columns for each in table[:2] for n in lone for gap in (0, 1)),
    ]
    return _kept(candidates, examples)


def _kept(candidates: list[Bound], examples: list[Arguments]) -> list[Bound]:
    return [bound for bound in candidates if all(map(bound.holds, examples))]


def _quantities(examples: list[Arguments]) -> list[Quantity]:
    def possible() -> Iterator[Quantity]:
        for argument in range(min(len(examples[0]), _MAX_RELATED_ARGUMENTS)):
            for path in ((), (EVERY,), (EVERY, EVERY)):
                yield from (Quantity(argument, path), Quantity(argument, path, is_length=True))

    return [each for each in possible() if any(map(each.read, examples))]


def _holds_sequences(length: Quantity, examples: list[Arguments]) -> bool:
    """Words of one length are a coincidence, unless there are many."""
    values = [example[length.argument] for example in examples]
    items = [item for value in values if isinstance(value, list | tuple) for item in value]
    return len(items) > 4 or not any(isinstance(item, str) for item in items)


def _lists_pairs(length: Quantity, rows: list[Quantity]) -> bool:
    """Such as a tree's edges, which are one fewer than its nodes."""
    return not length.path and length._replace(path=(EVERY,)) in rows
