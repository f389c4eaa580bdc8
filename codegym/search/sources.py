"""The source of each problem, and whether the tape holds all that it can be asked for."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self

from codegym.models import Model
from codegym.models.prices import Price
from codegym.problems import Problem
from codegym.search.cost import Cost
from codegym.search.draws import PRIME, Draws, v0_dice, v1_dice
from codegym.search.rules import Rules
from codegym.search.settings import FORMAT_1, Settings
from codegym.search.shape import Shape
from codegym.search.taped import TapedSource
from codegym.search.walk import walk
from codegym.tape import Executions, Replies, TapeMissError, digest
from codegym.tape.store import ReadOnlyError


def paid_for(replies: Replies, price: Price | None = None) -> Cost:
    tokens = replies.new_prompt_tokens, replies.new_completion_tokens
    return Cost(replies.new_count, *tokens, (price or replies.card.price or Price(0, 0)).dollars(*tokens))


class Sources:
    """`replies` are by model."""

    def __init__(self, rules: Rules, replies: Mapping[str, Replies], executions: Executions) -> None:
        self.rules, self.replies, self.executions = rules, replies, executions
        self.tape, self.settings, self.models = executions.tape, rules.settings, rules.moves.models
        self.is_live = bool(self.live_models)
        self.is_prompted = any(model.prompted for model in self.models)
        self._sources: dict[str, TapedSource] = {}
        self._complete: dict[str, bool] = {}

    @property
    def live_models(self) -> list[Model]:
        return [each.model for each in self.replies.values() if each.model]

    @property
    def paid(self) -> Cost:
        """For the replies that were new."""
        return sum((paid_for(each) for each in self.replies.values()), Cost())

    def of(self, problem: Problem) -> TapedSource:
        if problem.id not in self._sources:
            made = self.showing(problem, self.visible_count(problem))
            self._sources.setdefault(problem.id, made)  # another thread may have been quicker
        return self._sources[problem.id]

    def showing(self, problem: Problem, visible: int) -> TapedSource:
        return TapedSource(problem, visible, self.rules, self.replies, self.executions)

    def visible_count(self, problem: Problem) -> int:
        visible = self.settings.visible
        return (
            problem.shown_count(visible)
            if self.rules.agent_submits
            else problem.visible_count(float(visible))
        )

    def draws(self, problem: Problem, repeat: int | None, luck: float = 0) -> Draws:
        """Those of a repeat, or else those that `luck`, from 0 to 1, picks."""
        dice, seeds = (v1_dice, PRIME) if self.rules.agent_submits else (v0_dice, 2**53)
        is_complete = self.is_complete(problem)
        if repeat is not None:
            reorders = is_complete and repeat > 0 and not self.is_live
            return Draws(0 if reorders else repeat, repeat or None, reorders, dice)
        seed = int(luck * seeds)
        if is_complete or not self.rules.agent_submits:
            return Draws(0, seed, is_complete, dice)
        return Draws(seed if self.is_live or self.of(problem).has_stream(seed) else 0, seed, False, dice)

    def is_complete(self, problem: Problem) -> bool:
        """Whether no agent can miss: `record` has filled the shape, or all the samples are imported."""
        if problem.id not in self._complete:
            self._complete[problem.id] = not self.is_prompted or self._is_recorded(problem)
        return self._complete[problem.id]

    def mark_complete(self, problem: Problem, visible_counts: list[int]) -> None:
        mark = {
            "problem": problem.id,
            "shape": self.settings.shape,
            "visible": visible_counts,
            "tests": problem.fingerprint,
            "models": {model.label: model.identity for model in self.models},
        }
        self.tape.replace("complete", f"{self._marks_key(problem)}/{digest(mark)}", mark)
        self._complete[problem.id] = True

    def remember(self) -> None:
        """Makes these settings the tape's, and these prices its models'."""
        for each in self.replies.values():
            each.remember()

    def close(self) -> None:
        self.executions.judge.close()
        self.tape.close()

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_sources": {}}

    def _is_recorded(self, problem: Problem) -> bool:
        with self.tape.reading():
            marks = self.tape.values("complete", prefix=self._marks_key(problem))
            marks = [mark for mark in marks if self._covers(mark, problem)]
        models = {(model.label, model.identity) for model in self.models}
        if any(
            each.get("tests") == problem.fingerprint and models <= each["models"].items() for each in marks
        ):
            return True
        # The mark is for other tests or models, or is of format 1 and does not say. Only a look can tell.
        return bool(marks) and self._walks_without_a_miss(problem)

    def _covers(self, mark: dict[str, Any], problem: Problem) -> bool:
        shape, visible = self.settings.parsed_shape, self.visible_count(problem)
        if shape is None or not Shape.parse(mark["shape"]).contains(shape, self.models):
            return False
        # Fewer visible tests ask for less, but for bloat, which shows them, and where none is left to show.
        if visible and "bloat" not in shape.operators:
            return any(visible <= count for count in mark["visible"])
        return visible in mark["visible"]

    def _walks_without_a_miss(self, problem: Problem) -> bool:
        replays = {model.label: Replies(self.tape, model) for model in self.models}
        visible = self.visible_count(problem)
        try:
            list(walk(TapedSource(problem, visible, self.rules, replays, self.executions)))
        except TapeMissError:
            return False
        with suppress(ReadOnlyError):
            self.mark_complete(problem, [visible])
        return True

    def _marks_key(self, problem: Problem) -> str:
        # Defaults are left out, so that a new setting leaves old tapes complete.
        defaults = Settings.of(FORMAT_1).prompting
        changed = {name: value for name, value in self.settings.prompting.items() if value != defaults[name]}
        return digest(problem.id, problem.description, problem.starter, changed)
