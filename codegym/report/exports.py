"""Results in the formats of spreadsheets, human-eval and EvalPlus."""

import csv
import io
import json
from collections.abc import Iterable
from dataclasses import fields

from codegym.study.rows import EpisodeRow
from codegym.text import plain

COLUMNS = [field.name for field in fields(EpisodeRow) if field.name != "steps"]
FORMULA_STARTS = ("=", "+", "-", "@")


def episodes_csv(rows: Iterable[EpisodeRow]) -> str:
    """With a byte-order mark, without which Excel misreads UTF-8."""
    text = io.StringIO()
    csv.writer(text).writerows([COLUMNS, *([_cell(getattr(row, name)) for name in COLUMNS] for row in rows)])
    return "\ufeff" + text.getvalue()


def samples_jsonl(rows: Iterable[EpisodeRow]) -> str:
    """human-eval appends `completion` to its prompt, where the whole program replaces the empty function."""
    samples = (
        {"task_id": row.problem, "completion": f"\n{row.solution}\n", "solution": row.solution}
        for row in rows
    )
    return "".join(json.dumps(sample) + "\n" for sample in samples)


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    return ("'" if value.lstrip().startswith(FORMULA_STARTS) else "") + plain(value)
