"""Runs that are written down instead of played."""

from codegym.study import Run
from codegym.study.rows import EpisodeRow, Step


def episode(problem, agent, *scores, repeat=0, model="small", tokens=100, dollars=0.001, refused=()):
    """`model`, `tokens` and `dollars` are those of each step, or lists with one for each."""
    models, counts, prices = (
        each if isinstance(each, list) else [each] * len(scores) for each in (model, tokens, dollars)
    )
    steps = tuple(
        Step(0, "expand", "wrong", score, score, 1, counts[at], 0, False, f"{problem}/{score}/{counts[at]}",
             models[at], prices[at], scores.index(max(scores[: at + 1])) + 1, refused)
        for at, score in enumerate(scores)
    )  # fmt: skip
    best, spent = max(scores, default=0.0), None if dollars is None else sum(prices)
    return EpisodeRow(
        problem, agent, repeat, best, best, best, False, "budget", len(steps), len(steps), sum(counts), 0,
        False, 0, "", steps, spent, steps[-1].choice if steps else 0, list(refused),
    )  # fmt: skip


def run_of(rows, **settings):
    models = {step.model: {"fields": {}, "price": [1, 2]} for row in rows for step in row.steps}
    return Run(rows, {"models": models, "visible": 1.0, "repeats": 1, "temperature": 0.8} | settings)
