"""Marks that a tape is complete for a problem, which save walking its tree each time."""

from typing import Any

from codegym.judge import JUDGE_STAMP
from codegym.problems import Problem
from codegym.search.extraction import EXTRACTION_STAMP
from codegym.search.rules import Rules
from codegym.search.shape import Shape
from codegym.tape import Tape, digest
from codegym.tape.keys import marks_key

Mark = dict[str, Any]


class Marks:
    def __init__(self, tape: Tape, rules: Rules) -> None:
        self._tape, self._moves, self._settings = tape, rules.moves, rules.settings
        self._models = {card.label: digest(card.identity, card.imported)[:16] for card in rules.moves.models}
        read = (name for move in rules.moves.table for name in move.operator.settings)
        self._prompting = rules.settings.shaping(read)

    def add(self, problem: Problem, visible_counts: list[int]) -> None:
        mark = {
            "problem": problem.id,
            "shape": self._settings.shape,
            "visible": visible_counts,
            "operators": self._moves.operators,
            "models": self._models,
            "settings": self._prompting,
            "stamps": _stamps(problem),
        }
        self._tape.add_later("complete", f"{marks_key(problem.id)}/{digest(mark)}", mark)

    def covering(self, problem: Problem, visible: int) -> list[Mark]:
        """Those for this shape and so many visible tests. Much else may have changed since."""
        if not self._tape.exists:
            return []
        with self._tape.reading():
            marks = self._tape.items("complete", f"{marks_key(problem.id)}/").values()
            return [mark for mark in marks if self._covers(mark, visible)]

    def vouch_for(self, problem: Problem, visible: int) -> bool:
        return any(
            mark.get("stamps") == _stamps(problem)
            and self._models.items() <= mark["models"].items()
            and self._prompting.items() <= mark["settings"].items()
            and set(self._moves.operators) <= set(mark["operators"])
            for mark in self.covering(problem, visible)
        )

    def _covers(self, mark: Mark, visible: int) -> bool:
        shape, models = self._settings.parsed_shape, self._moves.models
        if not shape or not mark["shape"]:
            is_imported = not any(card.prompted for card in models) and not shape and not mark["shape"]
            return is_imported and visible in mark["visible"]
        if mark["shape"] != self._settings.shape and not Shape.parse(mark["shape"]).contains(shape, models):
            return False
        # Fewer visible tests ask for less, but for bloat, which shows them, and where none is left to show.
        if visible and "bloat" not in shape.operators:
            return any(visible <= count for count in mark["visible"])
        return visible in mark["visible"]


def _stamps(problem: Problem) -> str:
    """Of all that decides which nodes fail, and so need children."""
    return digest(JUDGE_STAMP, EXTRACTION_STAMP, problem.fingerprint, problem.description, problem.starter)[
        :16
    ]
