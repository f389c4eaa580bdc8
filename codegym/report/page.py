"""Builds the page. Text from users and models enters it escaped, or as JSON that the script sets as text."""

import json
import logging
from collections.abc import Mapping
from html import escape
from pathlib import Path
from string import Template
from typing import Any

from codegym.report.curves import curves_svg
from codegym.study.comparison import Comparison
from codegym.study.tables import Table
from codegym.text import plain

log = logging.getLogger(__name__)

# More than this, and browsers are slow to open the page.
MAX_DETAIL_CHARACTERS = 50_000_000
HERE = Path(__file__).parent


def page(comparison: Comparison, settings: Mapping[str, Any], details: Mapping[str, Any]) -> str:
    rows = [row for agent in comparison.agents for row in comparison.rows(agent)]
    kept = _those_that_fit(details)
    places = {key: place for place, key in enumerate(kept)}
    episodes = [
        {
            **{key: getattr(row, key) for key in ("problem", "agent", "repeat", "score", "tokens", "ending")},
            "steps": [
                [
                    step.parent,
                    step.operator,
                    step.result,
                    step.visible_score,
                    step.tokens,
                    places.get(step.details),
                ]
                for step in row.steps
            ],
        }
        for row in rows
    ]
    notes = [f"{len(comparison.problems)} problems.", comparison.scored_on(), *comparison.caveats()]
    return Template(_asset("page.html")).substitute(
        model=_text(settings.get("model")),
        notes=_text(" ".join(notes)),
        scores=comparison.scores_table().html(),
        equal_tokens=comparison.equal_spend_table().html(),
        steps=comparison.steps_table().html(),
        settings=Table(
            ["setting", "value"],
            [[name, str(value)] for name, value in settings.items() if name != "problem_ids"],
        ).html(),
        curves=curves_svg(comparison),
        run=_json({"agents": comparison.agents, "problems": comparison.problems, "episodes": episodes}),
        details=_json(list(kept.values())),
        style=_asset("page.css"),
        script=_asset("page.js"),
    )


def _those_that_fit(details: Mapping[str, Any]) -> dict[str, Any]:
    kept: dict[str, Any] = {}
    room = MAX_DETAIL_CHARACTERS
    for key, node in details.items():
        if (room := room - len(json.dumps(node))) < 0:
            log.warning(
                "The page has room for the prompts and replies of %d of %d nodes.", len(kept), len(details)
            )
            break
        kept[key] = node
    return kept


def _asset(name: str) -> str:
    return (HERE / name).read_text(encoding="utf-8")


def _text(value: object) -> str:
    return escape(plain(str(value)))


def _json(value: object) -> str:
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")
