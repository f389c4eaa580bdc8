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
from codegym.study.overview import overview_table, overview_text
from codegym.study.rows import PRICES, EpisodeRow
from codegym.study.run_folder import RunFolder


@dataclass(frozen=True, repr=False)
class Run:
    """It prints as its table, and a notebook shows it as one."""

    rows: Sequence[EpisodeRow]
    settings: Mapping[str, Any]
    """All that the results depend on."""
    folder: Path | None = None
    env: CodeGymV1Env | None = None
    """The one that played it, unless it was loaded."""
    kept: int = 0
    """How many of its episodes were in the folder already."""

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
        objective = "solved" if self.settings.get("all_or_nothing") else "pass fraction"
        return Comparison(
            rows,
            planned,
            self.settings.get("agents", ()),
            baseline=self.settings.get("baseline"),
            objective="return" if any(map(self.settings.get, PRICES)) else objective,
            seen=self.settings.get("problems_seen", {}),
        )

    @property
    def provenance(self) -> str:
        """Which models it replayed, or what it paid them. Empty for a run that was loaded."""
        return provenance(self.env) if self.env else ""

    def notes(self) -> list[str]:
        """What a reader of its tables should know. A run that was loaded tells only how it was scored."""
        how = [self.provenance, *conditions(self.env, self.comparison)] if self.env else []
        if self.kept:
            how.append(f"{self.kept} of the {len(self.rows)} episodes are from before, in {self.folder}.")
        return [*how, self.comparison.scored_on(), *self.comparison.caveats()]

    def __repr__(self) -> str:
        return overview_text(self.comparison)

    def _repr_html_(self) -> str:
        return overview_table(self.comparison).html()


def load_run(folder: str | os.PathLike[str]) -> Run:
    """Reads what `bench` wrote. The run need not be finished."""
    stored = RunFolder(folder)
    return Run(stored.rows(), stored.settings(), stored.path)
