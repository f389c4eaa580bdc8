"""Puts samples that were drawn elsewhere on a tape."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from codegym.env.setup import ProblemSource, problems_by_id
from codegym.models.prices import PriceSource, read_prices
from codegym.problems.catalog import NAMED_SETS
from codegym.problems.samples import read_samples
from codegym.tape import imports
from codegym.tape.store import writable


def import_samples(
    samples: str | os.PathLike[str] | Iterable[Mapping[str, Any]],
    tape: str | os.PathLike[str],
    problems: ProblemSource,
    *,
    model: str | None = None,
    prices: PriceSource = None,
) -> list[imports.Import]:
    """Adds a file of samples, or its rows, to a tape, and says what became of each model's.

    A row has a `task_id`, one of `reply`, `solution` or `completion`, and perhaps `model`, `prompt_tokens`
    and `completion_tokens`. `model` is for the rows that name none, and by default the file's name. The tape
    is created if need be. An error changes nothing, and neither does the same call again.
    """
    by_model = read_prices(prices)
    read = read_samples(samples, problems_by_id(problems, None).values(), raw=True)
    name = Path(samples).name if isinstance(samples, str | os.PathLike) else "imported"
    with writable(tape, create=True) as opened:
        done = imports.import_samples(opened, read, model or _without_suffix(name), by_model)
        if isinstance(problems, str) and problems.lower() in NAMED_SETS:
            opened.add("meta", "problems", problems.lower())
    return done


def _without_suffix(name: str) -> str:
    return re.sub(r"(\.(jsonl?|parquet))?(\.gz)?$", "", name, count=1, flags=re.IGNORECASE)
