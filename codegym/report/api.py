"""Writes all the files of a report."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from codegym.errors import CodegymError
from codegym.files import replacing
from codegym.report import exports
from codegym.report.charts import Chart, draw
from codegym.report.curves import curves_of
from codegym.report.cutting import Courses
from codegym.report.merging import Merged, merge
from codegym.report.page import page
from codegym.report.summary import summary
from codegym.report.tables import tables_of
from codegym.study import Run, load_run
from codegym.study.garbage import collection_paused
from codegym.study.tables import markdown_text
from codegym.terminal import progress

RunSource = Run | str | os.PathLike[str]


@collection_paused()
def report(
    *runs: RunSource | Sequence[RunSource],
    out: str | os.PathLike[str] | None = None,
    baseline: str | None = None,
    held_out: bool = True,
) -> list[Path]:
    """Writes the page, figures, tables and exports of one run or of several together, and gives their paths.

    A run is what `bench` returned, or its folder, and need not be finished. `out` is by default the first's
    folder. Runs whose episodes cannot be paired are refused, and nothing is written. Without `held_out`, the
    page quotes no held-out test, and can be shared.
    """
    given = [each for run in runs for each in ([run] if isinstance(run, Run | str | os.PathLike) else run)]
    if not given:
        raise CodegymError("There is nothing to report on. Give a run, or the folder of one.")
    with progress("Report", None) as advance:
        loaded = [each if isinstance(each, Run) else load_run(each) for each in given]
        if not (folder := loaded[0].folder if out is None else Path(out).expanduser()):
            raise CodegymError("The run has no folder to write the report to. Give `out`.")
        written = []
        for name, content in _files(merge(loaded, baseline), held_out):
            folder.mkdir(parents=True, exist_ok=True)
            with replacing(folder / name) as file:
                file.write(content.encode() if isinstance(content, str) else content)
            written.append(folder / name)
            advance()
    return written


def _files(merged: Merged, held_out: bool) -> Iterator[tuple[str, str | bytes]]:
    comparison = merged.run.comparison
    every = curves_of(courses := Courses(comparison))
    charts: list[Chart] = []
    for curves in every:
        charts.append(chart := draw(curves))
        for name in [f"curves-{curves.name}", *["curves"] * (curves.name == "pass-fraction-tokens")]:
            yield f"{name}.svg", chart.svg
            yield f"{name}.pdf", chart.pdf
    yield "curves.csv", exports.curves_csv(every)

    notes, tables = summary(merged), tables_of(merged, courses)
    sections = markdown_text(notes), *(each.markdown(captioned=True) for each in tables.values())
    yield "tables.md", "\n\n".join(sections) + "\n"
    yield "tables.tex", "\n\n".join(each.latex() for each in tables.values()) + "\n"
    yield "episodes.csv", exports.episodes_csv(merged.run.rows)
    if any(row.solution for row in merged.run.rows):  # an outcome-only tape has no programs
        yield from exports.solutions(merged.run.rows, comparison.agents)
    yield "report.html", page(merged, notes, tables, charts, held_out)
