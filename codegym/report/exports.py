"""Results in the formats of spreadsheets, human-eval and EvalPlus."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from operator import attrgetter

from codegym.report.curves import Curves
from codegym.study.rows import EpisodeRow
from codegym.text import plain

COLUMNS = [field.name for field in fields(EpisodeRow) if field.name != "steps"]
FORMULA_STARTS = ("=", "+", "-", "@")


def episodes_csv(rows: Iterable[EpisodeRow]) -> str:
    return _csv(COLUMNS, map(attrgetter(*COLUMNS), rows))


def curves_csv(every: Iterable[Curves]) -> str:
    header = "measure", "unit", "line", "agent", "cap", "spent", "mean", "low", "high", "on_front"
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
    samples = (
        {"task_id": row.problem, "completion": f"\n{row.solution}\n", "solution": row.solution}
        for row in rows
    )
    return "".join(json.dumps(sample) + "\n" for sample in samples)


def _csv(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    """With a byte-order mark, without which Excel misreads UTF-8. What is not known is an empty cell."""
    text = io.StringIO()
    cells = ([_text(each) if isinstance(each, (str, list)) else each for each in row] for row in rows)
    csv.writer(text).writerows([header, *cells])
    return "\ufeff" + text.getvalue()


def _text(value: str | list[str]) -> str:
    text = value if isinstance(value, str) else " ".join(value)
    return ("'" if text.lstrip().startswith(FORMULA_STARTS) else "") + plain(text)
