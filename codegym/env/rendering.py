"""The episode as text, and as a picture of that."""

import numpy as np
from numpy.typing import NDArray

from codegym.search import ROOT, Node, State
from codegym.search.bloat.prompting import SHOWN_EXAMPLES
from codegym.text import plain

FRAME_SIZE = 640, 480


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
    spent = f"{state.tokens} tokens"
    if len(state.models) > 1 and state.dollars > 0:
        spent += f" and ${np.format_float_positional(state.dollars, 2, fractional=False, trim='-')}"
    lines = [f"{state.problem.id}: {state.budget_left} of the budget left, {spent} spent"]
    pending = [(ROOT, "", "")]
    while pending:
        index, branch, indent = pending.pop()
        if index != ROOT:
            lines.append(branch + _label(nodes[index], state) + ("  *" if index == best else ""))
        for place, child in enumerate(reversed(state.children(index))):
            fork, below = ("├─ ", "│  ") if place else ("└─ ", "   ")
            pending.append((child, indent + fork, indent + below))
    return plain("\n".join(lines))


def _label(node: Node, state: State) -> str:
    tests = len(node.outcomes)
    count = f"{round(node.score * tests)}/{tests} " if tests else ""
    flag = ", cut off" if node.attempt.cut_off else ""
    move = node.operator + f"@{node.model}" * (len(state.models) > 1)
    return f"{node.index} {move}: {count}{node.attempt.result}{flag}"


def picture(text: str) -> NDArray[np.uint8]:
    """A frame of the same size for any text, as a video needs."""
    from PIL import Image, ImageDraw

    image = Image.new("RGB", FRAME_SIZE, "white")
    # Pillow's own font has no lines to draw trees with.
    lines = [line[:200] for line in text.translate(str.maketrans("├└│─", "+`|-")).split("\n")[:50]]
    ImageDraw.Draw(image).multiline_text((8, 8), "\n".join(lines), "black", font_size=14)
    return np.array(image)
