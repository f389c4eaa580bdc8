"""How the rows of a tape are named."""

import hashlib
import json

IMPORTED = "imported/"
"""Begins the key of each reply, and the id of each node, that was drawn elsewhere."""


def digest(*parts: object) -> str:
    """A key that is the same on every machine and Python version."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def tree_key(problem_id: str, entry_point: str | None) -> str:
    """Sets that number their problems share ids, and seldom entry points too."""
    return digest(problem_id, entry_point or "")[:16]


def marks_key(problem_id: str) -> str:
    return digest(problem_id)[:16]
