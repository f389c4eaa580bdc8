"""A limit on the trees that agents can grow, which makes a complete tape finite."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

from codegym.errors import CodegymError
from codegym.tape import ModelCard


class ShapeError(CodegymError, ValueError):
    """A shape is miswritten."""


@dataclass(frozen=True)
class Shape:
    """`expand=8/modify=2` allows 8 expands of the root, 2 modifies of each child, and nothing else.

    `repair@big=1` is for one model, and comes before a bare `repair`, which is for each.
    `repair@big~small=1` is for the programs of `small` alone.
    Tries are counted per request, so nodes with the same program share theirs.
    """

    layers: tuple[dict[str, int], ...]

    @classmethod
    @lru_cache(maxsize=256)
    def parse(cls, text: str) -> "Shape":
        return cls(tuple(dict(map(_entry, layer.split(","))) for layer in text.split("/")))

    def tries(self, depth: int, operator: str, model: ModelCard, maker: ModelCard | None = None) -> int:
        """`maker` wrote the parent. The entry that says the most counts."""
        layer = self.layers[depth] if depth < len(self.layers) else {}
        for name in sorted(layer, key=lambda each: ("~" in each, "@" in each), reverse=True):
            own, asked, of = _parts(name)
            is_of_the_parent = not of or (maker is not None and maker.answers_to(of))
            if own == operator and (not asked or model.answers_to(asked)) and is_of_the_parent:
                return layer[name]
        return 0

    def contains(self, other: "Shape", models: Sequence[ModelCard]) -> bool:
        moves = product(range(len(other.layers)), other.operators, models, models)
        return all(other.tries(*each) <= self.tries(*each) for each in moves)

    @property
    def operators(self) -> set[str]:
        return {_parts(name)[0] for layer in self.layers for name in layer}

    @property
    def models(self) -> set[str]:
        return {model for layer in self.layers for name in layer for model in _parts(name)[1:]} - {""}

    def __str__(self) -> str:
        return "/".join(",".join(f"{name}={n}" for name, n in sorted(layer.items())) for layer in self.layers)


def _parts(name: str) -> tuple[str, str, str]:
    """The operator, the model and the parent's model. The last two may be empty."""
    move, _, maker = name.partition("~")
    operator, _, model = move.partition("@")
    return operator, model, maker


def _entry(text: str) -> tuple[str, int]:
    if not (match := re.fullmatch(r"\s*([^\s=@~]+(?:[@~][^\s=]+)?)\s*=\s*([0-9]{1,9})\s*", text)):
        raise ShapeError(
            f"Cannot read {text!r} in the shape. Write OPERATOR=TRIES, with commas between operators "
            "and slashes between depths, such as expand=8/modify=2,repair=2."
        )
    return match[1], int(match[2])
