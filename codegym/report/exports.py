"""Results in the formats of spreadsheets, human-eval and EvalPlus."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from functools import cache
from operator import attrgetter
from typing import Any

from codegym.report.curves import Curves
from codegym.study.rows import EpisodeRow
from codegym.text import plain

COLUMNS = [field.name for field in fields(EpisodeRow) if field.name != "steps"]
FORMULA_STARTS = ("=", "+", "-", "@")


def episodes_csv(rows: Iterable[EpisodeRow]) -> str:
    return _csv(["return" if name == "earned" else name for name in COLUMNS], map(attrgetter(*COLUMNS), rows))


def curves_csv(every: Iterable[Curves]) -> str:
    header = (
        "measure",
        "unit",
        "line",
        "agent",
        "cap",
        "spent",
        "mean",
        "low",
        "high",
        "on_front",
        "estimated",
    )
    return _csv(
        header,
        (
            (
                curves.measure,
                curves.unit,
                line.label,
                point.agent,
                point.cap,
                point.spent,
                *point.score,
                point in curves.front,
                curves.unit_name != curves.unit,
            )
            for curves in every
            for line in curves.lines
            for point in line.points
        ),
    )


def solutions(rows: Sequence[EpisodeRow], agents: Sequence[str]) -> Iterator[tuple[str, str]]:
    """For each agent, a file's name and its contents."""
    names: set[str] = set()
    for place, agent in enumerate(agents):
        name = f"solutions-{re.sub(r'[^A-Za-z0-9.]+', '-', agent).strip('-.').lower()[-80:]}"
        while name in names:
            name += f"-{place}"
        names.add(name)
        yield f"{name}.jsonl", _samples_jsonl(row for row in rows if row.agent == agent)


def _samples_jsonl(rows: Iterable[EpisodeRow]) -> str:
    """human-eval appends `completion` to its prompt, where the whole program replaces the empty function."""
    quoted = cache(json.dumps)  # repeats share their problems and programs
    return "".join(
        f'{{"task_id": {quoted(row.problem)}, "completion": "\\n{quoted(row.solution)[1:-1]}\\n", '
        f'"solution": {quoted(row.solution)}}}\n'
        for row in rows
    )


def _csv(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """With a byte-order mark, without which Excel misreads UTF-8. What is not known is an empty cell."""
    text, safe = io.StringIO(), cache(_text)
    columns = (
        map(safe, (" ".join(cell) for cell in cells) if isinstance(cells[0], list) else cells)
        if isinstance(cells[0], str | list)
        else cells
        for cells in zip(*rows, strict=True)
    )
    csv.writer(text).writerows([header, *zip(*columns, strict=True)])
    return "\ufeff" + text.getvalue()


def _text(text: str) -> str:
    return ("'" if text.lstrip().startswith(FORMULA_STARTS) else "") + plain(text)
