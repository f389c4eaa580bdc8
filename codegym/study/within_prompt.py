"""Verbruggen et al.'s counts of how within-prompt search reaches its solutions."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from codegym.study.rows import EpisodeRow


class Paths(NamedTuple):
    solved_in: Counter[int]
    """By iteration, the episodes that it ended with all visible tests passed."""
    forward_jumps: int
    """Solutions with more lines than there were iterations."""
    backtracks: int
    """Solutions with fewer."""

    def __str__(self) -> str:
        iterations = ", ".join(
            f"{count} in iteration {number}" for number, count in sorted(self.solved_in.items())
        )
        return f"{iterations or 'none'}; {self.forward_jumps} forward jumps, {self.backtracks} backtracks"


def paths(rows: Iterable[EpisodeRow]) -> Paths:
    solved = [row for row in rows if row.ending == "solved" and row.steps[-1].operator == "bloat"]
    sizes = [(len(re.findall(r"^    v\d+ = ", row.solution, re.MULTILINE)), _depth(row)) for row in solved]
    return Paths(
        Counter(iterations for _, iterations in sizes),
        forward_jumps=sum(lines > iterations for lines, iterations in sizes),
        backtracks=sum(lines < iterations for lines, iterations in sizes),
    )


def _depth(row: EpisodeRow) -> int:
    node, depth = len(row.steps), 0
    while node:
        node, depth = row.steps[node - 1].parent, depth + 1
    return depth
