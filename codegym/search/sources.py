"""The source of each problem, and what it has cost."""

from collections.abc import Mapping
from typing import Any, Self

from codegym.models import Model
from codegym.problems import Problem
from codegym.search.attempt import Attempt, Exchange
from codegym.search.builtin import OPERATORS
from codegym.search.cost import Cost
from codegym.search.draws import PRIME, Draws
from codegym.search.marks import Marks
from codegym.search.migration import Migration
from codegym.search.operators import Operator
from codegym.search.prompts import Prompter
from codegym.search.rules import Rules
from codegym.search.settings import Settings
from codegym.search.supplier import Supplier
from codegym.search.taped import TapedSource
from codegym.search.unusable import Unusable
from codegym.tape import Executions, Replies, TapeMissError
from codegym.tape.trees import StoredTree


def answers(
    problem: Problem, settings: Settings, operator: Operator, replies: Replies, migration: Migration
) -> tuple[Exchange, ...]:
    """One try of an operator on the root, for a study that is no search. All the tests are visible."""
    tree = StoredTree.of(replies.tape, problem)
    migration.place(problem, tree, len(problem.tests), settings, [operator])
    prompter = Prompter(problem, settings.capped(replies.card.max_tokens), replies.card.prefills)
    supplier = Supplier(prompter, tree, replies, migration.executions, replays=not replies.model)
    asking = supplier.asking("", root := Attempt(), operator)
    assert asking is not None
    _, _, exchanges = supplier.made(root, operator, asking, 0, 0)
    replies.tape.flush()
    return exchanges


class Sources:
    """`replies` are by model."""

    def __init__(self, rules: Rules, replies: Mapping[str, Replies], executions: Executions) -> None:
        self.rules, self.replies, self.executions = rules, replies, executions
        self.tape, self.settings, self.models = executions.tape, rules.settings, rules.moves.models
        self.is_live = bool(self.live_models)
        self.is_prompted = any(model.prompted for model in self.models)
        self.keeps_stored = False
        """Whether a live model only fills the gaps in the stored trees, whatever wording made them."""
        self.left_out: list[Problem] = []
        """Those whose trees are short of the shape."""
        self.marks, self.migration = Marks(self.tape, rules), Migration(executions, self.models)
        self._capped = {card.label: self.settings.capped(card.max_tokens) for card in self.models}
        self._operators = {move.operator.name: move.operator for move in rules.moves.table}
        self._trees: dict[str, StoredTree] = {}
        self._sources: dict[str, TapedSource] = {}
        self._complete: dict[str, bool] = {}

    @property
    def live_models(self) -> list[Model]:
        return [each.model for each in self.replies.values() if each.model]

    @property
    def paid(self) -> Cost:
        """What was billed for the replies that were new."""
        bills = ((each.new_count, each.meter.bill) for each in self.replies.values())
        return sum((Cost(new, b.prompt_tokens, b.completion_tokens, b.dollars) for new, b in bills), Cost())

    def of(self, problem: Problem) -> TapedSource:
        if problem.id not in self._sources:
            made = self.showing(problem, self.visible_count(problem))
            self._sources.setdefault(problem.id, made)  # another thread may have been quicker
        return self._sources[problem.id]

    def showing(self, problem: Problem, visible: int, may_pay: bool = True) -> TapedSource:
        return TapedSource(problem, self.rules, self._suppliers(problem, visible, may_pay))

    def unpaid(self, problem: Problem) -> TapedSource:
        """A source that misses where the usual one would ask a model."""
        return (
            self.showing(problem, self.visible_count(problem), may_pay=False)
            if self.is_live
            else self.of(problem)
        )

    def visible_count(self, problem: Problem) -> int:
        return problem.shown_count(self.settings.visible) if problem.tests else 0

    def draws(self, problem: Problem, repeat: int | None, luck: float = 0) -> Draws:
        """Those of a repeat, or else those that `luck`, from 0 to 1, picks."""
        is_complete = self.is_complete(problem)
        if repeat is not None:
            reorders = is_complete and repeat > 0 and not self.is_live
            return Draws(0 if reorders else repeat, repeat or None, reorders)
        seed = int(luck * PRIME)
        if is_complete:
            return Draws(0, seed, True)
        return Draws(seed if self.is_live or self.of(problem).has_stream(seed) else 0, seed, False)

    def is_meant_to_be_complete(self, problem: Problem) -> bool:
        """Whether `record` once filled the shape, or all the nodes are imported."""
        return not self.is_prompted or bool(self.marks.covering(problem, self.visible_count(problem)))

    def is_complete(self, problem: Problem) -> bool:
        """Whether no agent can miss."""
        if problem.id not in self._complete:
            visible = self.visible_count(problem)
            is_complete = self.marks.vouch_for(problem, visible)
            if not is_complete and self.is_meant_to_be_complete(problem) and not self.gap_in(problem):
                self.marks.add(problem, [visible])
                is_complete = True
            self._complete[problem.id] = is_complete
        return self._complete[problem.id]

    def mark_complete(self, problem: Problem, visible_counts: list[int]) -> None:
        self.marks.add(problem, visible_counts)
        self.tape.flush()
        self._complete[problem.id] = True

    def gap_in(self, problem: Problem) -> TapeMissError | None:
        """The first node within the shape that the tape lacks. The last layer is not judged."""
        source = self.unpaid(problem)
        pending = [source.root]
        try:
            while pending:
                parent = pending.pop()
                is_last = parent.depth + 1 >= self.rules.moves.depth
                for move, opening in parent.openings.items():
                    stored = source.stored(parent, move) if is_last else ()
                    pending += [
                        source.child(parent, move, 0, index)
                        for index in range(opening.size)
                        if (0, index) not in stored
                    ]
        except TapeMissError as miss:
            return miss
        return None

    def unusable_replies(self, problem: Problem) -> int:
        """How many the live models gave to other requests than those that they would be sent now."""
        suppliers = self._suppliers(problem, self.visible_count(problem), may_pay=False)
        return Unusable(problem, list(self._operators.values()), list(suppliers.values())).count()

    def remember(self) -> None:
        """Makes these settings the tape's, and these prices its models'."""
        for each in self.replies.values():
            each.remember()

    def close(self) -> None:
        self.executions.judge.close()
        for tape in {self.tape, *(each.home for each in self.replies.values())}:
            tape.close()

    def _suppliers(self, problem: Problem, visible: int, may_pay: bool) -> dict[str, Supplier]:
        tree = self._trees.get(problem.id) or self._trees.setdefault(
            problem.id, StoredTree.of(self.tape, problem)
        )
        every = {each.name: each for each in OPERATORS} | self._operators
        self.migration.place(problem, tree, visible, self.settings, list(every.values()))
        shown = problem.showing(visible)
        return {
            label: Supplier(
                Prompter(shown, self._capped[label], each.card.prefills),
                tree,
                each if may_pay else each.unpaid(),
                self.executions,
                replays=self.keeps_stored or not each.model,
            )
            for label, each in self.replies.items()
        }

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_sources": {}, "_trees": {}}
