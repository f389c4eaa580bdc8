"""Files of probes: rows of `task_id` with `args`, `call` or `stdin`, or CodeT's samples of asserts."""

import json
import logging
import os
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from codegym.problems.formats.native import read_probe
from codegym.problems.literals import parse_literal
from codegym.problems.probes.signature import function_of
from codegym.problems.probes.written import arguments_of, fits, probes_in
from codegym.problems.problem import Probe, Problem, ProblemError
from codegym.problems.rows import Row, located, read_rows
from codegym.problems.samples import ProblemIndex

log = logging.getLogger(__name__)

MAX_PROBES = 1000


def with_probes(problems: Mapping[str, Problem], path: str | os.PathLike[str]) -> dict[str, Problem]:
    """A problem that the file has no probe for stays as it is. The file may cover other problems too."""
    index = ProblemIndex(problems.values())
    found: dict[str, dict[Probe, None]] = defaultdict(dict)
    strangers: list[str] = []
    for place, row in read_rows(Path(path).expanduser()):
        with located(place):
            task_id = row.label("task_id", "problem_id", "id")
            if not (task_id or ("samples" in row and row.text("prompt"))):
                raise ProblemError(f'"task_id" is missing; the row has {row.key_names()}')
            try:
                problem = index.by_id(task_id) if task_id else index.by_prompt(row.text("prompt"))
            except ProblemError as error:
                strangers.append(f"{place}: {error}")
                continue
            found[problem.id] |= dict.fromkeys(_probes(row, problem))
            if len(found[problem.id]) > MAX_PROBES:
                raise ProblemError(f"{problem.id} has more than the limit of {MAX_PROBES:,} probes")
    given = {id: replace(problems[id], probes=tuple(probes)) for id, probes in found.items() if probes}
    if not given:
        raise ProblemError(f"{path} holds no probes for these problems. {''.join(strangers[:1])}".strip())
    if len(given) < len(problems):
        log.warning(
            "%s has probes for %d of %d problems; the others keep their own. %s",
            *(path, len(given), len(problems), "".join(strangers[:1])),
        )
    return {**problems, **given}


def row_of(problem: Problem, probe: Probe) -> dict[str, Any]:
    """With `call` only where JSON would change a value, as it does a tuple."""
    if isinstance(probe, str):
        return {"task_id": problem.id, "stdin": probe}
    values = list(map(parse_literal, probe))
    with suppress(TypeError, ValueError):
        if json.loads(json.dumps(values, allow_nan=False)) == values:
            return {"task_id": problem.id, "args": values}
    return {"task_id": problem.id, "call": f"{problem.entry_point}({', '.join(probe)})"}


def _probes(row: Row, problem: Problem) -> tuple[Probe, ...]:
    if "samples" not in row:
        return (_probe(row, problem),)
    if "prompt" in row and not row.text("prompt").rstrip().endswith("assert"):
        raise ProblemError('the "prompt" does not end in `assert`, so these samples are not tests')
    return probes_in(row.texts("samples"), problem)


def _probe(row: Row, problem: Problem) -> Probe:
    function = function_of(problem)
    if problem.entry_point and "call" in row:
        if (arguments := arguments_of(row.text("call"), function)) is None:
            raise ProblemError(f'"call" must be one call of {problem.entry_point}, with literal arguments')
        return arguments
    probe = read_probe(row, problem.entry_point)
    if not (isinstance(probe, str) or fits(probe, function)):
        raise ProblemError(
            f'"args" has {len(probe)} items, which {problem.entry_point} does not take; '
            "it lists the arguments, so a single list goes inside another"
        )
    return probe
