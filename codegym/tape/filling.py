"""The shapes that imported trees fill. Masks must be alike on all problems, and such trees are ragged."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

NEARLY_ALL = 0.9


class Grown(NamedTuple):
    id: str
    parent: str
    depth: int
    operator: str
    model: str
    is_open: Callable[[], bool]
    """Whether it fails a visible test, so that an episode may build on it."""


class Filling(NamedTuple):
    shape: str
    largest: str
    problems: int
    filled: int


class _Entry(NamedTuple):
    depth: int
    """Of the parent."""
    operator: str
    maker: str
    """The parent's model."""


def shapes_of(trees: Iterable[Sequence[Grown]]) -> dict[str, Filling]:
    """By model."""
    sizes: dict[str, list[Counter[tuple[_Entry, str]]]] = defaultdict(list)
    parents: dict[str, list[dict[tuple[int, str], list[Grown]]]] = defaultdict(list)
    for tree in trees:
        makers, layers = {node.id: node.model for node in tree}, defaultdict(list)
        pools: dict[str, Counter[tuple[_Entry, str]]] = defaultdict(Counter)
        for node in tree:
            layers[node.depth, node.model].append(node)
            pools[node.model][
                _Entry(node.depth - 1, node.operator, makers.get(node.parent, "")), node.parent
            ] += 1
        for model, own in pools.items():
            sizes[model].append(own)
            parents[model].append(layers)
    return {model: _filling(sizes[model], parents[model]) for model in sizes}


def _filling(
    sizes: list[Counter[tuple[_Entry, str]]], parents: list[dict[tuple[int, str], list[Grown]]]
) -> Filling:
    """Takes the entries from the root down, each as large as leaves nearly all problems in."""
    most: dict[_Entry, int] = {}
    for (entry, _), size in (item for own in sizes for item in own.items()):
        most[entry] = max(most.get(entry, 0), size)
    kept, usual = set(range(len(sizes))), {}
    for entry in sorted(most):
        smallest = {}
        for problem in kept:
            above = parents[problem].get((entry.depth, entry.maker), [])
            if ids := [node.id for node in above if node.is_open()] if entry.depth else [""]:
                smallest[problem] = min(sizes[problem][entry, id] for id in ids)
        spare = min(
            len(kept) - math.ceil(NEARLY_ALL * len(sizes)),
            len(smallest) - math.ceil(NEARLY_ALL * len(smallest)),
        )
        usual[entry] = sorted(smallest.values())[spare] if smallest else 0
        kept -= {problem for problem, size in smallest.items() if size < usual[entry]}
    return Filling(_spelled(usual), _spelled(most), len(sizes), len(kept))


def _spelled(tries: dict[_Entry, int]) -> str:
    layers: list[list[str]] = [
        [] for _ in range(1 + max((each.depth for each in tries if tries[each]), default=0))
    ]
    for (depth, operator, maker), count in sorted(tries.items()):
        if count:
            layers[depth].append(f"{operator}{f'~{maker}' * bool(maker)}={count}")
    return "/".join(",".join(layer) or "expand=0" for layer in layers)
