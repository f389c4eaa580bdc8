"""Makes inputs: changes an example, then mends what the change broke of the problem's constraints."""

from collections.abc import Iterator
from itertools import repeat
from typing import Any

from codegym.problems.literals import to_source
from codegym.problems.probes.bounds import Bound, Quantity, layout_bounds, sign_bounds, usual_bounds
from codegym.problems.probes.dice import Dice
from codegym.problems.probes.signature import Arguments
from codegym.problems.probes.statement import Statement
from codegym.problems.probes.values import Mutator

USUAL = 24
"""How many inputs keep all that the examples have in common. A third as many again need not."""
EDGE_CASES = 8
_TRIES_EACH = 4
_MENDING_ROUNDS = 5
_MAX_GROWTH = 100


class Maker:
    """`stock` are made-up calls, which are changed like `examples` but are no evidence of a constraint."""

    def __init__(self, examples: list[Arguments], stock: list[Arguments], statement: Statement) -> None:
        self._starts = examples + stock
        self._known = set(map(to_source, examples))
        self._dice = Dice(to_source(self._starts))
        self._mutator = Mutator(self._starts, statement, self._dice)
        self._required = [bound for bound in statement.bounds if all(map(bound.holds, examples))]
        if stock:
            signs = sign_bounds(stock)
            self._usual = [b for b in signs if b.high and (b.high.is_length or not b.high.path)]
        else:
            signs, self._usual = sign_bounds(examples), usual_bounds(examples)
            self._required += layout_bounds(examples)
        if not statement.bounds:
            promised = [bound for bound in signs if statement.promises(bound)]
            self._required += self._usual if statement.is_strict else promised
        self._traits = [
            (position, trait)
            for trait in statement.traits()
            for position in range(len(self._starts[0]))
            if all(trait(each[position]) == each[position] for each in examples or stock)
        ]

    def inputs(self) -> list[Arguments]:
        """The riskier come last, since a program that times out on a few is not run on the rest."""
        usual = list(dict.fromkeys(self._required + self._usual))
        edge_cases = self._first(EDGE_CASES, self._edge_cases(), self._required)
        made = self._first(USUAL, self._changed(USUAL), usual)
        return made + edge_cases + self._first(len(made) // 3, self._changed(len(made) // 3), self._required)

    def _first(self, count: int, candidates: Iterator[Arguments], bounds: list[Bound]) -> list[Arguments]:
        made: list[Arguments] = []
        for arguments in candidates:
            if self._mend(arguments, bounds) and (source := to_source(arguments)) not in self._known:
                self._known.add(source)
                made.append(arguments)
                if len(made) == count:
                    break
        return made

    def _edge_cases(self) -> Iterator[Arguments]:
        fullest = max(self._starts, key=lambda arguments: len(to_source(arguments)))
        cases = list(map(self._mutator.edge_cases, fullest))
        for turn in range(max(map(len, cases))):
            for position, values in enumerate(cases):
                for value in values[turn : turn + 1]:
                    yield [*fullest[:position], value, *fullest[position + 1 :]]

    def _changed(self, wanted: int) -> Iterator[Arguments]:
        dice = self._dice
        for _ in range(wanted * _TRIES_EACH):
            arguments = list(dice.pick(self._starts))
            for position in dice.shuffled(range(len(arguments)))[: dice.between(1, len(arguments) + 1)]:
                for _ in range(dice.pick((1, 1, 2))):
                    arguments[position] = self._mutator.changed(arguments[position], (position, 0))
            if len(arguments) > 1 and dice.chance(0.25):
                target, source = dice.shuffled(range(len(arguments)))[:2]
                arguments[target] = self._mutator.borrowed(arguments[target], arguments[source])
            yield arguments

    def _mend(self, arguments: Arguments, bounds: list[Bound]) -> bool:
        for _ in range(_MENDING_ROUNDS):
            is_whole = True
            for position, trait in self._traits:
                if (mended := trait(arguments[position])) not in (None, arguments[position]):
                    arguments[position], is_whole = mended, False
            for bound in bounds:
                if not bound.holds(arguments):
                    self._move_within(bound, arguments)
                    is_whole = False
            if is_whole:
                return True
        return False

    def _move_within(self, bound: Bound, arguments: Arguments) -> None:
        """Mostly moves a number rather than a length, and an item rather than a whole argument."""
        sides = [side for side in (bound.low, bound.high) if side]
        sides.sort(key=lambda side: (side.is_length, -len(side.path)))
        moved = sides[0 if self._dice.chance(0.8) else -1]
        sign, other = (1, bound.high) if moved is bound.low else (-1, bound.low)
        others = other.read(arguments) if other else [0]
        limits = iter(others) if bound.is_by_row else repeat(min(others) if sign > 0 else max(others))

        def within(value: Any) -> Any:
            size = len(value) if moved.is_length else value
            limit = next(limits, size) - sign * bound.gap
            if size == limit or (sign * size < sign * limit and not bound.is_exact):
                return value
            return self._set(value, moved, limit, 0 if bound.is_exact else -sign)

        moved.rewrite(arguments, within)

    def _set(self, value: Any, quantity: Quantity, limit: Any, inward: int) -> Any:
        """To the limit, or a little inside it."""
        if not abs(limit) < 2**63:
            return value
        if not quantity.is_length:
            room = 3 if inward > 0 else min(abs(int(limit)), 3)
            return type(value)(limit + inward * self._dice.between(0, room))
        if not 0 <= limit <= len(value) + _MAX_GROWTH:
            return value
        return self._mutator.resized(value, (quantity.argument, len(quantity.path)), int(limit))
