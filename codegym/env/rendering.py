"""The episode as text."""

from codegym.search import ROOT, Node, State
from codegym.search.bloat.operator import SHOWN_EXAMPLES
from codegym.text import plain


def draw_episode(state: State, best: int, with_program: bool = True) -> str:
    """The tree, the newest bloated program with its values, and the best program."""
    bloated = [node for node in state.nodes if node.attempt.draft.bloated]
    parts = [draw_tree(state, best)]
    if bloated and (program := bloated[-1].attempt.draft.bloated):
        parts.append(f"Bloated program of node {bloated[-1].index}:\n{program.listing(SHOWN_EXAMPLES)}")
    if with_program and state.nodes[best].program:
        parts.append(f"Program of node {best}:\n{state.nodes[best].program}")
    return plain("\n\n".join(parts) + "\n")


def draw_tree(state: State, best: int) -> str:
    nodes = state.nodes
    lines = [f"{state.problem.id}: {state.budget_left} of the budget left, {state.tokens} tokens spent"]
    pending = [(ROOT, "", "")]
    while pending:
        index, branch, indent = pending.pop()
        if index != ROOT:
            lines.append(branch + _label(nodes[index]) + ("  *" if index == best else ""))
        for place, child in enumerate(reversed(state.children(index))):
            fork, below = ("├─ ", "│  ") if place else ("└─ ", "   ")
            pending.append((child, indent + fork, indent + below))
    return plain("\n".join(lines))


def _label(node: Node) -> str:
    tests = len(node.outcomes)
    count = f"{round(node.score * tests)}/{tests} " if tests else ""
    flag = ", cut off" if node.attempt.cut_off else ""
    return f"{node.index} {node.operator}: {count}{node.attempt.result}{flag}"
