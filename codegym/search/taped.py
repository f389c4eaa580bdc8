"""A problem's source on a tape: it drafts a child with one of the suppliers, and has it judged."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Self

from codegym.models import PromptTooLongError
from codegym.problems import Problem
from codegym.problems.probes import probes_for
from codegym.search.attempt import Attempt
from codegym.search.moves import Move
from codegym.search.prompts import Prompter
from codegym.search.rules import Rules
from codegym.search.source import Child, Opening
from codegym.search.suppliers import Drafted, Imported, Prompted
from codegym.tape import Executions, ModelCard, Replies, TapeMissError

FRESH = ("expand", "append")
"""On the root, both ask for a fresh program."""


class TapedSource:
    """Alone in knowing the held-out tests. `replies` are by model."""

    def __init__(
        self,
        problem: Problem,
        visible: int,
        rules: Rules,
        replies: Mapping[str, Replies],
        executions: Executions,
    ) -> None:
        self._whole, self._visible, self._rules, self._executions = problem, visible, rules, executions
        self.problem = shown = problem.showing(visible)
        self.holds_out = visible < len(problem.tests)
        self._probes = probes_for(shown) if rules.agent_submits else ()
        settings = rules.settings
        self._prompted = {
            model: Prompted(Prompter(shown, settings, each.card.prefills), each, executions)
            for model, each in replies.items()
        }
        self._imported = {
            model: Imported(shown, each, settings.extraction_version) for model, each in replies.items()
        }
        self.root = Child(nothing := Attempt(), 0.0, 0, "", "", -1, self._openings(nothing, 0, None))

    def child(self, parent: Child, move: int, stream: int, index: int) -> Child:
        # Other streams seldom come again, and remembering them would fill the memory.
        if stream and index >= parent.openings[move].imported:
            return self._make(parent, move, stream, index)
        known = parent.made.get((move, index))
        return known or parent.made.setdefault((move, index), self._make(parent, move, 0, index))

    def draw_pool(self, parent: Child, move: int) -> None:
        """Asks for all of a pool's replies at once, so that the model reads the prompt once."""
        _, tries, imported, prompt = parent.openings[move]
        if prompt and tries > imported:
            with self._naming_the_problem():
                model = self._rules.moves.table[move].model
                self._prompted[model.label].draw(prompt, 0, range(imported, tries))

    def has_stream(self, stream: int) -> bool:
        """Whether the tape holds a first reply of this stream."""
        table = self._rules.moves.table
        return any(
            self._prompted[table[move].model.label].replies.holds(prompt.request, stream, prompt.after)
            for move, (_, _, _, prompt) in self.root.openings.items()
            if prompt
        )

    def __deepcopy__(self, memo: object) -> Self:
        return self  # forks of an env share what it has made

    def _make(self, parent: Child, move: int, stream: int, index: int) -> Child:
        (operator, model), opening = self._rules.moves.table[move], parent.openings[move]
        with self._naming_the_problem():
            if opening.prompt and index >= opening.imported:
                prompted = self._prompted[model.label]
                drafted = prompted.draft(parent.attempt, operator, opening.prompt, stream, index)
            else:
                drafted = self._imported[model.label].draft(index)
        attempt, score = self._judged(drafted)
        if model.price:
            dollars = model.price.dollars(attempt.prompt_tokens, attempt.completion_tokens)
            attempt = replace(attempt, dollars=dollars)
        is_fresh = self._rules.agent_submits and parent.depth == 0 and operator.name in FRESH
        name, depth = "expand" if is_fresh else operator.name, parent.depth + 1
        return Child(attempt, score, depth, name, model.label, move, self._openings(attempt, depth, model))

    def _judged(self, drafted: Drafted) -> tuple[Attempt, float]:
        draft, exchanges = drafted
        if not draft.program:
            return Attempt(draft, (), exchanges), 0.0
        judged = self._executions.tests(self._whole, draft.program)
        probed = self._executions.probes(self.problem, draft.program, self._probes) if self._probes else ()
        attempt = Attempt(draft, judged.outcomes(self._visible), exchanges, probed=probed)
        return attempt, judged.pass_fraction(self._visible)

    def _openings(self, attempt: Attempt, depth: int, maker: ModelCard | None) -> dict[int, Opening]:
        # A shape ends at a visible pass, or a tape would have to answer "this is wrong" about right programs.
        if attempt.score == 1 and self._rules.settings.shape:
            return {}
        found = (self._opening(attempt, depth, maker, move) for move in self._rules.moves.table)
        return {move: opening for move, opening in enumerate(found) if opening}

    def _opening(self, attempt: Attempt, depth: int, maker: ModelCard | None, move: Move) -> Opening | None:
        (operator, model), settings = move, self._rules.settings
        shape = settings.parsed_shape
        tries = shape.tries(depth, operator.name, model, maker) if shape else settings.budget
        if not tries:
            return None
        prompted = self._prompted[model.label]
        prompt = operator.prompt(prompted.prompter, attempt) if model.prompted else None
        if model.imported and depth == 0 and operator.name in FRESH:
            tries = tries if prompt else min(tries, model.imported)
            return Opening(self._imported[model.label].pool, tries, model.imported, prompt)
        return prompt and Opening(prompted.pool(prompt), tries, 0, prompt)

    @contextmanager
    def _naming_the_problem(self) -> Iterator[None]:
        try:
            yield
        except (TapeMissError, PromptTooLongError) as error:
            raise type(error)(f"Problem {self.problem.id}: {error}") from error
