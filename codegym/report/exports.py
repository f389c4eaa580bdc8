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
    header = "measure,unit,line,agent,cap,spent,mean,low,high,on_front,estimated"
    return _csv(header.split(","), (row for curves in every for row in _points(curves)))


def _points(curves: Curves) -> Iterator[tuple[object, ...]]:
    for line in curves.lines:
        for point in line.points:
            place = curves.measure, curves.unit, line.label, point.agent, point.cap, point.spent
            yield *place, *point.score, point in curves.front, curves.is_estimated


def solutions(rows: Iterable[EpisodeRow], agents: Sequence[str]) -> Iterator[tuple[str, str]]:
    """For each agent, a file's name and its contents.

    human-eval appends `completion` to its prompt, where the whole program replaces the empty function.
    """
    lines: dict[str, list[str]] = {agent: [] for agent in agents}
    quoted = cache(json.dumps)  # repeats share their problems and programs
    for row in rows:
        problem, program = quoted(row.problem), quoted(row.solution)
        lines[row.agent].append(
            f'{{"task_id": {problem}, "completion": "\\n{program[1:-1]}\\n", "solution": {program}}}\n'
        )
    names: set[str] = set()
    for place, agent in enumerate(agents):
        name = f"solutions-{re.sub(r'[^A-Za-z0-9.]+', '-', agent).strip('-.').lower()[-80:]}"
        while name in names:
            name += f"-{place}"
        names.add(name)
        yield f"{name}.jsonl", "".join(lines[agent])


def _csv(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """With a byte-order mark, without which Excel misreads UTF-8. What is not known is an empty cell."""
    text, safe = io.StringIO(), cache(_text)
    columns = (
        map(safe, map(" ".join, cells) if isinstance(cells[0], list) else cells)
        if isinstance(cells[0], str | list)
        else cells
        for cells in zip(*rows, strict=True)
    )
    csv.writer(text).writerows([header, *zip(*columns, strict=True)])
    return "\ufeff" + text.getvalue()


def _text(text: str) -> str:
    return ("'" if text.lstrip().startswith(FORMULA_STARTS) else "") + plain(text)
