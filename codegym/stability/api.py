"""The study from Python: on a file of samples, or on answers that it draws."""

import math
import os
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from codegym.env.roster import roster, wanted_models
from codegym.errors import CodegymError
from codegym.judge import Judge
from codegym.models import Model
from codegym.output import rows_written
from codegym.problems import Problem, load_problems, locate, read_samples
from codegym.stability import tables
from codegym.stability.drawing import Condition, Design, Drawn, Requests, Style, WatchedModel, draw
from codegym.stability.written import answers_by_problem, measure_written
from codegym.study import Caps, choose_problems, seeded_sample
from codegym.study.cached_tapes import cached_tape
from codegym.tape import Executions, Replies
from codegym.tape.named import open_tape
from codegym.terminal import errors, progress, show

PathLike = str | os.PathLike[str]


@dataclass(frozen=True, repr=False)
class Stability:
    """It prints as its tables."""

    rows: list[dict[str, Any]]
    """One for each problem, or for each problem and way of asking."""
    text: str

    def __repr__(self) -> str:
        return self.text


def stability_of_samples(
    samples: PathLike,
    problems: PathLike,
    split: str | None = None,
    *,
    limit: int | None = None,
    seed: int = 0,
    skip_broken: bool = False,
    contiguous_lcs: bool = False,
    out: PathLike | None = None,
    sandbox: bool = True,
) -> Stability:
    """Compares each problem's samples in a file. Its first is the reference. The rows also go to `out`."""
    path = Path(samples).expanduser()
    read = read_samples(path, load_problems(problems, sandbox=sandbox))
    chosen = choose_problems(
        problems, split, limit=limit, seed=seed, skip_broken=skip_broken, sandbox=sandbox
    )
    ids = {problem.id for problem in chosen}
    answers = answers_by_problem(sample for sample in read if sample.problem.id in ids)
    _check_testable([each.problem for each in answers])

    results = []
    with Judge(sandbox) as judge, rows_written(out, [path, *locate(problems)]) as write:
        with progress("Measuring", len(answers)) as advance:
            for result in measure_written(answers, judge, contiguous_lcs):
                results.append(result)
                advance()
        for row in (rows := list(map(asdict, results))):
            write(row)
    count = sum(result.answers for result in results)
    return Stability(rows, f"{count} answers to {len(results)} problems.\n\n{tables.summary(results)}")


def stability_of_model(
    model: str | Model | None,
    problems: PathLike,
    split: str | None = None,
    *,
    tape: PathLike | None = None,
    styles: Sequence[Style] = ("direct", "plan"),
    temperatures: Sequence[float] = (1.0,),
    requests: Sequence[Requests] = ("separate",),
    answers: int = 5,
    max_tokens: int | None = None,
    minutes: float | None = None,
    limit: int | None = None,
    seed: int = 0,
    skip_broken: bool = False,
    contiguous_lcs: bool = False,
    out: PathLike | None = None,
    concurrency: int | None = None,
    caps: Caps | None = None,
    sandbox: bool = True,
    **server: Any,
) -> Stability:
    """Draws answers in each way of asking, and compares them. With no model, the tape replays.

    The arguments are the flags of `codegym stability`. The replies are recorded, so the same call resumes.
    """
    if model is None and tape is None:
        raise CodegymError("There are no answers to compare. Give a --model, or a --tape to replay.")
    if minutes is not None and not minutes > 0:
        raise CodegymError(f"--minutes is {minutes:g}; it must be more than 0.")
    design = Design(styles, temperatures, requests, answers, max_tokens, contiguous_lcs)
    chosen = choose_problems(
        problems, split, limit=limit, seed=seed, skip_broken=skip_broken, sandbox=sandbox
    )
    _check_testable(chosen := seeded_sample(chosen, None, seed))
    replies = _replies(model, tape, server)
    max_tokens = max_tokens or replies.card.max_tokens
    (caps or Caps()).enforce([replies])
    with (
        replies.tape,
        Judge(sandbox) as judge,
        rows_written(out, [replies.tape.path, *locate(problems)]) as write,
    ):
        results = _draw(chosen, design, replies, Executions(replies.tape, judge), concurrency, minutes)
        rows = [
            asdict(drawn.measures)
            | condition._asdict()
            | {"cut_off": drawn.cut_off, "completion_tokens": drawn.completion_tokens}
            | {"model": replies.card.name, "max_tokens": max_tokens}
            for result in results
            for condition, drawn in result.items()
        ]
        for row in rows:
            write(row)
    return Stability(
        rows,
        f"{replies.card.name} on {len(results)} problems of {problems} (seed {seed}), with {answers} answers "
        f"of at most {max_tokens} tokens to each prompt.\n\n{tables.comparison(results)}",
    )


def _replies(model: str | Model | None, named: PathLike | None, server: dict[str, Any]) -> Replies:
    wanted = wanted_models([model] if model else [], **server)
    live = [each.model for each in wanted if not isinstance(each.model, str)]
    tape = open_tape(named or cached_tape(live), to_grow=bool(live))
    card, opened = roster(wanted, tape, {})[0]
    return Replies(tape, card, opened and WatchedModel(opened))


def _draw(
    problems: Sequence[Problem],
    design: Design,
    replies: Replies,
    executions: Executions,
    concurrency: int | None,
    minutes: float | None,
) -> list[dict[Condition, Drawn]]:
    started = time.monotonic()

    def minutes_gone() -> float:
        return (time.monotonic() - started) / 60

    def in_time() -> bool:
        return minutes_gone() < (minutes or math.inf)

    results = []
    with progress("Drawing answers", len(problems)) as advance:
        for result in draw(problems, design, replies, executions, concurrency, in_time):
            results.append(result)
            advance()
            if not errors.is_terminal:
                show(
                    f"{len(results)} of {len(problems)} problems after {minutes_gone():.1f} min", stderr=True
                )
    if len(results) < len(problems):
        show(f"Time is up. --limit {len(results)} gives the same report.", stderr=True)
    return results


def _check_testable(problems: Sequence[Problem]) -> None:
    if not problems:
        raise CodegymError("No problem is left to measure. Check --split, --limit and --skip-broken.")
    for problem in problems:
        if not problem.tests:
            raise CodegymError(f"Problem {problem.id} has no usable test. --skip-broken leaves it out.")
