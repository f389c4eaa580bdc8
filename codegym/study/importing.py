"""Puts samples that were drawn elsewhere on a tape."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from codegym.env.setup import ProblemSource, problems_by_id
from codegym.judge import Judge
from codegym.models.prices import PriceSource, read_prices
from codegym.problems.samples import read_samples
from codegym.search import program_in
from codegym.tape import Executions, Tape, imports
from codegym.tape.keys import tree_key
from codegym.tape.named import problems_mark, remembered_problems
from codegym.tape.store import writable


def import_samples(
    samples: str | os.PathLike[str] | Iterable[Mapping[str, Any]],
    tape: str | os.PathLike[str],
    problems: ProblemSource | None = None,
    *,
    model: str | None = None,
    prices: PriceSource = None,
    sandbox: bool = True,
) -> list[imports.Import]:
    """Adds a file of samples, or its rows, to a tape, and says what became of each model's.

    docs/tapes.md lists the keys of a row. `model` is for the rows that name none, and by default the file's
    name. The tape is created if need be. An error changes nothing, and neither does the same call again.
    """
    by_model = {name: tariff.price for name, tariff in read_prices(prices).items()}
    name = Path(samples).name if isinstance(samples, str | os.PathLike) else "imported"
    with writable(tape, create=True) as opened, Judge(sandbox) as judge:
        is_begun = opened.exists and opened.count("replies")
        source = remembered_problems(opened) if problems is None and is_begun else problems
        given = None if source is None else problems_by_id(source, None, sandbox).values()
        by_tree = {tree_key(problem.id, problem.entry_point): problem for problem in given or ()}
        executions = Executions(Tape(), judge, opened if is_begun else None)

        def passes(tree: str, text: str, is_program: bool) -> bool:
            if not (problem := by_tree.get(tree)):  # an earlier import's, of another set
                return True
            program = text if is_program else program_in(problem, text)
            shown = len(problem.tests) - problem.hidden
            return bool(program) and set(executions.tests(problem, program).verdicts[:shown]) == {"p"}

        read, meta = read_samples(samples, given, raw=True), {} if is_begun else problems_mark(problems)
        done = imports.import_samples(opened, read, model or _without_suffix(name), by_model, passes, meta)
        opened.write(executions.tape.rows())
    return done


def _without_suffix(name: str) -> str:
    return re.sub(r"(\.(jsonl?|parquet|[ct]sv))?(\.gz)?$", "", name, count=1, flags=re.IGNORECASE)
