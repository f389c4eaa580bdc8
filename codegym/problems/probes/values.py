"""Changes to a value that keep its type, drawing on what the examples hold in the same place."""

import math
import re
import string
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from codegym.problems.literals import to_source
from codegym.problems.probes.dice import Dice
from codegym.problems.probes.signature import Arguments
from codegym.problems.probes.statement import Statement

Place = tuple[int, int]
"""An argument's position, and a depth within it."""

_LARGEST_FLOAT = 1e15
_PIECE = re.compile(r"[0-9]+|[A-Za-z]+|.", re.DOTALL)
_CLASSES = string.ascii_lowercase, string.ascii_uppercase, string.digits
_UNUSUAL = "AEZaeyz019  .,!?-_"


class Mutator:
    def __init__(self, examples: Iterable[Arguments], statement: Statement, dice: Dice) -> None:
        self._statement, self._dice = statement, dice
        self._seen: dict[Place, list[Any]] = defaultdict(list)
        for arguments in examples:
            for position, value in enumerate(arguments):
                self._note(value, (position, 0))
        self._ranges = {
            place: (math.floor(min(numbers)), math.ceil(max(numbers)))
            for place, values in self._seen.items()
            if (numbers := [each for each in values if _is_number(each)])
        }
        self._texts = {
            place: texts
            for place, values in self._seen.items()
            if (texts := [each for each in values if isinstance(each, str)])
        }
        self._letters = {place: "".join(texts) or "ab" for place, texts in self._texts.items()}
        self._alphabets = {place: self._alphabet(letters) for place, letters in self._letters.items()}

    def changed(self, value: Any, place: Place) -> Any:
        match value:
            case bool():
                return self._dice.chance(0.5)
            case int():
                return self._integer(value, place)
            case float() if _is_number(value):
                whole = self._integer(int(value), place)
                whole = whole if abs(whole) < _LARGEST_FLOAT else 0
                return whole + self._dice.pick((0.0, 0.0, 0.5, 0.5, 0.25, 0.1, 0.7, 0.99))
            case str():
                return self._text(value, place)
            case tuple() if all(len(each) == len(value) for each in self._seen[place] if type(each) is tuple):
                return tuple(self._perhaps_changed(item, _inside(place)) for item in value)
            case list() | tuple():
                return type(value)(self._items(list(value), _inside(place)))
            case set() | frozenset():
                with suppress(TypeError):  # another example has a list in this place, with lists in it
                    return type(value)(self._items(_in_order(value), _inside(place)))
            case dict():
                return self._mapping(value, place)
        return value

    def borrowed(self, value: Any, other: Any) -> Any:
        """Another argument or a part of it, as programs often go wrong where two are equal or overlap."""
        dice = self._dice
        if type(other) is list and other and type(value) is not list:
            other = dice.pick((other[-1], dice.pick(other), max(filter(_is_number, other), default=other[0])))
        is_unlike = isinstance(value, list) and not (value and _are_alike(value, other))
        if type(other) is not type(value) or is_unlike or not isinstance(value, int | float | str | list):
            return value
        if not isinstance(other, str | list) or dice.chance(0.3):
            return other
        start = dice.between(0, len(other) // 2)
        part = other[start : start + dice.between(1, 4)]
        return part if dice.chance(0.6) else part[::-1]

    def resized(self, value: Any, place: Place, length: int) -> Any:
        missing = range(length - len(value))
        if isinstance(value, str):
            return value[:length] + "".join(self._dice.pick(self._letters[place]) for _ in missing)
        added = [self._new(_inside(place)) for _ in missing] if self._seen[_inside(place)] else []
        return value[:length] + type(value)(added)

    def edge_cases(self, value: Any) -> list[Any]:
        match value:
            case bool():
                return [not value]
            case int() | float():
                return [type(value)(0), type(value)(1), type(value)(2), -value]
            case str():
                spaced = [value.replace(" ", "  "), f" {value} "] if " " in value else []
                return ["", value[:1], value[:1] * 2, value * 2, *spaced]
            case list():
                cases = [[], value[:1], value[:1] * 2, value * 2]
                if all(map(_is_number, value)):
                    cases += [[-item for item in value], [item - item for item in value[:1]] + value]
                return cases
            case dict() | set():
                return [type(value)()]
        return []

    def _note(self, value: Any, place: Place) -> None:
        self._seen[place].append(value)
        if isinstance(value, dict):
            for key, item in value.items():
                self._note(key, _keys(place))
                self._note(item, _inside(place))
        elif isinstance(value, list | tuple | set | frozenset):
            for item in value if isinstance(value, list | tuple) else _in_order(value):
                self._note(item, _inside(place))

    def _new(self, place: Place) -> Any:
        return self._perhaps_changed(self._dice.pick(self._seen[place]), place)

    def _perhaps_changed(self, value: Any, place: Place) -> Any:
        return self.changed(value, place) if self._dice.chance(0.6) else value

    def _integer(self, value: int, place: Place) -> int:
        """A lone number stays near the examples, since it often sets how long a program runs."""
        dice, (low, high) = self._dice, self._ranges[place]
        match dice.between(0, 9):
            case 0 | 1:
                return value + dice.pick((-2, -1, 1, 2))
            case 2 | 3:
                return dice.between(0, 9)
            case 4:
                return -dice.between(1, max(high, 12))
            case 5 if place[1]:
                return dice.between(10, max(high, dice.pick((30, 130))))
            case 5 | 6:
                return dice.between(min(low, 1), max(high + high // 2, 12))
        return dice.between(low, high)

    def _items(self, items: list[Any], place: Place) -> list[Any]:
        dice = self._dice
        if not self._seen[place]:
            return items
        at, length = dice.between(0, len(items)), dice.between(1, 9 if place[1] == 1 else 4)
        match dice.between(0 if items else 5, 9):
            case 0:
                return [*items[:at], self._new(place), *items[at + 1 :]]
            case 1:
                return [*items[:at], dice.pick(items), *items[at:]]
            case 2:
                return items[:at] + items[at + 1 :]
            case 3:
                return dice.shuffled(items)
            case 4:
                return [self._perhaps_changed(item, place) for item in items]
            case 5 | 6:
                few = [self._new(place) for _ in range(dice.between(2, 3))]
                return [dice.pick(few) for _ in range(length)]
        fresh = [self._new(place) for _ in range(length)]
        is_ordered = dice.chance(0.25) and all(map(_is_number, fresh))
        return sorted(fresh, reverse=dice.chance(0.3)) if is_ordered else fresh

    def _mapping(self, value: dict[Any, Any], place: Place) -> dict[Any, Any]:
        keys = self._items(list(value), _keys(place))
        return {key: value[key] if key in value else self._new(_inside(place)) for key in keys}

    def _alphabet(self, letters: str) -> str:
        """The examples' characters, the rest of their classes, and unusual ones if nothing forbids them."""
        seen = "".join(sorted(set(letters)))
        if self._statement.lists_all_of(seen):
            return seen
        wider = "".join(each for each in _CLASSES if set(each) & set(seen))
        return seen + wider + ("" if self._statement.is_strict else _UNUSUAL)

    def _text(self, value: str, place: Place) -> str:
        dice, alphabet = self._dice, self._alphabets[place]
        pieces = _PIECE.findall(value)
        if (len(pieces) > 1 or value.isdecimal()) and dice.chance(0.6):
            return "".join(self._pieces(pieces, place))
        at, letter = dice.between(0, len(value)), dice.pick(alphabet)
        length = dice.between(1, 5 if place[1] else 10)
        match dice.between(0, 8):
            case 0:
                return value[:at] + letter + value[at + 1 :]
            case 1:
                return dice.pick((letter + value, value + letter, value[:at] + letter + value[at:]))
            case 2:
                return dice.pick((value[:at], value[at:], value[:at] + value[at + 1 :]))
            case 3:
                return value[:at] + value[max(at - dice.between(1, 3), 0) :]
            case 4:
                return value + dice.pick(self._texts[place])
            case 5:
                alphabet = self._letters[place]
            case 6 | 7:
                alphabet = letter + dice.pick(self._letters[place]) + dice.pick(self._letters[place])
        return "".join(dice.pick(alphabet) for _ in range(length))

    def _pieces(self, pieces: list[str], place: Place) -> list[str]:
        """Changes words and numbers, and keeps the punctuation between them, as in a date or a sentence."""
        dice = self._dice
        others = _PIECE.findall(dice.pick(self._texts[place])) or pieces
        if dice.chance(0.3):
            return pieces[: dice.between(1, len(pieces))] + others[dice.between(0, len(others) - 1) :]
        words = [piece for piece in pieces + others if piece.isalpha()]

        def changed(piece: str) -> str:
            if piece.isascii() and piece.isdecimal():
                number = dice.pick((dice.between(0, 12), dice.between(0, 10 ** len(piece))))
                text = str(number).zfill(len(piece) if piece[0] == "0" else 0)
                return text if set(text) <= set(self._alphabets[place]) else piece
            if piece.isalpha():
                cut = piece[: dice.between(1, len(piece))]
                return dice.pick((dice.pick(words), dice.pick(words), cut, cut + dice.pick(dice.pick(words))))
            return piece * dice.pick((1, 1, 1, 2))

        return [changed(piece) if dice.chance(0.5) else piece for piece in pieces]


def _inside(place: Place) -> Place:
    return place[0], place[1] + 1


def _keys(place: Place) -> Place:
    """A dictionary's keys are kept apart from its values, as if they were an argument of their own."""
    return place[0] + 1000 * (place[1] + 1), 1


def _in_order(items: Iterable[Any]) -> list[Any]:
    return sorted(items, key=to_source)


def _are_alike(items: list[Any], other: Any) -> bool:
    return isinstance(other, list) and set(map(type, items + other)) in ({int}, {float}, {str})


def _is_number(value: Any) -> bool:
    return type(value) is int or (type(value) is float and abs(value) < _LARGEST_FLOAT)
