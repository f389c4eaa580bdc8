"""The rules by which an env picks the program to submit."""

from collections.abc import Callable

from codegym.search.settings import SettingsError
from codegym.search.state import State
from codegym.search.tree import ROOT

SubmitRule = Callable[[State], int]


def best_visible(state: State) -> int:
    """The program with the best visible score, the earliest on ties. The root if there is none."""
    best = state.value(ROOT)
    for node in state.nodes:
        if node.attempt.score == best and node.attempt.is_answer:
            return node.index
    return ROOT


def vote(state: State) -> int:
    """Of the programs with the best visible score, one from the largest group that agrees on the probes.

    Between groups of one size, partial agreement with the others decides, and then the earliest.
    """
    best = [node.index for node in state.nodes if node.attempt.is_answer and node.score == state.value(ROOT)]

    def support(node: int) -> tuple[int, float]:
        shares = [state.agreement(node, other) for other in best if other != node]
        return shares.count(1), round(sum(shares), 6)

    return max(best, key=support, default=ROOT)


SUBMIT_RULES: dict[str, SubmitRule] = {"best": best_visible, "vote": vote}


def submit_rule(given: str | SubmitRule) -> SubmitRule:
    if not (rule := given if callable(given) else SUBMIT_RULES.get(given)):
        raise SettingsError(
            f"submit is {given!r}; it must be {', '.join(map(repr, SUBMIT_RULES))} or a function."
        )
    return rule
