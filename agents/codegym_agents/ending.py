"""What an agent does when the env, the budget or the problem rules out its own moves."""

from codegym.search import ROOT, STOP, Action, State
from codegym.search.settings import SettingsError

FRESH_PROGRAM = Action(ROOT, "expand")


def require(state: State, operator: str) -> None:
    """Without it, an agent would play Best-of-N under its own name."""
    if operator not in state.offered:
        others = f"only {', '.join(sorted(state.offered))}" if state.offered else "fresh programs only"
        raise SettingsError(
            f"It builds on its programs with {operator}, and for {', '.join(state.models)} the env offers "
            f"{others}. Give a live model, or a tape whose shape has {operator}, as the default one has."
        )


def require_fresh(state: State) -> None:
    """Without them, an agent would submit nothing and score 0."""
    if not state.allows(*FRESH_PROGRAM):
        raise SettingsError(
            f"It begins with expand, which the env does not offer for {', '.join(state.models)}. Allow it in "
            "the operators and the shape. In an imported tree, give first attempts that operator."
        )


def or_submit(state: State, *own: Action) -> Action:
    """The first of an agent's own moves that is legal. With none left, or after a visible pass, it submits.

    Where they never applied, as `bloat` to a program that reads its input, it draws fresh programs.
    """
    if state.value(ROOT) < 1:
        for action in own:
            if state.allows(*action):
                return action
        if all(node.operator == "expand" for node in state.nodes[1:]) and state.allows(*FRESH_PROGRAM):
            return FRESH_PROGRAM
    return STOP
