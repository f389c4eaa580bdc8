"""Visits every child that a source can give, which a shape or imported samples make finite."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from codegym.search.source import Child
from codegym.search.taped import TapedSource

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


class Edge(NamedTuple):
    parent: Child
    move: int
    reply: int
    """Its index in the pool."""


def walk(source: TapedSource, map_all: Map = map) -> Iterator[tuple[Edge, Child]]:
    """Layer by layer. `map_all` may work on a whole layer at once."""
    layer = [source.root]
    while layer:
        openings = [(parent, move, each) for parent in layer for move, each in parent.openings.items()]
        largest = {
            each.pool: (parent, move) for parent, move, each in sorted(openings, key=lambda o: o[2].tries)
        }
        list(map_all(lambda place: source.draw_pool(*place), largest.values()))
        edges = [Edge(parent, move, reply) for parent, move, each in openings for reply in range(each.size)]
        layer = list(
            map_all(lambda edge: source.child(edge.parent, edge.move, 0, edge.reply).with_probes(), edges)
        )
        yield from zip(edges, layer, strict=True)
