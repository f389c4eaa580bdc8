"""What all episodes of an env share, worked out from its arguments."""

import logging
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from codegym.env.features import Features
from codegym.env.problem_features import FeatureChoice, ProblemFeatures
from codegym.env.roster import Member, Wanted, check_prices, roster
from codegym.judge import Judge
from codegym.models.prices import PriceSource, dearness, read_prices
from codegym.problems import Problem, ProblemError, load_problems
from codegym.problems.catalog import is_subset
from codegym.problems.loading import of_split
from codegym.problems.probes.files import with_probes
from codegym.search import OPERATORS, Operator
from codegym.search.builtin import operators_from
from codegym.search.moves import Moves
from codegym.search.rules import Rules
from codegym.search.settings import Settings, SettingsError
from codegym.search.shape import Shape
from codegym.search.sources import Sources
from codegym.tape import Executions, ModelCard, Replies, Tape, TapeError, TapeMissError
from codegym.tape.cards import card_named, cards_on
from codegym.tape.named import named_tape, open_tape, problems_on
from codegym.terminal import progress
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
    probes: str | os.PathLike[str] | None,
    features: FeatureChoice,
    sandbox: bool,
    given: Mapping[str, Any],
) -> Setup:
    is_live = any(each.is_live for each in wanted)
    if is_packaged := tape is None and not is_live:
        tape = "starter"
    named, opened = named_tape(tape), open_tape(tape, to_grow=is_live)
    source = problems if problems is not None else problems_on(opened)
    whole = problems_by_id(source, split if is_subset(source, split) else None, sandbox)
    # The columns are those of the whole set, so that a policy of one split fits another.
    columns = ProblemFeatures(whole.values(), features)
    by_id = (
        whole
        if split is None or is_subset(source, split)
        else problems_by_id(
            of_split(
                tuple(whole.values()), split, source if isinstance(source, str | os.PathLike) else "The list"
            ),
            None,
        )
    )
    by_id = by_id if probes is None else with_probes(by_id, probes)
    members = roster(wanted, opened, read_prices(prices))
    cards = [card for card, _ in members]
    if is_packaged and not by_id.keys() <= {problem.id for problem in load_problems("starter")}:
        raise TapeError(
            "The packaged tape holds the starter set only. For other problems, give a model or a tape."
        )

    remembered = opened.get("meta", "settings") or {}
    inherited = {
        name: value for name, value in remembered.items() if not (is_live and name in REPLAY_SETTINGS)
    }
    settings = Settings.of({**(named.settings if named else {}), **inherited, **given})
    imported = sorted(
        {name for card in cards if card.largest for name in Shape.parse(card.largest).operators}
    )
    # Unless the user has ordered them, the weakest model must not be the one that a baseline gets.
    preferred = cards if wanted else sorted(cards, key=lambda card: -dearness(card.price))
    chosen = operators_from(
        _on_offer(settings, cards, imported) if operators is None else operators, imported
    )
    if "shape" in given:
        _check_shape(settings, [*imported, *(each.name for each in chosen)], [*cards, *cards_on(opened)])
    check_prices(cards, are_needed=settings.dollar_price > 0)

    rules = Rules(settings, Moves(chosen, cards, settings, preferred))
    # A live model's prompts quote outputs, which the shipped verdicts lack.
    shipped = Tape(named.verdicts) if named and named.verdicts and not is_live else None
    sources = Sources(rules, _replies(opened, members, settings), Executions(opened, Judge(sandbox), shipped))
    return Setup(_playable(by_id, sources), rules, Features(rules, columns), sources)


def problems_by_id(source: ProblemSource, split: str | None, sandbox: bool = True) -> dict[str, Problem]:
    if isinstance(source, str | os.PathLike):
        problems: Sequence[Problem] = load_problems(source, split, sandbox=sandbox)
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


def _playable(problems: dict[str, Problem], sources: Sources) -> dict[str, Problem]:
    """Masks must not differ between problems, so one whose tree is short of the shape is left out."""

    def is_short(problem: Problem) -> bool:
        if not sources.is_live and sources.is_meant_to_be_complete(problem):
            return not sources.is_complete(problem)
        if all(card.prompted for card in sources.models):
            return False
        return any(
            not each.asking and each.imported < each.tries
            for each in sources.of(problem).root.openings.values()
        )

    left_out: dict[str, Problem] = {}
    with progress("Checking the tape", len(problems)) as advance:
        for id, problem in problems.items():
            if is_short(problem):
                left_out[id] = problem
            advance()
    sources.tape.flush()
    if len(left_out) == len(problems):
        raise TapeMissError(
            f"None of these problems can be played on {sources.tape}. Give the problems and settings that it "
            f"was made for, fewer models, or a smaller shape. {sources.gap_in(next(iter(problems.values())))}"
        )
    if left_out:
        log.warning(
            "Leaving out %d of %d problems, which the tape has too few samples for: %s",
            *(len(left_out), len(problems), shortened(", ".join(left_out), 100)),
        )
    sources.left_out = list(left_out.values())
    return {id: problem for id, problem in problems.items() if id not in left_out}


def _on_offer(settings: Settings, cards: list[ModelCard], imported: list[str]) -> list[str]:
    """No action number is spent on an operator that could never be legal."""
    built_in = [each.name for each in OPERATORS]
    prompted = built_in * any(card.prompted for card in cards)
    known = [name for name in dict.fromkeys(built_in + imported) if name in prompted + imported]
    shape = settings.parsed_shape
    return [name for name in known if not shape or name in shape.operators] or known


def _check_shape(settings: Settings, operators: Sequence[str], cards: list[ModelCard]) -> None:
    if not (shape := settings.parsed_shape):
        return
    known = {*operators, *(each.name for each in OPERATORS)}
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
