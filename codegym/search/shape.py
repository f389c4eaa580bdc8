"""A limit on the trees that agents can grow, which makes a complete tape finite."""

import re
from dataclasses import dataclass
from typing import Self

from codegym.errors import CodegymError


class ShapeError(CodegymError, ValueError):
    """A shape is miswritten."""


@dataclass(frozen=True)
class Shape:
    """`expand=8/modify=2` allows 8 expands of the root, 2 modifies of each child, and nothing else.

    Tries are counted per request, so nodes with the same program share theirs.
    """

    layers: tuple[dict[str, int], ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(tuple(dict(map(_entry, layer.split(","))) for layer in text.split("/")))

    def tries(self, depth: int, operator: str) -> int:
        return self.layers[depth].get(operator, 0) if depth < len(self.layers) else 0

    def contains(self, other: "Shape") -> bool:
        limits = ((depth, *limit) for depth, layer in enumerate(other.layers) for limit in layer.items())
        return all(tries <= self.tries(depth, operator) for depth, operator, tries in limits)

    @property
    def operators(self) -> set[str]:
        return {operator for layer in self.layers for operator in layer}

    def __str__(self) -> str:
        return "/".join(",".join(f"{name}={n}" for name, n in sorted(layer.items())) for layer in self.layers)


def _entry(text: str) -> tuple[str, int]:
    if not (match := re.fullmatch(r"\s*(\w+)\s*=\s*([0-9]{1,4})\s*", text)):
        raise ShapeError(
            f"Cannot read {text!r} in the shape. Write OPERATOR=TRIES, with commas between operators "
            "and slashes between depths, such as expand=8/modify=2,repair=2."
        )
    return match[1], int(match[2])
