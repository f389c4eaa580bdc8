"""What an agent does when the budget, the shape or the problem rules out its own moves."""

from codegym.search import ROOT, STOP, Action, State

FRESH_PROGRAM = Action(ROOT, "expand")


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
    return submit(state)


def submit(state: State) -> Action:
    """An unpriced `CodeGym-v0` lets no agent stop, so there it has to go on somehow."""
    if state.may_submit:
        return STOP
    return FRESH_PROGRAM if state.allows(*FRESH_PROGRAM) else state.legal_actions[0]
