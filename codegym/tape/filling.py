"""The shapes that imported trees fill. Masks must be alike on all problems, and such trees are ragged."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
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
    nodes: int
    shape: str
    largest: str
    problems: int
    filled: int
    """How many of them fill the shapes of all the models."""
    unoffered: int
    """How many nodes are of moves that the usual shape lacks."""


class _Entry(NamedTuple):
    depth: int
    """Of the parent."""
    operator: str
    maker: str
    """The parent's model."""


Tries = dict[_Entry, int]
Sizes = Mapping[int, Counter[tuple[_Entry, str]]]
"""One model's pools: by problem, and then by entry and parent."""
Layers = dict[tuple[int, str], list[Grown]]
"""One problem's nodes, by depth and model."""


def shapes_of(trees: Iterable[Sequence[Grown]], models: Sequence[str]) -> dict[str, Filling]:
    """An env leaves out a problem that is short for any model, so each spares only what those before left."""
    sizes: dict[str, Sizes] = defaultdict(lambda: defaultdict(Counter))
    layers: list[Layers] = []
    for problem, tree in enumerate(trees):
        makers = {node.id: node.model for node in tree}
        layers.append(defaultdict(list))
        for node in tree:
            layers[problem][node.depth, node.model].append(node)
            entry = _Entry(node.depth - 1, node.operator, makers.get(node.parent, ""))
            sizes[node.model][problem][entry, node.parent] += 1
    short = set[int]()
    shapes = {model: _shapes(sizes[model], layers, short) for model in models if model in sizes}

    def filling(own: Sizes, usual: Tries, most: Tries) -> Filling:
        nodes = [(size, usual[entry]) for pools in own.values() for (entry, _), size in pools.items()]
        total, unoffered = sum(size for size, _ in nodes), sum(size for size, tries in nodes if not tries)
        return Filling(total, _spelled(usual), _spelled(most), len(own), len(own.keys() - short), unoffered)

    return {model: filling(own, *shapes[model]) for model, own in sizes.items()}


def _shapes(sizes: Sizes, layers: list[Layers], short: set[int]) -> tuple[Tries, Tries]:
    """The usual and the largest. From the root down, each entry leaves nearly all problems out of `short`."""
    most: Tries = {}
    for (entry, _), size in (item for own in sizes.values() for item in own.items()):
        most[entry] = max(most.get(entry, 0), size)
    usual = {}
    for entry in sorted(most):
        kept, smallest = sizes.keys() - short or set(sizes), {}
        for problem in kept:
            above = layers[problem].get((entry.depth, entry.maker), [])
            if ids := [node.id for node in above if node.is_open()] if entry.depth else [""]:
                smallest[problem] = min(sizes[problem][entry, id] for id in ids)
        spare = min(
            len(kept) - math.ceil(NEARLY_ALL * len(sizes)),
            len(smallest) - math.ceil(NEARLY_ALL * len(smallest)),
        )
        usual[entry] = sorted(smallest.values())[max(spare, 0)] if smallest else 0
        short.update(problem for problem, size in smallest.items() if size < usual[entry])
    return usual, most


def _spelled(tries: Tries) -> str:
    layers = defaultdict(list)
    for (depth, operator, maker), count in sorted(tries.items()):
        if count:
            layers[depth].append(f"{operator}{f'~{maker}' * bool(maker)}={count}")
    return "/".join(",".join(layers[depth]) or "expand=0" for depth in range(max(layers, default=0) + 1))
