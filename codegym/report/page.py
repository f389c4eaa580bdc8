"""Builds the page. Text from users and models enters it escaped, or as JSON that the script sets as text."""

import json
import logging
from collections.abc import Mapping, Sequence
from html import escape
from operator import attrgetter
from pathlib import Path
from string import Template
from typing import Any

from codegym.report.charts import Chart
from codegym.report.merging import Merged
from codegym.report.summary import settings_table
from codegym.study.details import Details
from codegym.study.rows import EpisodeRow
from codegym.study.tables import Table
from codegym.tape.executions import is_stand_in
from codegym.text import plain

log = logging.getLogger(__name__)

# More than this, and browsers are slow to open the page.
MAX_DETAIL_CHARACTERS = 50_000_000
ASSETS = Path(__file__).with_name("assets")
SCRIPTS = ("data", "address", "tables", "chart", "grid", "node", "verdicts", "episode", "main")
# The page gets rows as arrays, in these orders. Many steps make the same node, which it gets once.
EPISODE = ("repeat", "score", "held_out", "visible_score", "tokens", "dollars", "ending", "submitted")
NODE = ("details", "operator", "model", "result", "visible_score", "score", "tokens", "dollars", "cut_off")


def page(
    merged: Merged, notes: str, tables: Mapping[str, Table], charts: Sequence[Chart], held_out: bool = True
) -> str:
    comparison, details = merged.run.comparison, merged.details
    nodes: dict[tuple[Any, ...], int] = {}
    episodes = [[_episode(row, nodes) for row in comparison.rows(agent)] for agent in comparison.agents]
    used = dict.fromkeys(node[0] for node in nodes)
    if any(part.run.folder for part in merged.parts) and (lost := len(used.keys() - details.keys())):
        log.warning("nodes.jsonl lacks %d of %d nodes. Resuming the run restores them.", lost, len(used))
    programs: dict[str, int] = {}
    run = {
        "agents": list(map(plain, comparison.agents)),
        "problems": list(map(plain, comparison.problems)),
        "repeats": comparison.repeats,
        "estimated": comparison.is_estimated,
        "quotesHeldOut": held_out,
        "episodeFields": EPISODE,
        "episodes": episodes,
        "nodeFields": NODE,
        "nodes": list(nodes),
        # Equal programs have equal numbers, whether or not the page has room for their text.
        "programs": {
            key: programs.setdefault(details[key]["program"], len(programs)) for key in used if key in details
        },
        "charts": [
            {"name": chart.curves.name, "title": chart.title, "spots": chart.spots} for chart in charts
        ],
        "firstChart": "solved-dollars" if comparison.main_unit == "dollars" else "pass-fraction-tokens",
    }
    verdicts = (
        [[plain(problem), key], each if held_out else each | {"failures": []}]
        for (problem, key), each in merged.held_out.items()
    )
    names = dict.fromkeys(model for counts in comparison.models.values() for model in counts)
    return Template(_asset("page.html")).substitute(
        {"pass_rates": ""} | {name: table.html() for name, table in tables.items()},
        model=escape(plain(", ".join(names) or "no model")),
        notes=escape(plain(notes)),
        settings=settings_table(merged).html(),
        charts="".join(f"<template>{chart.svg[chart.svg.index('<svg') :]}</template>" for chart in charts),
        run=_json(run),
        problems=_json([[plain(problem), shown] for problem, shown in merged.problems.items()]),
        held_out=_those_that_fit(list(verdicts), "held-out verdicts"),
        details=_those_that_fit([[key, _shown(details[key])] for key in used if key in details], "texts"),
        style=_asset("page.css"),
        script="\n".join(_asset(f"{name}.js") for name in SCRIPTS),
    )


_episode_fields, _node_fields = attrgetter(*EPISODE), attrgetter(*NODE)


def _episode(row: EpisodeRow, nodes: dict[tuple[Any, ...], int]) -> tuple[Any, ...]:
    """Its fields, then each step's parent, then each step's place in `nodes`, which grows."""
    made = [nodes.setdefault(_node_fields(step), len(nodes)) for step in row.steps]
    return *_episode_fields(row), [step.parent for step in row.steps], made


def _shown(details: Details) -> dict[str, Any]:
    """An output that the tape knows only by a stand-in is null."""
    outcomes = [(verdict, None if is_stand_in(output) else output) for verdict, output in details["outcomes"]]
    return {**details, "outcomes": outcomes}


def _those_that_fit(entries: Sequence[object], what: str) -> str:
    kept: list[str] = []
    room = MAX_DETAIL_CHARACTERS
    for entry in map(_json, entries):
        if (room := room - len(entry)) < 0:
            log.warning("The page has room for the %s of %d of %d nodes.", what, len(kept), len(entries))
            break
        kept.append(entry)
    return f"[{','.join(kept)}]"


def _asset(name: str) -> str:
    return (ASSETS / name).read_text(encoding="utf-8")


def _json(value: object) -> str:
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")
