"""What an agent does when the budget, the shape or the problem rules out its own move."""

from codegym.search import ROOT, Action, State

FRESH_PROGRAM = Action(ROOT, "expand")


def or_fallback(state: State, action: Action) -> Action:
    """The action if it is legal, or else a fresh program, or else the first legal action."""
    for candidate in (action, FRESH_PROGRAM):
        if state.allows(*candidate):
            return candidate
    return state.legal_actions[0]
