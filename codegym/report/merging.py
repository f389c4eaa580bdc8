"""Joins runs into one, if their episodes can be paired."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

from codegym.errors import CodegymError
from codegym.models.protocol import SMALL_CAP
from codegym.report.families import family_of
from codegym.search.settings import Settings
from codegym.study import Run
from codegym.study.rows import Step
from codegym.study.run_folder import Details, RunFolder, ShownTests
from codegym.tape.cards import label_for
from codegym.text import shortened

# What decides which episodes there are, and what a score means.
ALWAYS_EQUAL = ("problems", "visible", "repeats", "seed", "stamps")


class MergeError(CodegymError):
    """The episodes of two runs cannot be paired."""


@dataclass(frozen=True)
class Part:
    """One of the runs."""

    name: str
    run: Run

    @cached_property
    def settings(self) -> dict[str, Any]:
        return dict(self.run.settings)

    @cached_property
    def models(self) -> dict[str, dict[str, Any]]:
        """By label, what is known of each. Format 1 has one model, with no fields and no price."""
        return dict(self.settings.get("models") or {label_for(str(self.settings.get("model"))): {}})

    @cached_property
    def details(self) -> dict[str, Details]:
        return RunFolder(self.run.folder).details() if self.run.folder else {}

    @cached_property
    def first_steps(self) -> dict[tuple[str, int, str, str], Step]:
        """By problem, repeat, operator and model, which on the same draws decide the reply."""
        firsts = ((row, row.steps[0]) for row in self.run.rows if row.steps)
        return {(row.problem, row.repeat, step.operator, step.model): step for row, step in firsts}


@dataclass(frozen=True)
class Merged:
    run: Run
    """All the episodes, under labels that are distinct. Its settings are only those that order them."""
    parts: Sequence[Part]
    renamed: Sequence[str]
    """The labels that stood for different agents in different runs."""

    @property
    def details(self) -> dict[str, Details]:
        return {key: node for part in self.parts for key, node in part.details.items()}

    @property
    def tests(self) -> dict[str, ShownTests]:
        folders = (RunFolder(part.run.folder) for part in self.parts if part.run.folder)
        return next(filter(None, (folder.tests() for folder in folders)), {})


def merge(runs: Sequence[Run]) -> Merged:
    """Of one label in several runs, equal episodes count once, and unequal ones get their run's name."""
    parts = list(map(Part, _names(runs), runs))
    for part in parts:
        if not part.run.rows:
            raise MergeError(f"{part.name} holds no episode yet, so there is nothing to compare.")
    for first, second in combinations(parts, 2):
        if difference := next(_differences(first, second), None):
            raise MergeError(
                f"{first.name} and {second.name} cannot be paired: {difference}. Report them apart, or run "
                "one again like the other."
            )
    clashing = _clashing_families(parts)

    def label(part: Part, agent: str) -> str:
        return f"{part.name}: {agent}" if clashing and family_of(agent) in clashing else agent

    rows = {}
    for part in parts:
        for row in part.run.rows:
            named = row if (agent := label(part, row.agent)) == row.agent else replace(row, agent=agent)
            if named.key not in rows or named.dollars is not None:  # format 1 knows no prices
                rows[named.key] = named
    settings = {
        "agents": [label(part, agent) for part in parts for agent in part.settings.get("agents", ())],
        "problems": parts[0].settings.get("problems"),
        "problem_ids": max((part.settings.get("problem_ids", []) for part in parts), key=len),
    }
    return Merged(Run(list(rows.values()), settings), parts, sorted(clashing))


def _names(runs: Sequence[Run]) -> list[str]:
    """The shortest that tell them apart."""
    numbered = [f"run {place}" for place, _ in enumerate(runs, start=1)]
    for spell in (lambda path: path.resolve().name), str:
        names = [spell(run.folder) if run.folder else each for run, each in zip(runs, numbered, strict=True)]
        if len(set(names)) == len(names):
            return names
    return numbered


def _clashing_families(parts: Sequence[Part]) -> set[str]:
    if len(parts) < 2:
        return set()
    counts = Counter(agent for part in parts for agent in {row.agent for row in part.run.rows})
    seen: dict[tuple[str, str, int], object] = {}
    clashing = set()
    for row in (row for part in parts for row in part.run.rows if counts[row.agent] > 1):
        course = row.score, row.submitted, [(s.parent, s.model, s.details, s.choice) for s in row.steps]
        if seen.setdefault(row.key, course) != course:
            clashing.add(family_of(row.agent))
    return clashing


def _differences(first: Part, second: Part) -> Iterator[str]:
    def of(subject: str, ours: Mapping[str, Any], theirs: Mapping[str, Any], *names: str) -> Iterator[str]:
        for name in names:
            if ours.get(name) != theirs.get(name):
                one, other = (shortened(json.dumps(each.get(name)), 200) for each in (ours, theirs))
                yield f"{subject}{name} is {one} in the first and {other} in the second"

    if first.settings.get("problems") != second.settings.get("problems"):
        yield from _other_problems(first.settings.get("problem_ids"), second.settings.get("problem_ids"))
    yield from of("", first.settings, second.settings, *ALWAYS_EQUAL)
    if not first.settings.get("visible") and first.settings.get("env") != second.settings.get("env"):
        yield "visible is 0, at which CodeGym-v0 still showed a test, and only one of them used that env"
    for model in sorted(first.models.keys() & second.models.keys()):
        ours, theirs = first.models[model], second.models[model]
        known = [name for name in ("fields", "price") if None not in (ours.get(name), theirs.get(name))]
        yield from of(f"for {model}, ", ours, theirs, *known)
        if ours.get("prompted", True) and theirs.get("prompted", True):
            prompting = (
                name for name in Settings().prompting if name in first.settings.keys() & second.settings
            )
            sent = _as_sent(first.settings, ours), _as_sent(second.settings, theirs)
            yield from of(f"both use {model}, but ", *sent, *prompting)
    yield from _other_draws(first, second)


def _as_sent(settings: Mapping[str, Any], model: Mapping[str, Any]) -> dict[str, Any]:
    """A token cap that is not set is the model's own."""
    caps = {name: settings.get(name) for name in ("max_tokens", "max_thought_tokens")}
    capped = Settings.of(caps).capped(model.get("max_tokens", SMALL_CAP))
    return {**settings} | {name: getattr(capped, name) for name in caps}


def _other_problems(ours: list[str] | None, theirs: list[str] | None) -> Iterator[str]:
    if ours and theirs and (apart := sorted(set(ours) ^ set(theirs))):
        yield f"their problems differ, and only one has {shortened(', '.join(apart), 100)}"
    elif ours and theirs:
        yield "their problems have the same ids, but other tests, statements or order"


def _other_draws(first: Part, second: Part) -> Iterator[str]:
    """No setting names the tape, so the replies themselves are compared."""
    for key, ours in first.first_steps.items():
        theirs = second.first_steps.get(key, ours)
        if ours.details == theirs.details:
            continue
        # The same reply may have its verdicts with and without the program's output.
        one, other = first.details.get(ours.details), second.details.get(theirs.details)
        if one["exchanges"] != other["exchanges"] if one and other else ours.tokens != theirs.tokens:
            yield (
                f"they met other draws of {ours.model}, as on {key[0]}, so they differ in their "
                "tape, shape or env"
            )
