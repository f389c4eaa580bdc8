"""Puts samples that were drawn elsewhere on a tape."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from codegym.env.setup import ProblemSource, problems_by_id
from codegym.judge import Judge
from codegym.models.prices import PriceSource, read_prices
from codegym.problems.samples import Sample, read_samples
from codegym.search import program_in
from codegym.tape import Executions, Tape, imports
from codegym.tape.named import problems_mark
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
    read = read_samples(
        samples, None if problems is None else problems_by_id(problems, None, sandbox).values(), raw=True
    )
    name = Path(samples).name if isinstance(samples, str | os.PathLike) else "imported"
    with writable(tape, create=True) as opened, Judge(sandbox) as judge:
        executions = Executions(Tape(), judge)

        def passes(sample: Sample) -> bool:
            problem = sample.problem
            program = sample.program if sample.reply is None else program_in(problem, sample.reply)
            shown = len(problem.tests) - problem.hidden
            return bool(program) and set(executions.tests(problem, program).verdicts[:shown]) == {"p"}

        meta = {} if opened.exists and opened.count("replies") else problems_mark(problems)
        done = imports.import_samples(opened, read, model or _without_suffix(name), by_model, passes, meta)
        opened.write(executions.tape.rows())
    return done


def _without_suffix(name: str) -> str:
    return re.sub(r"(\.(jsonl?|parquet|[ct]sv))?(\.gz)?$", "", name, count=1, flags=re.IGNORECASE)
