"""Agents named `learned $10` and `learned $30` are one family: one method, at several dollar prices."""

import re


def family_of(agent: str) -> str:
    """An agent with no price in its name is a family of its own."""
    return re.sub(r"(?<=.) \$[\d.,]+(e[+-]?\d+)?\Z", " $", agent)
