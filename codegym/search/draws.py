"""Which replies an episode meets."""

from typing import Any, NamedTuple

PRIME = 2**31 - 1
"""Products of two numbers below it fit NumPy's integers."""


def pool_number(pool: str) -> int:
    return int(pool[:8], 16) % PRIME


def dice(seed: Any, pool: Any, draw: Any) -> Any:
    """A number that looks random, for integers or arrays of them, all below PRIME."""
    mixed = (seed * 48_271 + pool) % PRIME
    mixed = (mixed * mixed + seed + draw * 69_621) % PRIME
    mixed = (mixed * mixed + pool) % PRIME
    return (mixed * mixed + draw) % PRIME


class Draws(NamedTuple):
    stream: int = 0
    """Each has replies of its own."""
    order: int | None = None
    """Seeds the order in which a pool that is all there is drawn. None is the order of recording."""
    is_complete: bool = False
    """Whether every pool within the shape is all there, and not just the imported ones."""

    def next_of(self, pool: str, size: int, drawn: list[int]) -> int:
        """The next of a pool's replies, of which `size` are known to be there."""
        if self.order is None or size <= max(len(drawn), 1):
            return len(drawn)
        # Seeded by pool and draw, so that agents who reach a pool by different paths meet the same order.
        unused = [index for index in range(size) if index not in drawn]
        roll: int = dice(self.order % PRIME, pool_number(pool), len(drawn))
        return unused[roll % len(unused)]
