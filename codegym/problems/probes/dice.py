"""Seeded choices that are the same on every Python: of `random`, only `random()` is promised to be."""

import random
from collections.abc import Iterable, Sequence
from typing import TypeVar

Item = TypeVar("Item")


class Dice:
    def __init__(self, seed: str) -> None:
        self._next = random.Random(seed.encode(errors="backslashreplace")).random

    def chance(self, probability: float) -> bool:
        return self._next() < probability

    def between(self, low: int, high: int) -> int:
        """Both ends included. Whole numbers throughout, as the ends may be too large for a float."""
        return low + ((high - low + 1) * int(self._next() * 2**53) >> 53)

    def pick(self, items: Sequence[Item]) -> Item:
        return items[int(self._next() * len(items))]

    def shuffled(self, items: Iterable[Item]) -> list[Item]:
        return sorted(items, key=lambda _: self._next())
