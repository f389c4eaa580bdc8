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
from codegym.study.rows import EpisodeRow
from codegym.study.run_folder import Details
from codegym.study.tables import Table
from codegym.text import plain

log = logging.getLogger(__name__)

# More than this, and browsers are slow to open the page.
MAX_DETAIL_CHARACTERS = 50_000_000
ASSETS = Path(__file__).with_name("assets")
SCRIPTS = ("data.js", "address.js", "tables.js", "chart.js", "grid.js", "node.js", "episode.js", "main.js")
# The page gets rows as arrays, in these orders. Many steps make the same node, which it gets once.
EPISODE = ("repeat", "score", "held_out", "tokens", "dollars", "ending", "submitted")
NODE = ("details", "operator", "model", "result", "visible_score", "score", "tokens", "dollars", "cut_off")


def page(merged: Merged, notes: str, tables: Sequence[Table], charts: Sequence[Chart]) -> str:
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
        # With one model, dollars are only tokens by another name.
        "firstChart": "solved-dollars"
        if "dollars" in comparison.counted_in and comparison.has_several_models
        else "pass-fraction-tokens",
    }
    scores, equal_spend, steps, models = (table.html() for table in tables)
    names = dict.fromkeys(model for counts in comparison.models.values() for model in counts)
    return Template(_asset("page.html")).substitute(
        model=escape(plain(", ".join(names) or "no model")),
        notes=escape(plain(notes)),
        scores=scores,
        equal_spend=equal_spend,
        steps=steps,
        models=models,
        settings=settings_table(merged).html(),
        charts="".join(f"<template>{chart.svg[chart.svg.index('<svg') :]}</template>" for chart in charts),
        run=_json(run),
        tests=_json([[plain(problem), tests] for problem, tests in merged.tests.items()]),
        details=_those_that_fit(details, [key for key in used if key in details]),
        style=_asset("page.css"),
        script="\n".join(map(_asset, SCRIPTS)),
    )


_episode_fields, _node_fields = attrgetter(*EPISODE), attrgetter(*NODE)


def _episode(row: EpisodeRow, nodes: dict[tuple[Any, ...], int]) -> tuple[Any, ...]:
    """Its fields, then each step's parent, then each step's place in `nodes`, which grows."""
    made = [nodes.setdefault(_node_fields(step), len(nodes)) for step in row.steps]
    return *_episode_fields(row), [step.parent for step in row.steps], made


def _those_that_fit(details: Mapping[str, Details], keys: Sequence[str]) -> str:
    kept: list[str] = []
    room = MAX_DETAIL_CHARACTERS
    for key in keys:
        entry = _json([key, details[key]])
        if (room := room - len(entry)) < 0:
            log.warning(
                "The page has room for the prompts and replies of %d of %d nodes.", len(kept), len(keys)
            )
            break
        kept.append(entry)
    return f"[{','.join(kept)}]"


def _asset(name: str) -> str:
    return (ASSETS / name).read_text(encoding="utf-8")


def _json(value: object) -> str:
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")
