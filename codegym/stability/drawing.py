"""Draws each problem's answers from a model, under every condition, through the tape."""

import itertools
import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from codegym.judge import Outcome
from codegym.models import Model, PromptTooLongError, Reply, Request
from codegym.models.meter import Meter
from codegym.problems import Problem
from codegym.search import Attempt, Operator, Prompt, Prompter, program_in
from codegym.search.attempt import Exchange
from codegym.search.migration import Migration
from codegym.search.settings import Settings, SettingsError
from codegym.search.sources import answers
from codegym.stability.measures import Measures, measure
from codegym.study.concurrency import concurrency_for
from codegym.tape import Executions, Replies, TapeMissError
from codegym.threads import threads

log = logging.getLogger(__name__)

# Enough for a local model to fill its batches, and few enough that problems finish about in order.
ANSWERS_AT_ONCE = 240
MAX_ANSWERS = 128

Style = Literal["direct", "plan"]
Requests = Literal["separate", "one"]


class Condition(NamedTuple):
    """One way of asking for a problem's answers."""

    style: Style
    temperature: float
    requests: Requests
    """Each answer has a request of its own, or one request asks for them all."""


class Drawn(NamedTuple):
    """One problem's result under one condition."""

    measures: Measures
    cut_off: int
    completion_tokens: int


@dataclass(frozen=True)
class Design:
    """Crosses styles, temperatures and ways of requesting. The first of each is its baseline."""

    styles: Sequence[Style]
    temperatures: Sequence[float]
    requests: Sequence[Requests]
    answers: int = 5
    max_tokens: int | None = None
    contiguous_lcs: bool = False

    def __post_init__(self) -> None:
        if not 2 <= self.answers <= MAX_ANSWERS:
            raise SettingsError(f"answers is {self.answers}; it must be from 2 to {MAX_ANSWERS}.")
        for name in ("styles", "temperatures", "requests"):
            if not getattr(self, name):
                raise SettingsError(f"{name} is empty; give at least one value.")
        for condition in self.conditions:
            self.settings(condition)  # checks the ranges

    @cached_property
    def conditions(self) -> list[Condition]:
        crossed = itertools.product(self.styles, self.temperatures, self.requests)
        return list(dict.fromkeys(itertools.starmap(Condition, crossed)))

    def settings(self, condition: Condition) -> Settings:
        return Settings(
            style=condition.style,
            temperature=condition.temperature,
            max_tokens=self.max_tokens,
        )


class WatchedModel:
    """Warns once if a request for several answers takes more than one call, as where a server ignores `n`."""

    def __init__(self, model: Model) -> None:
        self.name, self.prefills, self.concurrency = model.name, model.prefills, concurrency_for([model])
        self.tariff, self._model = getattr(model, "tariff", None), model
        self._short_calls = itertools.count()

    def sample(self, request: Request, n: int) -> Sequence[Reply]:
        return self.sample_on(Meter(), request, n)

    def sample_on(self, meter: Meter, request: Request, n: int) -> Sequence[Reply]:
        replies = meter.sample(self._model, request, n)
        if len(replies) < n and next(self._short_calls) == 0:
            log.warning(
                "%s gave %d of %d answers to one request. The rest are asked for again, "
                "so this run cannot tell one request from separate ones.",
                self.name,
                len(replies),
                n,
            )
        return replies


def draw(
    problems: Sequence[Problem],
    design: Design,
    replies: Replies,
    executions: Executions,
    concurrency: int | None = None,
    may_begin: Callable[[], bool] = lambda: True,
) -> Iterator[dict[Condition, Drawn]]:
    """Yields the results of the problems in order, up to the first that it may not begin."""
    window = max(ANSWERS_AT_ONCE // (design.answers * len(design.conditions)), 2)
    in_flight = concurrency_for([replies.model] if replies.model else [], concurrency)
    migration = Migration(executions, [replies.card])
    with threads(window) as under_way, threads(in_flight) as requests:

        def study(problem: Problem) -> dict[Condition, Drawn]:
            if problem is not problems[0] and not may_begin():
                return {}
            try:
                return _study(problem, design, replies, migration, requests)
            except (TapeMissError, PromptTooLongError) as error:
                raise type(error)(f"Problem {problem.id}: {error}") from error

        yield from itertools.takewhile(bool, under_way.map(study, problems))


def _study(
    problem: Problem, design: Design, source: Replies, migration: Migration, requests: Executor
) -> dict[Condition, Drawn]:
    def ask(condition: Condition) -> list[Future[tuple[Exchange, ...]]]:
        """Pools of their own, so that no reply was drawn in another way, or by a search."""
        count, settings = design.answers, design.settings(condition)
        ways = [_Answers(f"answer {n} alone", 1) for n in range(count)]
        if condition.requests == "one":
            ways = [_Answers(f"{count} answers at once", count)]
        return [requests.submit(answers, problem, settings, way, source, migration) for way in ways]

    def outcomes(problem: Problem, program: str) -> tuple[Outcome, ...]:
        return migration.executions.tests(problem, program, all_outputs=True).outcomes(len(problem.tests))

    def result(asked: list[Future[tuple[Exchange, ...]]]) -> Drawn:
        exchanges = [each for future in asked for each in future.result()]
        replies = [reply for _, reply in exchanges]
        programs = [program_in(problem, request.prefill + reply.text) for request, reply in exchanges]
        return Drawn(
            measure(problem, programs, outcomes, contiguous_lcs=design.contiguous_lcs),
            cut_off=sum(reply.cut_off for reply in replies),
            completion_tokens=sum(reply.completion_tokens for reply in replies),
        )

    asked = {condition: ask(condition) for condition in design.conditions}
    return {condition: result(asked[condition]) for condition in design.conditions}


@dataclass
class _Answers(Operator):
    name: str
    count: int
    settings = ("style",)

    def prompt(self, prompter: Prompter, parent: Attempt) -> Prompt | None:
        return (
            Prompt(prompter.fresh(), self.count, self.name, prompter.example_count)
            if parent.is_root
            else None
        )
