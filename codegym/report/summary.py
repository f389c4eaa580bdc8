"""What a reader must know of how the results came about."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from codegym.report.merging import REWARD, Merged, Part
from codegym.study.comparison import UNPRICED, counted, figure
from codegym.study.tables import Table

SAMPLING = ("temperature", "top_p", "max_tokens")
ALLOWANCES = ("env", "budget", "budget_unit", "token_cap", "shape", "submit", *REWARD)
SHOWN_ELSEWHERE = ("problem_ids", "agent_digests", "problems_seen", "baseline", "models", *SAMPLING)


def summary(merged: Merged) -> str:
    return " ".join(_sentences(merged))


def _sentences(merged: Merged) -> Iterator[str]:
    comparison, parts = merged.run.comparison, merged.parts
    problems = _counted(len(comparison.problems), comparison.planned, "problem")
    yield f"{problems}, {_counted(len(comparison.repeats), parts[0].settings.get('repeats', 0), 'repeat')}."
    yield comparison.scored_on()
    yield from comparison.caveats()
    for agent in comparison.agents:
        if agent.partition("@")[0] in ("wps", "line-tree"):
            yield f"Bloated programs of {agent} that passed the visible tests: {comparison.paths(agent)}."
    if waiting := [agent for agent in merged.run.settings["agents"] if agent not in comparison.agents]:
        yield f"Planned, but with no episode yet: {', '.join(dict.fromkeys(waiting))}."
    if len(parts) > 1:
        yield f"The runs {', '.join(part.name for part in parts)} are merged."
    for name in ALLOWANCES:
        if len({str(part.settings.get(name)) for part in parts}) > 1:
            values = ", ".join(f"{part.settings.get(name)} in {part.name}" for part in parts)
            yield f"They differ in {name}: {values}."
    if merged.renamed:
        labels = ", ".join(merged.renamed)
        yield f"Agents that share a label but played differently carry their run's name: {labels}."


def _counted(done: int, planned: int, noun: str) -> str:
    return f"{done} of {planned} planned {noun}s" if done < planned else counted(done, noun)


def models_table(merged: Merged) -> Table:
    steps = Counter((step.model, step.refused) for row in merged.run.rows for step in row.steps)
    lines: dict[str, list[str]] = {}
    for part in merged.parts:
        for label, model in part.models.items():
            if not (refusals := {names: count for (of, names), count in steps.items() if of == label}):
                continue
            price = model.get("price")
            if price or label not in lines:
                prices = [figure(each) for each in price] if price else [UNPRICED] * 2
                lines[label] = [label, *prices, *_sent(part, model, refusals)]
    return Table(
        ["model", "prompt", "completion", "sent", "refused, so not in force"],
        list(lines.values()),
        "The models that were used, with their dollars per million tokens, and what each request carried.",
    )


def _sent(part: Part, model: Mapping[str, Any], refusals: Mapping[tuple[str, ...], int]) -> tuple[str, str]:
    """`refusals` counts the model's nodes by the settings that its server refused for them."""
    if not model.get("prompted", True):
        return "nothing: its samples were imported", ""
    asked = {name: part.settings.get(name) for name in SAMPLING}
    asked |= {"max_tokens": asked["max_tokens"] or model.get("max_tokens")} | model.get("fields", {})
    total = sum(refusals.values())
    refused = {
        name: sum(count for names, count in refusals.items() if name in names)
        for name in sorted(set().union(*refusals))
    }
    sent = [
        f"{name} {json.dumps(value)}"
        for name, value in asked.items()
        if value is not None and name not in refused
    ]
    imported = f"; its first {model['imported']} samples were imported" if model.get("imported") else ""
    return ", ".join(sent) + imported, ", ".join(
        name if count == total else f"{name} (for {count} of {total} nodes)"
        for name, count in refused.items()
    )


def settings_table(merged: Merged) -> Table:
    names = dict.fromkeys(name for part in merged.parts for name in part.settings)
    return Table(
        ["setting", *(part.name for part in merged.parts)],
        [
            [name, *(str(part.settings.get(name, "")) for part in merged.parts)]
            for name in sorted(names)
            if name not in SHOWN_ELSEWHERE
        ],
        "The other settings that the results depend on.",
    )
