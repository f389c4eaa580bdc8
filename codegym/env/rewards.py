"""Which program an episode submits, and what each step is paid."""

from collections.abc import Callable

from codegym.search import ROOT, State
from codegym.search.episode import Episode

SubmitRule = Callable[[State], int]


def best_visible(state: State) -> int:
    """The program with the best visible score, the earliest on ties. The root if there is none."""
    best = state.value(ROOT)
    return next((node.index for node in state.nodes if node.score == best and node.program), ROOT)


def earned(episode: Episode, score: float | None) -> float:
    """The return so far, given the submitted program's score once there is one. A step is paid its rise."""
    settings = episode.settings
    advance = episode.tree.values[ROOT] if settings.dense else 0.0
    worth = advance if score is None else settings.worth(score)
    return worth - settings.cost(episode.samples, episode.tokens)
