"""Applies operators to one problem: request, reply, program, verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from codegym.models import PromptTooLongError, Reply, Request
from codegym.problems import Problem
from codegym.search.attempt import Attempt, Exchange, pass_fraction
from codegym.search.bloat.operator import Bloat
from codegym.search.operators import Append, Draw, Expand, Modify, Operator, Prompt, RefineThought, Repair
from codegym.search.prompts import Prompter
from codegym.search.settings import Settings
from codegym.tape import Recorder, TapeMissError

OPERATORS: tuple[Operator, ...] = (Expand(), Append(), Modify(), Repair(), RefineThought(), Bloat())


class Pool(NamedTuple):
    """A prompt, and the key under which its replies are recorded and its tries are counted."""

    prompt: Prompt
    key: str


class Opening(NamedTuple):
    """An operator that the shape allows on a node."""

    column: int
    pool: str
    tries: int


@dataclass(eq=False)
class Workbench:
    """Alone in knowing the held-out tests. What it has made once, it remembers."""

    problem: Problem
    visible_count: int
    settings: Settings
    operators: Sequence[Operator]
    recorder: Recorder
    root: Attempt = field(default_factory=Attempt)

    def __post_init__(self) -> None:
        shown = replace(self.problem, tests=self.problem.tests[: self.visible_count], hidden=0, solution=None)
        self.prompter = Prompter(shown, self.settings, self.recorder.prefills)
        self.columns = {operator.name: column for column, operator in enumerate(self.operators)}
        in_samples = self.settings.budget_unit == "samples"
        self.costs = [operator.cost(self.settings) if in_samples else 1 for operator in self.operators]
        self.highest_cost = max(self.costs)
        self._pools: dict[Attempt, dict[str, Pool]] = {}
        self._openings: dict[tuple[Attempt, int], dict[str, Opening]] = {}
        self._attempts: dict[tuple[Attempt, str, int, int], Attempt] = {}
        self._scores: dict[str, float] = {"": 0.0}

    @property
    def holds_out(self) -> bool:
        return self.visible_count < len(self.problem.tests)

    def pools(self, parent: Attempt) -> dict[str, Pool]:
        """By name, the operators that apply to `parent`."""
        if parent not in self._pools:
            self._pools[parent] = {
                operator.name: Pool(prompt, self.recorder.key(prompt.request, prompt.after))
                for operator in self.operators
                if (prompt := operator.prompt(self.prompter, parent))
            }
        return self._pools[parent]

    def openings(self, parent: Attempt, depth: int) -> dict[str, Opening]:
        if (openings := self._openings.get((parent, depth))) is None:
            tries = {name: self._tries(depth, name) for name in self.columns}
            pools = self.pools(parent) if any(tries.values()) else {}
            openings = self._openings[parent, depth] = {
                name: Opening(self.columns[name], pool.key, tries[name])
                for name, pool in pools.items()
                if tries[name]
            }
        return openings

    def draw(self, pool: Pool, stream: int, tries: range) -> list[Reply]:
        request, samples, after = pool.prompt
        return self._replies(request, stream, range(tries.start * samples, tries.stop * samples), after)

    def attempt(self, parent: Attempt, operator: Operator, stream: int, index: int) -> Attempt:
        """The child that the operator makes from try number `index` of its pool."""
        known = parent, operator.name, stream, index
        if (attempt := self._attempts.get(known)) is None:
            attempt = self._attempts[known] = self._make(parent, operator, stream, index)
        return attempt

    def final_score(self, program: str) -> float:
        """A node's pass fraction on the held-out tests, or on all tests if none is held out."""
        return self._scores[program]

    def __deepcopy__(self, memo: object) -> Self:
        return self  # forks of an env share what it has made

    def _tries(self, depth: int, operator: str) -> int:
        shape = self.settings.parsed_shape
        return shape.tries(depth, operator) if shape else self.settings.budget

    def _make(self, parent: Attempt, operator: Operator, stream: int, index: int) -> Attempt:
        pool = self.pools(parent)[operator.name]
        replies = self.draw(pool, stream, range(index, index + 1))
        exchanges = [Exchange(pool.prompt.request, reply) for reply in replies]

        def follow_up(request: Request) -> Reply:
            # Tied to this very try, so that two equal thoughts get a program each.
            [reply] = self._replies(request, stream, [0], after=f"{pool.key}/{index}/{len(exchanges)}")
            exchanges.append(Exchange(request, reply))
            return reply

        draft = operator.draft(
            self.prompter, parent, Draw(pool.prompt.request, replies, follow_up, self.recorder.call)
        )
        outcomes = self.recorder.outcomes(self.problem, draft.program) if draft.program else ()
        self._scores[draft.program] = pass_fraction(outcomes[self.visible_count :] or outcomes)
        return Attempt(draft, outcomes[: self.visible_count], tuple(exchanges))

    def _replies(self, request: Request, stream: int, indices: Sequence[int], after: str) -> list[Reply]:
        try:
            return self.recorder.replies(request, stream, indices, after)
        except (TapeMissError, PromptTooLongError) as error:
            raise type(error)(f"Problem {self.problem.id}: {error}") from error
