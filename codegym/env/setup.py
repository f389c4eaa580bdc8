"""What all episodes of an env share, worked out from its arguments."""

import logging
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from codegym.env.features import Features
from codegym.env.roster import Member, Wanted, check_prices, roster
from codegym.judge import Judge
from codegym.models.prices import PriceSource, read_prices
from codegym.problems import Problem, ProblemError, load_problems
from codegym.problems.probes.files import with_probes
from codegym.search import OPERATORS, Operator
from codegym.search.builtin import check_names_moves, operators_from
from codegym.search.moves import Moves
from codegym.search.rules import Rules
from codegym.search.settings import Settings, SettingsError
from codegym.search.sources import Sources
from codegym.tape import Executions, ModelCard, Replies, Tape, TapeError
from codegym.tape.cards import card_named, cards_on
from codegym.tape.imports import imported_sample
from codegym.tape.named import named_tape, open_tape, problems_on
from codegym.text import shortened

log = logging.getLogger(__name__)

# A tape was recorded within these, so a replay takes them from it. A live model has no such bounds.
REPLAY_SETTINGS = ("shape", "budget", "budget_unit")

ProblemSource = str | os.PathLike[str] | Sequence[Problem]
TapeSource = str | os.PathLike[str] | None


@dataclass(frozen=True)
class Setup:
    problems: Mapping[str, Problem]
    rules: Rules
    features: Features
    sources: Sources

    @property
    def settings(self) -> Settings:
        return self.rules.settings

    @property
    def models(self) -> tuple[ModelCard, ...]:
        return self.rules.moves.models

    @cached_property
    def places(self) -> dict[str, int]:
        return {problem_id: place for place, problem_id in enumerate(self.problems)}

    def problem(self, problem_id: object) -> Problem:
        if str(problem_id) not in self.problems:
            raise ProblemError(
                f"There is no problem {problem_id!r} in this set. Its ids begin "
                f"{', '.join(list(self.problems)[:3])}; `codegym problems list` shows them all."
            )
        return self.problems[str(problem_id)]

    def __deepcopy__(self, memo: object) -> Self:
        return self


def set_up(
    problems: ProblemSource | None,
    split: str | None,
    wanted: Sequence[Wanted],
    tape: TapeSource,
    prices: PriceSource,
    operators: Sequence[str | Operator] | None,
    sandbox: bool,
    given: Mapping[str, Any],
    *,
    agent_submits: bool,
    probes: str | os.PathLike[str] | None = None,
) -> Setup:
    """With `agent_submits` it is v1's: any number of models, and moves that name theirs."""
    is_live = any(not isinstance(each.model, str) for each in wanted)
    if is_packaged := tape is None and not is_live:
        tape = "starter-sizes" if agent_submits else "starter"
    named, opened = named_tape(tape), open_tape(tape, to_grow=is_live)
    by_id = problems_by_id(problems if problems is not None else problems_on(opened), split)
    by_id = by_id if probes is None else with_probes(by_id, probes)
    members = roster(wanted, opened, read_prices(prices))[: None if agent_submits else 1]
    cards = [card for card, _ in members]
    if is_packaged and not by_id.keys() <= {problem.id for problem in load_problems("starter")}:
        raise TapeError(
            "The packaged tape holds the starter set only. For other problems, give a model or a tape."
        )

    remembered = Settings.completed(opened.get("meta", "settings") or {})
    inherited = {
        name: value for name, value in remembered.items() if not (is_live and name in REPLAY_SETTINGS)
    }
    settings = Settings.of({**(named.settings if named else {}), **inherited, **given})
    chosen = operators_from(_usable_operators(settings, cards) if operators is None else operators)
    if "shape" in given:
        _check_shape(settings, chosen, [*cards, *cards_on(opened)])
    if agent_submits:
        check_names_moves(chosen)
        check_prices(cards, are_needed=settings.dollar_price > 0)
    elif settings.dollar_price or settings.visible == "public":
        raise SettingsError("dollar_price and visible='public' are settings of CodeGym-v1. Use that env.")

    rules = Rules(settings, Moves(chosen, cards, settings.budget, agent_submits))
    # A live model's prompts quote outputs, which the shipped verdicts lack.
    shipped = Tape(named.verdicts) if named and named.verdicts and not is_live else None
    executions = Executions(opened, Judge(sandbox, version=settings.judge_version), shipped)
    sources = Sources(rules, _replies(opened, members, settings), executions)
    return Setup(_with_samples(by_id, opened, cards), rules, Features(rules), sources)


def problems_by_id(source: ProblemSource, split: str | None) -> dict[str, Problem]:
    if isinstance(source, str | os.PathLike):
        problems: Sequence[Problem] = load_problems(source, split)
    elif not all(isinstance(problem, Problem) for problem in source):
        raise ProblemError(
            "`problems` must be a name, a path or a list of Problem. `parse_problem` reads a dict."
        )
    else:
        problems = [problem for problem in source if split in (None, problem.split)]
    if not problems:
        raise ProblemError("There are no problems to run. Check the set and its split.")
    [(commonest, count)] = Counter(problem.id for problem in problems).most_common(1)
    if count > 1:
        raise ProblemError(f"{count} problems have the id {commonest!r}. Give each its own.")
    return {problem.id: problem for problem in problems}


def _with_samples(problems: dict[str, Problem], tape: Tape, cards: list[ModelCard]) -> dict[str, Problem]:
    """Masks must not differ between problems, so one that some model has no samples for is left out."""
    imported = [card for card in cards if card.imported]
    kept = {
        id: problem
        for id, problem in problems.items()
        if all(imported_sample(tape, card, problem, 0) for card in imported)
    }
    if not kept:
        raise TapeError(
            f"None of these problems has samples of all of {', '.join(card.label for card in imported)} on "
            f"{tape}. Give the problems that they were imported for, or fewer models."
        )
    if left_out := [id for id in problems if id not in kept]:
        log.warning(
            "Leaving out %d of %d problems, which the tape has too few samples for: %s",
            *(len(left_out), len(problems), shortened(", ".join(left_out), 100)),
        )
    return kept


def _usable_operators(settings: Settings, cards: list[ModelCard]) -> Sequence[str | Operator]:
    """No action number is spent on an operator that could never be legal."""
    if not any(card.prompted for card in cards):
        return ["expand"]
    shape = settings.parsed_shape
    return [each for each in OPERATORS if shape and each.name in shape.operators] or OPERATORS


def _check_shape(settings: Settings, operators: Sequence[Operator], cards: list[ModelCard]) -> None:
    if not (shape := settings.parsed_shape):
        return
    known = {operator.name for operator in (*OPERATORS, *operators)}
    if unknown := shape.operators - known:
        raise SettingsError(
            f"The shape names {min(unknown)!r}. The operators are {', '.join(sorted(known))}."
        )
    if unknown := {name for name in shape.models if not card_named(name, cards)}:
        labels = ", ".join(dict.fromkeys(card.label for card in cards))
        raise SettingsError(f"The shape names the model {min(unknown)!r}. The models are {labels}.")


def _replies(tape: Tape, members: list[Member], settings: Settings) -> dict[str, Replies]:
    to_remember = settings.prompting | {name: getattr(settings, name) for name in REPLAY_SETTINGS}
    return {card.label: Replies(tape, card, model, to_remember) for card, model in members}
