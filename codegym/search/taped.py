"""A problem's source on a tape: a model's supplier drafts a child, and the judge's verdicts complete it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Self, cast

from codegym.judge import JUDGE_STAMP
from codegym.judge.errors import BrokenProblemError
from codegym.models import PromptTooLongError
from codegym.problems import Problem
from codegym.problems.probes import probes_for
from codegym.problems.problem import Probe
from codegym.search.attempt import Attempt, Probed
from codegym.search.moves import Move, Tries
from codegym.search.rules import Rules
from codegym.search.settings import SettingsError
from codegym.search.source import Child, Opening
from codegym.search.supplier import Supplier
from codegym.tape import ModelCard, TapeMissError, digest
from codegym.tape.imports import imported_nodes
from codegym.tape.keys import IMPORTED
from codegym.tape.trees import StoredNode


class TapedSource:
    """Alone in knowing the held-out tests. `suppliers` are by model, and know the visible ones."""

    def __init__(self, problem: Problem, rules: Rules, suppliers: Mapping[str, Supplier]) -> None:
        if problem.suite and problem.suite.fault:  # before a model is paid, or a reply with no code scores 0
            raise BrokenProblemError(problem.id, problem.suite.fault)
        self._whole, self._rules, self._moves, self._suppliers = problem, rules, rules.moves, suppliers
        first = next(iter(suppliers.values()))
        self.problem, self.tree, self._executions = first.prompter.problem, first.tree, first.executions
        self._visible = len(self.problem.tests)
        self.holds_out = self._visible < len(problem.tests) or any(
            card.holds_out for card in self._moves.models
        )
        if rules.settings.visible != 1:
            self._check_outcomes_can_hold_out()
        self.visible_tests = self._visible if problem.tests else 1
        self.root = self._opened(Child("", Attempt(), 0.0, 0, "", "", -1), None)

    @cached_property
    def _probes(self) -> tuple[Probe, ...]:
        """They take longer to make than a problem's episodes take to replay, so the tape keeps them."""
        shown, tape = self.problem, self.tree.tape
        if shown.probes:
            return shown.probes
        key = digest(
            "probes for", JUDGE_STAMP, shown.description, shown.starter, shown.public, shown.fingerprint
        )
        if (known := tape.get("executions", key)) is None:
            tape.add_later("executions", key, known := probes_for(shown))
        return tuple(each if isinstance(each, str) else tuple(each) for each in known)

    def child(self, parent: Child, move: int, stream: int, index: int) -> Child:
        # Other streams seldom come again, and remembering them would fill the memory.
        if stream and index >= parent.openings[move].imported:
            return self._make(parent, move, stream, index)
        known = parent.made.get((move, index))
        return known or parent.made.setdefault((move, index), self._make(parent, move, 0, index))

    def stored(self, parent: Child, move: int) -> set[tuple[int, int]]:
        """The stream and the index of each node that the tape holds in the move's pool."""
        _, _, imported, asking, _ = parent.openings[move]
        asked = self.tree.nodes.get(asking.pool.name, ()) if asking else ()
        return {*asked, *((0, index) for index in range(imported))}

    def fresh(self, model: str) -> set[tuple[int, int]]:
        """The stream and the index of each fresh program of that model on the tape."""
        return self.stored(self.root, self._expands[model]) if model in self._expands else set()

    def passes(self, model: str, place: tuple[int, int], judge: bool) -> bool | None:
        """Whether one of those passes every test. None if that is not known, and is not to be judged."""
        move, supplier = self._expands[model], self._suppliers[model]
        pool, _, imported, asking, _ = self.root.openings[move]
        node = self.tree.node(pool, 0, place[1]) if place[1] < imported else None
        if node and node.scores:
            return node.scores[1] == 1
        _, draft, _ = (
            supplier.made(self.root.attempt, self._moves.played(move, 0).operator, asking, *place)
            if asking and not node
            else supplier.imported(cast(StoredNode, node))
        )
        if not draft.program:
            return False
        judged = (self._executions.tests if judge else self._executions.known)(self._whole, draft.program)
        return judged and judged.pass_fraction(0) == 1

    @cached_property
    def _expands(self) -> dict[str, int]:
        """By model, the first move that makes a fresh program."""
        played = {move: self._moves.played(move, 0) for move in reversed(self.root.openings)}
        return {model.label: move for move, (operator, model) in played.items() if operator.name == "expand"}

    def draw_pool(self, parent: Child, move: int) -> None:
        """Asks for all of a pool's replies at once, so that the model reads the prompt once."""
        _, tries, imported, asking, _ = parent.openings[move]
        replies = self._suppliers[self._moves.table[move].model.label].replies
        if (
            asking
            and replies.model
            and (
                lacking := set(range(imported, tries))
                - {index for stream, index in self.stored(parent, move) if not stream}
            )
        ):
            request, samples, after, _ = asking.prompt
            with self._naming_the_problem():
                replies.draw(request, 0, range(min(lacking) * samples, tries * samples), after)

    def has_stream(self, stream: int) -> bool:
        """Whether the tape holds a first node of this stream."""
        return any(
            (stream, each.imported) in self.stored(self.root, move)
            for move, each in self.root.openings.items()
        )

    def __deepcopy__(self, memo: object) -> Self:
        return self  # forks of an env share what it has made

    def _make(self, parent: Child, move: int, stream: int, index: int) -> Child:
        (operator, model), opening = self._moves.played(move, parent.depth), parent.openings[move]
        supplier, node = self._suppliers[model.label], None
        with self._naming_the_problem():
            if index < opening.imported and (node := self.tree.node(opening.pool, 0, index)):
                id, draft, exchanges = supplier.imported(node)
            elif opening.asking:
                id, draft, exchanges = supplier.made(parent.attempt, operator, opening.asking, stream, index)
            else:
                raise TapeMissError(f"The tape lacks sample {index + 1} of {operator.name}@{model.label}.")
        if supplier.replies.model and not self.tree.tape.is_batching:
            self.tree.tape.flush()

        outcome, score = (node and node.scores) or (None, 0.0)
        dollars = node.dollars if node else None
        if dollars is None and model.price:
            tokens = ((reply.prompt_tokens, reply.completion_tokens) for _, reply in exchanges)
            dollars = model.price.dollars(*map(sum, zip(*tokens, strict=True)))
        attempt = Attempt(draft, (), exchanges, dollars or 0.0, outcome=outcome)
        if program := draft.program:
            judged = self._executions.tests(self._whole, program)
            probed = partial(self._probed, program)
            attempt = Attempt(draft, judged.outcomes(self._visible), exchanges, dollars or 0.0, probed)
            score = judged.pass_fraction(self._visible)
        return self._opened(
            Child(id, attempt, score, parent.depth + 1, operator.name, model.label, move), model
        )

    def _probed(self, program: str) -> Probed:
        return self._executions.probes(self.problem, program, self._probes) if self._probes else ()

    def _opened(self, child: Child, maker: ModelCard | None) -> Child:
        # A shape ends at a visible pass, or a tape would have to answer "this is wrong" about right programs.
        if child.attempt.score < 1 or not self._rules.settings.shape:
            for move, tries in self._moves.tries(child.depth, maker).items():
                if opening := self._opening(child, self._moves.played(move, child.depth), tries):
                    child.openings[move] = opening
        return child

    def _opening(self, parent: Child, move: Move, tries: Tries) -> Opening | None:
        (operator, model), asking = move, None
        if tries.prompted:
            to_fill = tries.prompted * bool(self._rules.settings.shape)
            asking = self._suppliers[model.label].asking(parent.id, parent.attempt, operator, to_fill)
        is_imported = tries.imported and (not parent.depth or parent.id.startswith(IMPORTED))
        # Nothing says which tests an imported prompt showed, so below the root it could be any.
        could_show = (len(self._whole.tests) - self._whole.hidden) * bool(parent.depth)
        if not is_imported or parent.attempt.score == 1 or could_show > self._visible:
            return asking and Opening(asking.pool.name, tries.prompted, 0, asking)
        name = next((pool.name for pool in self.tree.at(parent.id, operator.name, model.label)), "")
        size = self.tree.size(name)
        if asking:
            shuffled = tries.usual if 0 < tries.usual <= size else min(size, 1)
            return Opening(name or asking.pool.name, tries.prompted, size, asking, shuffled)
        return Opening(name or "0", tries.imported, size, None, min(size, max(tries.imported, tries.usual)))

    def _check_outcomes_can_hold_out(self) -> None:
        whole = {card.label for card in self._moves.models if not card.holds_out}
        for pool, node in imported_nodes(self.tree):
            if node.scores and pool.model in whole:
                raise SettingsError(
                    f"{pool.model} has outcomes with no tests to hold out, so agents would see their whole "
                    "score. Leave `visible` out, or import them with a visible_score."
                )

    @contextmanager
    def _naming_the_problem(self) -> Iterator[None]:
        try:
            yield
        except (TapeMissError, PromptTooLongError) as error:
            raise type(error)(f"Problem {self.problem.id}: {error}") from error
