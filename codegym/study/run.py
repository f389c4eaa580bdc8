"""A benchmark's results."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

from codegym.env.env import TreeEnv
from codegym.study.comparison import Comparison
from codegym.study.rows import EpisodeRow
from codegym.study.run_folder import RunFolder
from codegym.study.tables import markdown_table


@dataclass(frozen=True, repr=False)
class Run:
    """It prints as its table, and a notebook shows it as one."""

    rows: Sequence[EpisodeRow]
    settings: Mapping[str, Any]
    """All that the results depend on, besides the tape."""
    folder: Path | None = None
    env: TreeEnv | None = None
    """The one that played it, unless it was loaded."""

    @property
    def episodes(self) -> list[dict[str, Any]]:
        """Plain rows, as in episodes.jsonl, and ready for pandas."""
        return [row.to_json() for row in self.rows]

    @cached_property
    def comparison(self) -> Comparison:
        settings = self.settings
        problems = settings.get("problem_ids") or dict.fromkeys(row.problem for row in self.rows)
        # An agent that was added and has not played yet must not hide the others' results.
        played = {row.agent for row in self.rows}
        agents = [agent for agent in settings.get("agents", ()) if agent in played]
        repeats = sorted({row.repeat for row in self.rows})
        return Comparison(self.rows, product(problems, agents, repeats))

    def __repr__(self) -> str:
        return markdown_table(*self.comparison.scores_table())

    def _repr_html_(self) -> str:
        return self.comparison.scores_table().html()


def load_run(folder: str | os.PathLike[str]) -> Run:
    """Reads what `bench` wrote. The run need not be finished."""
    stored = RunFolder(folder)
    return Run(stored.rows(), stored.settings(), stored.path)
