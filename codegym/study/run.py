"""A benchmark's results."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from codegym.env.env import CodeGymV1Env
from codegym.study.comparison import Comparison
from codegym.study.conditions import conditions, provenance
from codegym.study.rows import EpisodeRow
from codegym.study.run_folder import RunFolder


@dataclass(frozen=True, repr=False)
class Run:
    """It prints as its table, and a notebook shows it as one."""

    rows: Sequence[EpisodeRow]
    settings: Mapping[str, Any]
    """All that the results depend on, besides the tape."""
    folder: Path | None = None
    env: CodeGymV1Env | None = None
    """The one that played it, unless it was loaded."""

    @property
    def episodes(self) -> list[dict[str, Any]]:
        """Plain rows, as in episodes.jsonl, and ready for pandas."""
        return [row.to_json() for row in self.rows]

    @cached_property
    def comparison(self) -> Comparison:
        """Of the agents that have played: one that was only added must not hide the others' results."""
        places = {problem: place for place, problem in enumerate(self.settings.get("problem_ids", ()))}
        # A run that was cut short holds its episodes in the order in which they ended.
        rows = sorted(self.rows, key=lambda row: places.get(row.problem, 0))
        count = str(self.settings.get("problems")).partition(" ")[0]  # format 1 lists no ids
        planned = int(count) if count.isdecimal() else len(places)
        return Comparison(rows, planned, self.settings.get("agents", ()))

    @property
    def provenance(self) -> str:
        """Which models it replayed, or what it paid them. Empty for a run that was loaded."""
        return provenance(self.env) if self.env else ""

    def notes(self) -> list[str]:
        """What a reader of its tables should know. A run that was loaded tells only how it was scored."""
        how = [self.provenance, *conditions(self.env, self.comparison)] if self.env else []
        return [*how, self.comparison.scored_on(), *self.comparison.caveats()]

    def __repr__(self) -> str:
        return self.comparison.scores_table().markdown()

    def _repr_html_(self) -> str:
        return self.comparison.scores_table().html()


def load_run(folder: str | os.PathLike[str]) -> Run:
    """Reads what `bench` wrote. The run need not be finished."""
    stored = RunFolder(folder)
    return Run(stored.rows(), stored.settings(), stored.path)
