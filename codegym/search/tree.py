"""The search tree, with the first paper's back-propagation."""

from codegym.search.attempt import Attempt
from codegym.search.state import ROOT, Node


class Tree:
    """Lists indexed by the order of creation."""

    def __init__(self, root: Attempt) -> None:
        self.nodes = [Node(ROOT, -1, 0, "", root)]
        self.children: list[tuple[int, ...]] = [()]
        self.values = [0.0]
        self.visits = [0]

    def add(self, parent: int, operator: str, attempt: Attempt) -> Node:
        node = Node(len(self.nodes), parent, self.nodes[parent].depth + 1, operator, attempt)
        self.nodes.append(node)
        self.children.append(())
        self.children[parent] += (node.index,)
        self.values.append(score := attempt.score)
        self.visits.append(1)
        while parent >= ROOT:
            if score > self.values[parent]:
                self.values[parent] = score
            self.visits[parent] += 1
            parent = self.nodes[parent].parent
        return node
