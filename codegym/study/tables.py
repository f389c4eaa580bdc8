"""Tables that read well in a terminal and paste into Markdown."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from codegym.text import plain


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    cells = [[" ".join(plain(cell).split()).replace("|", "\\|") for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)
