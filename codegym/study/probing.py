"""Asks a model for inputs on which to compare programs."""

import logging
import os
from pathlib import Path
from typing import Any, NamedTuple

from codegym.errors import CodegymError
from codegym.models import PromptTooLongError, Reply
from codegym.output import rows_written
from codegym.problems import Problem, locate
from codegym.problems.probes.files import row_of
from codegym.problems.probes.written import MOST_WRITTEN, probes_in
from codegym.problems.problem import Probe
from codegym.search.probing import AskForProbes
from codegym.search.sources import Sources, answers
from codegym.study.caps import Caps
from codegym.study.concurrency import concurrency_for
from codegym.study.envs import make_env
from codegym.study.sampling import choose_problems
from codegym.tape import default_problems
from codegym.terminal import progress
from codegym.threads import threads

log = logging.getLogger(__name__)

Asked = tuple[tuple[Probe, ...], list[Reply]]


class WrittenProbes(NamedTuple):
    probes: int
    covered: int
    """How many of the problems have any."""
    problems: int
    cost: str
    """In words."""


def write_probes(
    out: str | os.PathLike[str],
    *,
    count: int = 20,
    samples: int = 1,
    examples: bool = True,
    concurrency: int | None = None,
    caps: Caps | None = None,
    skip_broken: bool = False,
    **arguments: Any,
) -> WrittenProbes:
    """Writes a file for the env's `probes`, from `samples` replies of `count` inputs for each problem.

    With `examples` the model sees the public tests. `arguments` are those of `make_env`. The replies are
    recorded, so the same call resumes.
    """
    if all(arguments.get(name) is None for name in ("model", "models", "tape")):
        raise CodegymError("Give a --model to write the probes, or the --tape of an earlier run.")
    for flag, value in ("count", count), ("samples", samples):
        if not 1 <= value <= MOST_WRITTEN:
            raise CodegymError(f"--{flag} is {value}; it must be from 1 to {MOST_WRITTEN}.")
    named = arguments.get("problems") or default_problems(arguments.get("tape"))
    inputs = locate(named) if isinstance(named, str | os.PathLike) else []
    if skip_broken:
        choice = {name: arguments.pop(name) for name in ("split", "limit", "seed") if name in arguments}
        sandbox = arguments.get("sandbox", True)
        arguments["problems"] = choose_problems(named, skip_broken=True, sandbox=sandbox, **choice)
    with make_env(visible="public" if examples else 0, **arguments) as env:
        sources, problems = env.setup.sources, list(env.problems.values())
        (caps or Caps()).limit(env)
        if sources.tape.path and Path(out).expanduser().resolve() == sources.tape.path.resolve():
            raise CodegymError(f"--out {out} is the tape. Choose another name.")
        with rows_written(out, inputs) as write:
            asked = _ask_all(sources, problems, count, samples, concurrency)
            for problem, (probes, _) in zip(problems, asked, strict=True):
                for probe in probes:
                    write(row_of(problem, probe))
    sizes = [len(probes) for probes, _ in asked]
    cost = _cost(sources, [reply for _, replies in asked for reply in replies])
    return WrittenProbes(sum(sizes), sum(map(bool, sizes)), len(problems), cost)


def _ask_all(
    sources: Sources, problems: list[Problem], count: int, samples: int, concurrency: int | None
) -> list[Asked]:
    card = sources.models[0]

    def ask(problem: Problem) -> Asked:
        shown, asked = problem.showing(sources.visible_count(problem)), AskForProbes(count, samples)
        if problem.suite and not problem.entry_point:  # a whole module has no one kind of input
            advance()
            return (), []
        try:
            exchanges = answers(
                shown, sources.settings, asked, sources.replies[card.label], sources.migration
            )
        except PromptTooLongError as error:
            log.warning("Problem %s is left out: %s", problem.id, error)
            exchanges = ()
        advance()
        texts = (request.prefill + reply.text for request, reply in exchanges)
        return probes_in(texts, problem), [reply for _, reply in exchanges]

    with (
        progress("Asking for probes", len(problems)) as advance,
        threads(concurrency_for(sources.live_models, concurrency)) as pool,
    ):
        return list(pool.map(ask, problems))


def _cost(sources: Sources, replies: list[Reply]) -> str:
    card, paid = sources.models[0], sources.paid
    prompt = sum(reply.prompt_tokens for reply in replies)
    completion = sum(reply.completion_tokens for reply in replies)
    whole = f", ${card.price.dollars(prompt, completion):.3g}" if card.price else ""
    new = f", for ${paid.dollars:.3g}" if card.price else ""
    estimated = " (estimated)" * any(reply.estimated for reply in replies)
    return (
        f"They cost {len(replies)} replies of {card.label}: {prompt} prompt and {completion} completion "
        f"tokens{estimated}{whole}. {paid.samples} of the replies were new{new}."
    )
