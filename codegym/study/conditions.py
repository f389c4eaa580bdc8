"""Says where a run's replies came from, and under what conditions."""

import json
from collections.abc import Iterator

from codegym.env import TreeEnv
from codegym.search import Settings
from codegym.study.comparison import Comparison


def provenance(env: TreeEnv) -> str:
    sources, names = env.setup.sources, ", ".join(card.name for card in env.setup.models)
    if not (paid := sources.paid).samples:
        return f"A replay of {names}: no model was called."
    dollars = f" for ${paid.dollars:.3g}" * bool(paid.dollars)
    return f"{names} gave {paid.samples} new replies{dollars}, which are kept in {sources.tape}."


def conditions(env: TreeEnv, comparison: Comparison) -> Iterator[str]:
    settings, is_prompted = env.setup.settings, env.setup.sources.is_prompted
    refused = {name for agent in comparison.agents for row in comparison.rows(agent) for name in row.refused}
    sampling = {"temperature": settings.temperature, "top_p": settings.top_p}
    if len(env.models) == 1:
        sampling |= env.setup.models[0].fields
    sent = [
        f"{name} {value}" for name, value in sampling.items() if value is not None and name not in refused
    ]
    parts = [
        f"{len(comparison.problems)} problems, budget {settings.budget} {settings.budget_unit}",
        *[*sent, f"K = {settings.append_lines}"] * is_prompted,
        *[f"shape {settings.shape}"] * bool(settings.shape),
    ]
    yield f"{', '.join(parts)}."
    yield from (
        f"{card.label} is sent {json.dumps(card.fields)}." for card in env.setup.models if card.fields
    )
    if not env.setup.rules.agent_submits and not settings.visible:
        yield "CodeGym-v0 always shows one test; --env v1 shows none."
    if env.setup.sources.is_live and settings.judge_version < Settings.judge_version:
        yield "This run goes on with an older judge and extraction. A new tape and folder get the newest."
