"""What all episodes of an env share: problems, settings, operators, and the recorder behind them."""

import copy
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from codegym.judge import Judge
from codegym.models import Model
from codegym.problems import Problem, ProblemError, load_problems
from codegym.search import OPERATORS, STOP, Operator
from codegym.search.settings import Settings, SettingsError
from codegym.search.shape import Shape
from codegym.search.workbench import Workbench
from codegym.tape import Recorder, Tape, TapeError, digest

PACKAGED_TAPE = Path(__file__).parents[1] / "tape" / "starter.jsonl.gz"
# A tape was recorded within these, so a replay takes them from it. A live model has no such bounds.
REPLAY_SETTINGS = ("shape", "budget", "budget_unit")

ProblemSource = str | os.PathLike[str] | Sequence[Problem]
TapeSource = str | os.PathLike[str] | None


class Setup:
    def __init__(
        self,
        problems: ProblemSource,
        split: str | None,
        model: Model | None,
        tape: TapeSource,
        operators: Sequence[str | Operator],
        sandbox: bool,
        settings: Mapping[str, Any],
    ) -> None:
        self.problems = _problems(problems, split)
        self.operators = _operators(operators)
        opened = _tape(tape, model, self.problems)
        remembered = opened.get("meta", "settings") or {}
        inherited = {
            name: value for name, value in remembered.items() if not (model and name in REPLAY_SETTINGS)
        }
        self.settings = Settings.of(inherited | dict(settings))
        self.shape = self.settings.parsed_shape
        known = {operator.name for operator in (*OPERATORS, *self.operators)}
        if self.shape and "shape" in settings and (unknown := self.shape.operators - known):
            raise SettingsError(
                f"The shape names {min(unknown)!r}. The operators are {', '.join(sorted(known))}."
            )
        to_remember = self.settings.prompting | {
            name: getattr(self.settings, name) for name in REPLAY_SETTINGS
        }
        self.recorder = Recorder(opened, model, Judge(confined=sandbox, version=1), to_remember)
        self._workbenches: dict[str, Workbench] = {}
        self._complete: dict[str, bool] = {}

    def problem(self, problem_id: object) -> Problem:
        if str(problem_id) not in self.problems:
            raise ProblemError(
                f"There is no problem {problem_id!r} in this set. Its ids begin "
                f"{', '.join(list(self.problems)[:3])}; `codegym problems list` shows them all."
            )
        return self.problems[str(problem_id)]

    def workbench(self, problem: Problem) -> Workbench:
        if problem.id not in self._workbenches:
            visible = problem.visible_count(self.settings.visible)
            made = Workbench(problem, visible, self.settings, self.operators, self.recorder)
            self._workbenches.setdefault(problem.id, made)  # another thread may have been quicker
        return self._workbenches[problem.id]

    def narrowed(self, problem: Problem, recorder: Recorder) -> Self:
        """All that another machine needs to play one problem."""
        narrow = copy.copy(self)
        narrow.problems, narrow.recorder = {problem.id: problem}, recorder
        narrow._complete = {problem.id: self.is_complete(problem)}
        return narrow

    def is_complete(self, problem: Problem) -> bool:
        """Whether `record` has filled the tape for this problem and prompts, at this shape or a larger."""
        if problem.id not in self._complete:
            marks = self.recorder.tape.values("complete", prefix=self._complete_key(problem))
            self._complete[problem.id] = any(self._is_covered(problem, mark) for mark in marks)
        return self._complete[problem.id]

    def mark_complete(self, problem: Problem, visible_counts: list[int]) -> None:
        mark = {"problem": problem.id, "shape": self.settings.shape, "visible": visible_counts}
        self.recorder.tape.add("complete", f"{self._complete_key(problem)}/{digest(mark)}", mark)
        self.recorder.tape.replace("meta", "settings", self.recorder.settings)
        self._complete[problem.id] = True

    def _is_covered(self, problem: Problem, mark: dict[str, Any]) -> bool:
        if self.shape is None or not Shape.parse(mark["shape"]).contains(self.shape):
            return False
        # The other operators ask for less with fewer visible tests, and never for anything else.
        return (
            "bloat" not in self.shape.operators
            or problem.visible_count(self.settings.visible) in mark["visible"]
        )

    def _complete_key(self, problem: Problem) -> str:
        # Defaults are left out, so that a new setting leaves old tapes complete.
        defaults = Settings(prompt_version=1, extraction_version=1).prompting
        changed = {name: value for name, value in self.settings.prompting.items() if value != defaults[name]}
        return digest(problem.id, problem.description, problem.starter, changed)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_workbenches": {}}


def _problems(source: ProblemSource, split: str | None) -> dict[str, Problem]:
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


def _operators(given: Sequence[str | Operator]) -> tuple[Operator, ...]:
    built_in = {operator.name: operator for operator in OPERATORS}
    operators = []
    for each in [given] if isinstance(given, str) else given:
        operator = built_in.get(each) if isinstance(each, str) else each
        if not isinstance(operator, Operator):
            raise SettingsError(
                f"Unknown operator {each!r}. Give an Operator instance, or {', '.join(built_in)}."
            )
        operators.append(operator)
    names = [operator.name for operator in operators]
    if not names or len({*names, STOP.operator}) <= len(names):
        raise SettingsError(
            f"The operators are {names}. Give at least one, with distinct names other than 'stop'."
        )
    return tuple(operators)


def _tape(path: TapeSource, model: Model | None, problems: Mapping[str, Problem]) -> Tape:
    if path is not None or model is not None:
        return Tape(path, create=model is not None)
    if not problems.keys() <= {problem.id for problem in load_problems("starter")}:
        raise TapeError(
            "The packaged tape holds the starter set only. For other problems, give a model or a tape."
        )
    return Tape(PACKAGED_TAPE)
