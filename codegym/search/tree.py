"""The search tree, with the first paper's back-propagation."""

from collections.abc import Iterator

from codegym.search.attempt import Attempt
from codegym.search.state import ROOT, Node


class Tree:
    """Lists indexed by the order of creation."""

    def __init__(self, root: Attempt) -> None:
        self.nodes = [Node(ROOT, parent=-1, depth=0, operator="", attempt=root)]
        self.children: list[tuple[int, ...]] = [()]
        self.values = [0.0]
        self.visits = [0]

    def add(self, parent: int, operator: str, attempt: Attempt) -> Node:
        node = Node(len(self.nodes), parent, self.nodes[parent].depth + 1, operator, attempt)
        self.nodes.append(node)
        self.children.append(())
        self.children[parent] += (node.index,)
        self.values.append(0.0)
        self.visits.append(0)
        for index in self.path_to_root(node.index):
            self.values[index] = max(self.values[index], attempt.score)
            self.visits[index] += 1
        return node

    def path_to_root(self, index: int) -> Iterator[int]:
        while index >= ROOT:
            yield index
            index = self.nodes[index].parent
