"""The tree of one problem, as a tape holds it.

A pool hangs at a place: a parent, an operator and a model. Parents that were sent the same request share one.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from codegym.models import Reply, Request
from codegym.problems import Problem
from codegym.tape.keys import digest, tree_key
from codegym.tape.replies import reply_from
from codegym.tape.store import Tape

NO_REQUEST = Request(())


class Pool(msgspec.Struct, frozen=True, omit_defaults=True):
    parent: str
    """A node's id. The root's is empty."""
    operator: str
    model: str
    """The identity of one that was prompted, or the label of one that was imported."""
    name: str
    """A hash of the request, where that is known."""
    shown: int = 0
    """How many leading tests its prompt could have shown."""
    seen: str = ""
    """A hash of the statement and those tests."""
    settings: dict[str, Any] = {}
    """Those that shaped the request."""


class StoredNode(msgspec.Struct, frozen=True, omit_defaults=True):
    id: str
    replies: list[str]
    """Their keys."""
    sent: list[str] = []
    """A hash of the request for each. An imported node has none, and may have the fields below."""
    origin: str = ""
    is_program: bool = False
    """Its text is a whole program, and not a reply to take one from."""
    scores: tuple[float, float] | None = None
    """Of an outcome-only node: what an agent sees, and what it earns."""
    dollars: float | None = None


class StoredTree:
    """Read once, and kept up with what is added through it."""

    def __init__(self, tape: Tape, key: str) -> None:
        self.tape, self.key = tape, key
        self.pools: dict[tuple[str, str, str], list[Pool]] = defaultdict(list)
        """By place."""
        self.nodes: dict[str, dict[tuple[int, int], StoredNode]] = defaultdict(dict)
        """By pool, and then by stream and index."""
        self._rows = tape.items("trees", f"{key}/") if tape.exists else {}
        with tape.reading():
            for name, row in self._rows.items():
                match name.split("/"):
                    case ["pool", _]:
                        self._hang(msgspec.convert(row, Pool))
                    case ["node", pool, stream, index]:
                        self.nodes[pool][int(stream), int(index)] = msgspec.convert(row, StoredNode)

    @classmethod
    def of(cls, tape: Tape, problem: Problem) -> "StoredTree":
        return cls(tape, tree_key(problem.id, problem.entry_point))

    def at(self, parent: str, operator: str, model: str) -> Sequence[Pool]:
        return self.pools.get((parent, operator, model), ())

    def size(self, pool: str) -> int:
        return len(self.nodes.get(pool, ()))

    def node(self, pool: str, stream: int, index: int) -> StoredNode | None:
        return self.nodes.get(pool, {}).get((stream, index))

    def exchanges(self, node: StoredNode) -> Iterator[tuple[Request, Reply]]:
        with self.tape.reading():
            for place, key in enumerate(node.replies):
                sent = self._rows[f"sent/{node.sent[place]}"] if node.sent else None
                yield (
                    msgspec.convert(sent, Request) if sent else NO_REQUEST,
                    reply_from(self.tape.get("replies", key)),
                )

    def add(self, pool: Pool, stream: int, index: int, asked: Sequence[tuple[Request, str]]) -> StoredNode:
        """Places the replies with these keys. The rows are written by the tape's next `flush`."""
        sent = [(digest(request := msgspec.to_builtins(each)), request) for each, _ in asked]
        keys = [key for _, key in asked]
        node = StoredNode(digest(keys), keys, [name for name, _ in sent])
        for name, request in sent:
            self.note(f"sent/{name}", request)
        if self.note(f"node/{pool.name}/{stream}/{index}", msgspec.to_builtins(node)):
            self.nodes[pool.name][stream, index] = node
        if self.note(f"pool/{digest(row := msgspec.to_builtins(pool))}", row):
            self._hang(pool)
        return node

    def __contains__(self, name: str) -> bool:
        return name in self._rows

    def note(self, name: str, row: object) -> bool:
        """Adds a row, and says whether it is new."""
        if is_new := name not in self._rows:
            self._rows[name] = row
            self.tape.add_later("trees", f"{self.key}/{name}", row)
        return is_new

    def _hang(self, pool: Pool) -> None:
        self.pools[pool.parent, pool.operator, pool.model].append(pool)


def every_tree(tape: Tape) -> Iterator[StoredTree]:
    return (
        StoredTree(tape, key) for key in dict.fromkeys(key.partition("/")[0] for key in tape.keys("trees"))
    )
