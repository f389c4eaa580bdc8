"""Joins runs into one, if their episodes can be paired."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, takewhile
from operator import attrgetter
from typing import Any

from codegym.errors import CodegymError
from codegym.models.protocol import SMALL_CAP
from codegym.report.families import family_of
from codegym.search import ROOT
from codegym.search.settings import Settings
from codegym.study import Run
from codegym.study.comparison import check_baseline
from codegym.study.details import Details, written
from codegym.study.passes import PassRates, pass_rates_on
from codegym.study.rows import PRICES, Step
from codegym.study.run_folder import RunFolder
from codegym.study.shown_tests import HeldOut, ShownProblem
from codegym.tape.cards import label_for
from codegym.text import shortened

# What decides which episodes there are, and what a score means.
ALWAYS_EQUAL = ("problems", "visible", "repeats", "seed", "stamps")
# What decides a return. Where runs differ in these, their returns are not compared.
REWARD = (*PRICES, "all_or_nothing")

# On the same draws these decide a node, whose id differs between formats.
_played = attrgetter("parent", "counted_as", "model", "tokens", "score", "choice")


class MergeError(CodegymError):
    """The episodes of two runs cannot be paired."""


@dataclass(frozen=True)
class Part:
    """One of the runs."""

    name: str
    run: Run

    @property
    def settings(self) -> Mapping[str, Any]:
        return self.run.settings

    @cached_property
    def models(self) -> dict[str, dict[str, Any]]:
        """By label, what is known of each. Format 1 has one model, with no fields and no price."""
        return dict(self.settings.get("models") or {label_for(str(self.settings.get("model"))): {}})

    @cached_property
    def details(self) -> dict[str, Details]:
        return RunFolder(self.run.folder).details() if self.run.folder else {}

    @cached_property
    def first_steps(self) -> dict[tuple[str, str, int, str, int], Step]:
        """By model, problem, repeat, operator and try, which on the same draws decide a child of the root."""
        steps = {}
        for row in self.run.rows:
            tries = Counter[tuple[str, str]]()
            for step in takewhile(lambda step: step.parent == ROOT, row.steps):
                tries[move := (step.model, step.counted_as)] += 1
                steps[step.model, row.problem, row.repeat, step.counted_as, tries[move]] = step
        return steps

    @cached_property
    def used(self) -> set[str]:
        return {step.model for row in self.run.rows for step in row.steps}

    def origin(self, model: str, kind: str) -> str | None:
        """Its "tape" or its "server". Formats 1 and 2 name neither."""
        origin: str | None = self.settings.get("origins", {}).get(model, {}).get(kind)
        return origin


@dataclass(frozen=True)
class Merged:
    run: Run
    """All the episodes, under distinct labels. Its settings are only those that order and rank them."""
    parts: Sequence[Part]
    renamed: Sequence[str]
    """The labels that stood for different agents in different runs."""

    @property
    def details(self) -> dict[str, Details]:
        return {key: node for part in self.parts for key, node in part.details.items()}

    @property
    def problems(self) -> dict[str, ShownProblem]:
        every = [each for folder in self._folders for each in folder.problems().items()]
        return dict(sorted(every, key=lambda each: "statement" in each[1]))

    @property
    def held_out(self) -> dict[tuple[str, str], HeldOut]:
        return {key: each for folder in self._folders for key, each in folder.held_out().items()}

    @property
    def pass_rates(self) -> list[PassRates]:
        """For each model, from the run that had the most of its samples."""
        every = [each for folder in self._folders for each in folder.pass_rates()]
        runs = (part.run for part in self.parts)
        every += [each for run in runs if run.env and not run.folder for each in pass_rates_on(run.env)]
        return list({each.model: each for each in sorted(every, key=lambda each: each.samples)}.values())

    @property
    def _folders(self) -> list[RunFolder]:
        return [RunFolder(part.run.folder) for part in self.parts if part.run.folder]


def merge(runs: Sequence[Run], baseline: str | None = None) -> Merged:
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
        "problems_seen": {
            label(part, agent): count
            for part in parts
            for agent, count in part.settings.get("problems_seen", {}).items()
        },
        "problems": parts[0].settings.get("problems"),
        "problem_ids": max((part.settings.get("problem_ids", []) for part in parts), key=len),
    }
    if len({tuple(part.settings.get(name) or 0 for name in REWARD) for part in parts}) == 1:
        settings |= {name: parts[0].settings.get(name) for name in REWARD}
    stored = (label(part, own) for part in parts if (own := part.settings.get("baseline")))
    run = Run(list(rows.values()), settings | {"baseline": baseline or next(stored, None)})
    if baseline is not None:
        check_baseline(baseline, run.comparison.agents)
    return Merged(run, parts, sorted(clashing))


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
        course = row.score, row.submitted, list(map(_played, row.steps))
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
    """Copies of a tape share its id and may have grown apart, so the replies themselves are compared too."""
    shared = first.first_steps.keys() & second.first_steps.keys()
    for key in sorted(shared):
        ours, theirs = first.first_steps[key], second.first_steps[key]
        # The same reply may have its verdicts with and without the program's output.
        one, other = first.details.get(ours.details), second.details.get(theirs.details)
        are_texts_equal = not (one and other) or written(one) == written(other)
        is_outcome = one and not any(written(one))
        if not are_texts_equal or ours.tokens != theirs.tokens or (is_outcome and ours.score != theirs.score):
            yield f"they met other draws of {key[0]}, as on {key[1]}, so their tapes or shapes differ"
    for model in sorted(first.used & second.used):
        tapes, servers = (
            {first.origin(model, kind), second.origin(model, kind)} for kind in ("tape", "server")
        )
        # Imported samples are the same on any tape, where those that a model was asked for are not.
        is_prompted = any(part.models.get(model, {}).get("prompted", True) for part in (first, second))
        if len(servers - {None}) > 1:
            yield f"they asked {model} at different servers"
        elif len(tapes - {None}) > 1 and is_prompted:
            yield f"they met other draws of {model}, on different tapes"
        elif (len(tapes) > 1 or None in tapes) and not any(key[0] == model for key in shared):
            yield f"nothing shows that they met the same draws of {model}"
