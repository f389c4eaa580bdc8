"""What a statement may promise of an argument beyond bounds. A trait gives back any value that has it."""

from collections.abc import Callable
from typing import Any

Trait = Callable[[Any], Any]


def ascending(value: Any) -> Any:
    return sorted(value) if _are_integers(value) else None


def distinct(value: Any) -> Any:
    if isinstance(value, str):
        return "".join(dict.fromkeys(value))
    return [item for at, item in enumerate(value) if item not in value[:at]] if type(value) is list else None


def permutation_from(first: int) -> Trait:
    def ranks(value: Any) -> Any:
        if not _are_integers(value):
            return None
        order = sorted(range(len(value)), key=value.__getitem__)
        return [first + order.index(at) for at in range(len(value))]

    return ranks


def tree_from(first: int) -> Trait:
    def edges(value: Any) -> Any:
        if not (type(value) is list and all(_are_integers(row) and len(row) > 1 for row in value)):
            return None
        nodes = len(value) + 1
        groups, joined = list(range(nodes)), []
        for start, end, *rest in value:
            start, end = (start - first) % nodes, (end - first) % nodes
            while groups[start] == groups[end]:
                end = (end + 1) % nodes
            groups = [groups[start] if group == groups[end] else group for group in groups]
            joined.append([start + first, end + first, *rest])
        return joined

    return edges


def even_length(value: Any) -> Any:
    sequence: Any = value  # either kind adds to its own
    return sequence + sequence[: len(value) % 2] if isinstance(value, list | str) else None


def balanced(value: Any) -> Any:
    if not isinstance(value, str):
        return None
    kept, depth = "", 0
    for character in value:
        if character != ")" or depth:
            kept, depth = kept + character, depth + (character == "(") - (character == ")")
    return kept + ")" * depth


def _are_integers(value: Any) -> bool:
    return type(value) is list and all(type(item) is int for item in value)


TRAITS: list[tuple[str, Trait]] = [
    (r"(are|is|contains|of) (pairwise )?(distinct|unique)\b|no duplicate", distinct),
    (r"(is|are|a) sorted|sorted in", ascending),
    (r"permutation", permutation_from(0)),
    (r"permutation", permutation_from(1)),
    (r"\btree\b", tree_from(0)),
    (r"\btree\b", tree_from(1)),
    (r"\bn is even|length is even|even length|length % 2 == 0", even_length),
    (r"balanced|nested parenthes", balanced),
]
"""Each with the words that suggest it. It is kept only where every example has it too."""
