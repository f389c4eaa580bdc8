"""The one table that `bench` prints and a run shows as. The report has the rest."""

from collections import Counter
from collections.abc import Iterator, Sequence

from codegym.study.comparison import LEGEND, Comparison
from codegym.study.tables import Table, one_line
from codegym.text import shortened

WIDTH = 100
GAP = "  "


def overview_table(comparison: Comparison) -> Table:
    header, rows = _cells(comparison)
    return Table(
        [*(" ".join(filter(None, lines)) for lines in header), "used"],
        [[*row, _used(comparison, row[0])] for row in rows],
        f"The baseline is {comparison.baseline}. {LEGEND}",
    )


def overview_text(comparison: Comparison) -> str:
    """Below each agent is what it used, unless its name says so."""
    header, rows = _cells(comparison)
    whole = [*map(list, zip(*header, strict=True)), *([one_line(row[0]), *row[1:]] for row in rows)]
    for grid in _narrower(whole):
        widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
        if (excess := sum(widths) + len(GAP) * (len(widths) - 1) - WIDTH) <= 0:
            break
    widths[0] -= max(excess, 0)
    has_intervals = [any("[" in cell for cell in column) for column in zip(*grid, strict=True)]

    def laid_out(cells: Sequence[str]) -> Iterator[str]:
        if is_long := len(cells[0]) > widths[0]:
            yield shortened(cells[0], WIDTH)
        first = ("" if is_long else cells[0]).ljust(widths[0])
        rest = (
            cell.ljust(width) if is_left else cell.rjust(width)
            for cell, width, is_left in zip(cells[1:], widths[1:], has_intervals[1:], strict=True)
        )
        yield GAP.join([first, *rest]).rstrip()

    lines = [*laid_out(grid[0]), *laid_out(grid[1]), "-" * (WIDTH + min(excess, 0))]
    for (agent, *_), cells in zip(rows, grid[2:], strict=True):
        lines += laid_out(cells)
        if not ("@" in agent and comparison.resamples(agent)):
            lines.append(shortened(GAP * 2 + one_line(_used(comparison, agent)), WIDTH))
    return "\n".join(lines)


def _narrower(grid: list[list[str]]) -> Iterator[list[list[str]]]:
    """As it is, then without the interval of the share solved, and then without the samples too."""
    yield grid
    yield (grid := [[name, share.partition(" ")[0], *rest] for name, share, *rest in grid])
    yield [[*row[:-2], row[-1]] for row in grid]


def _cells(comparison: Comparison) -> tuple[list[tuple[str, str]], list[list[str]]]:
    """The headings, of two lines each, and the rows."""
    objective, priced = comparison.objective, "dollars" in comparison.counted_in
    names = ["pass fraction", *["return"] * (objective == "return")]

    def line(agent: str) -> list[str]:
        return [
            agent,
            comparison.mean_cell(agent, "solved"),
            *(comparison.mean_cell(agent, name, with_interval=False) for name in names),
            comparison.lead_cell(agent, objective) or "baseline",
            comparison.spend_cell(agent, "samples"),
            comparison.spend_cell(agent, "dollars" if priced else "tokens"),
        ]

    estimated = "est." * comparison.is_estimated
    header = [
        ("", "agent"),
        ("", "solved"),
        *[("pass", "fraction"), ("", "return")][: len(names)],
        ("difference in", objective),
        ("", "samples"),
        (f"{estimated} $ per".strip(), "1,000") if priced else (estimated, "tokens"),
    ]
    return header, list(map(line, comparison.ranked()))


def _used(comparison: Comparison, agent: str) -> str:
    if not (models := comparison.models[agent]):
        return "no model"
    return f"{_commonest(comparison.tally(agent, 'counted_as'), 4)} on {_commonest(models, 3)}"


def _commonest(counts: Counter[str], most: int) -> str:
    """The names, from the one that was used most."""
    more = f" and {len(counts) - most} more" * (len(counts) > most)
    return ", ".join(name for name, _ in counts.most_common(most)) + more
