"""Whole tapes, each given as a file, an export or a name."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from codegym.problems import Problem
from codegym.tape.cards import ModelCard, cards_on
from codegym.tape.imports import imported_nodes
from codegym.tape.merging import merge
from codegym.tape.named import named_tape, open_tape, problems_on
from codegym.tape.store import writable
from codegym.tape.trees import StoredTree, every_tree

PathLike = str | os.PathLike[str]


class TapeInfo(NamedTuple):
    models: list[ModelCard]
    replies: int
    unplaced: int
    """Replies in no tree: those of an older format, until their problems are opened."""
    executions: int
    settings: dict[str, Any]
    complete: dict[str, int]
    """By shape, for how many problems."""


def tape_info(tape: PathLike) -> TapeInfo:
    with open_tape(tape) as opened:
        marks = dict.fromkeys((mark["shape"], mark["problem"]) for mark in opened.items("complete").values())
        pools = (pool for tree in every_tree(opened) for pool in tree.nodes.values())
        placed = {key for pool in pools for node in pool.values() for key in node.replies}
        return TapeInfo(
            cards_on(opened),
            replies := opened.count("replies"),
            replies - len(placed),
            opened.count("executions"),
            opened.get("meta", "settings") or {},
            Counter(shape for shape, _ in marks if shape),
        )


def default_problems(tape: PathLike | None) -> str | list[Problem]:
    """The named set, or the tape's own problems, that an env on this tape plays by default."""
    if (named := named_tape(tape)) and named.problems:
        return named.problems
    exists = tape and (named or Path(tape).expanduser().is_file())
    with open_tape(tape if exists else None) as opened:
        return problems_on(opened)


def imported_samples(tape: PathLike, problems: Sequence[Problem]) -> Iterator[dict[str, Any]]:
    """The fresh programs that `import_samples` put on it, by model and then by problem."""
    with open_tape(tape) as opened:
        trees = [StoredTree.of(opened, problem) for problem in problems]
        for card, (problem, tree) in product(cards_on(opened), zip(problems, trees, strict=True)):
            for pool, node in imported_nodes(tree):
                if (pool.parent, pool.operator, pool.model) == ("", "expand", card.label) and not node.scores:
                    [(_, reply)] = tree.exchanges(node)
                    yield {
                        "task_id": problem.id,
                        "model": card.name,
                        "solution" if node.is_program else "reply": reply.text,
                        "prompt_tokens": reply.prompt_tokens,
                        "completion_tokens": reply.completion_tokens,
                    }


def export_tape(tape: PathLike, file: PathLike, *, replies_only: bool = False) -> int:
    """Writes it as compressed JSON Lines, and says how many replies. Executions hold problems' answers."""
    with open_tape(tape) as opened:
        opened.export(file, replies_only=replies_only)
        return opened.count("replies")


def import_tape(source: PathLike, tape: PathLike) -> int:
    """Adds what `tape` lacks, creating it if need be, and says how many replies. An error changes nothing."""
    with open_tape(source) as theirs:
        theirs.count("meta")  # a bad source must not leave an empty tape behind
        with writable(tape, create=True) as ours:
            before = ours.count("replies")
            merge(ours, theirs)
            return ours.count("replies") - before
