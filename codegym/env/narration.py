"""An episode in words, for a language model to read. All of it comes from the agent's `State`."""

import re
import string
from collections.abc import Iterator, Sequence

from codegym.env.setup import Setup
from codegym.judge import Verdict
from codegym.search import STOP, Action, Node, Prompter, State
from codegym.text import plain, shortened

SHOWN_PROGRAMS = 6
# The most characters of each.
STATEMENT, PROGRAM, FAILURE, LINE = 12_000, 3_000, 1_200, 300

MEANINGS = {
    "expand": "a new program",
    "append": "keep the node's first lines and write the rest again",
    "modify": "correct the node's program",
    "repair": "correct the node's program, given a test that it fails",
    "refine_thought": "make a plan, or a better one, and a program from it",
    "bloat": "add lines to a program while seeing their values",
    "submit": "end the episode with the node's program",
    "stop": "end the episode with the program that the environment picks",
}


def spelled(action: Action) -> str:
    return action.operator if action == STOP else f"{action.operator} {action.node}"


class Narrator:
    """Each part has a length limit of its own, so no reply can crowd out the legal actions."""

    def __init__(self, setup: Setup) -> None:
        self._settings, moves = setup.settings, setup.rules.moves
        statements = (problem.description + problem.starter for problem in setup.problems.values())
        own = plain("".join(set().union(*statements, *moves.names)))
        self.characters = "".join(
            sorted({*string.ascii_letters, *string.digits, *string.punctuation, *" \t\n", *own})
        )
        self._foreign = re.compile(f"[^{re.escape(self.characters)}]")

        lines = 21 + len(MEANINGS) + len(moves.models) + moves.rows
        actions = moves.rows * sum(len(self._escaped(f"{name} {moves.rows}\n")) for name in moves.names)
        self.max_length = STATEMENT + SHOWN_PROGRAMS * (PROGRAM + FAILURE + LINE) + lines * LINE + actions

    def told(self, state: State, was_masked: bool) -> str:
        prompter = Prompter(state.problem, self._settings, prefills=False)
        grown = state.nodes[1:]
        sections = {
            "Problem": [self._fitted(prompter.statement, STATEMENT), *self._known(state)],
            "Budget": map(self._fitted, self._budget(state)),
            "Tree": ["node 0: the empty root", *(self._fitted(_node(state, node)) for node in grown)],
            **{f"Program of node {node.index}": self._program(node, prompter) for node in _shown(grown)},
            **self._choices(state, was_masked),
        }
        return "\n\n".join("\n".join([f"# {title}", *lines]) for title, lines in sections.items())

    def _known(self, state: State) -> Iterator[str]:
        chosen = {name.partition("=")[0] for name in state.features["problem"]}
        if known := [f"{name} {value}" for name, value in state.problem.features.items() if name in chosen]:
            yield self._fitted(f"Known of it: {', '.join(known)}".replace("\n", " "))

    def _budget(self, state: State) -> Iterator[str]:
        settings = self._settings
        yield f"{state.budget_left} of {settings.budget} {settings.budget_unit} are left."
        cap = f" of at most {settings.token_cap}" * bool(settings.token_cap)
        yield f"Spent: {state.tokens} tokens{cap}, and ${state.dollars:.3g}."
        tests = "held-out tests" if state.holds_out else "visible tests"
        yield (
            f"The reward is 1 if the submitted program passes all the {tests}."
            if settings.all_or_nothing
            else f"The reward is the share of the {tests} that the submitted program passes."
        )
        for unit in "sample", "token", "dollar":
            if price := getattr(settings, f"{unit}_price"):
                yield f"Each {unit} takes {price:g} from it."
        for model, prices in state.prices.items():
            if prices:
                yield "{} costs ${:g} and ${:g} a million prompt and completion tokens.".format(
                    model, *prices
                )

    def _program(self, node: Node, prompter: Prompter) -> Iterator[str]:
        program = self._fitted(node.program, PROGRAM)
        # Indented, so that no line of a program can pass for a heading or an action.
        yield shortened("    " + program.replace("\n", "\n    "), PROGRAM)
        for test, outcome in zip(prompter.problem.tests, node.outcomes, strict=False):
            if outcome.verdict is not Verdict.PASSED:
                failure = f"It fails: {prompter.show(test)}".replace("\n", "\\n")
                gave = f"It gave: {outcome.output or outcome.verdict}".replace("\n", "\\n")
                yield from (self._fitted(line, FAILURE // 2) for line in (failure, gave))
                break

    def _choices(self, state: State, was_masked: bool) -> dict[str, list[str]]:
        if state.submitted:
            return {"End": [f"Node {state.submitted.index} was submitted."]}
        legal = state.legal_actions
        operators = {action.operator.partition("@")[0] for action in legal}
        return {
            "Your turn": [
                *["Your last action was unreadable or not legal, and wasted budget."] * was_masked,
                "End your reply with one legal action, on a line of its own. It is written as "
                "OPERATOR@MODEL NODE, and asks that model for a child of that node.",
                *(f"{name}: {meaning}" for name, meaning in MEANINGS.items() if name in operators),
            ],
            "Legal actions": [self._escaped(spelled(action)) for action in legal],
        }

    def _fitted(self, text: str, limit: int = LINE) -> str:
        return shortened(self._escaped(text[: limit + 1]), limit)

    def _escaped(self, text: str) -> str:
        return self._foreign.sub(lambda match: ascii(match[0])[1:-1], text)


def _node(state: State, node: Node) -> str:
    tests = len(node.outcomes)
    facts = [
        f"passes {round(node.score * tests)} of {tests} visible tests" if tests else node.attempt.result,
        *[f"scores {node.score:g}"] * (node.attempt.outcome is not None),
        *["cut off"] * node.attempt.cut_off,
    ]
    first = next(each.index for each in state.nodes if each.program == node.program)
    if node.program and first != node.index:
        facts.append(f"same program as node {first}")
    elif agreeing := state.agreeing(node.index):
        facts.append(f"same outputs on other inputs as {', '.join(map(str, agreeing))}")
    return f"node {node.index}: {node.operator}@{node.model} of node {node.parent}; {'; '.join(facts)}"


def _shown(nodes: Sequence[Node]) -> list[Node]:
    """The newest program and the best of the others, each once."""
    distinct: dict[str, Node] = {}
    for node in nodes:
        if node.program:
            distinct.setdefault(node.program, node)
    ranked = sorted(distinct.values(), key=lambda node: (node.program != nodes[-1].program, -node.score))
    return sorted(ranked[:SHOWN_PROGRAMS], key=lambda node: node.index)
