"""Prints text as text, and shows on standard error how far long work has come."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from codegym.text import plain

SECONDS_BETWEEN_LINES = 15

console = Console(markup=False, highlight=False, emoji=False)
errors = Console(markup=False, highlight=False, emoji=False, stderr=True, force_jupyter=False)


def show(*lines: str, stderr: bool = False, style: str | None = None) -> None:
    """Prints above any progress bar. Control characters are spelled out, as is what the locale lacks."""
    stream = errors if stderr else console
    for line in lines:
        text = plain(line).encode(stream.encoding, "backslashreplace").decode(stream.encoding)
        stream.print(text, style=style, soft_wrap=True)


@contextmanager
def progress(label: str, total: int | None) -> Iterator[Callable[[], None]]:
    """Yields the function that advances it. A terminal gets a bar; a log or a notebook gets lines."""
    if not errors.is_terminal:
        yield _lines(label, total)
        return
    columns = TextColumn(label, markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(*columns, console=errors, transient=True) as bar:
        task = bar.add_task(label, total=total)
        yield lambda: bar.advance(task)


def _lines(label: str, total: int | None) -> Callable[[], None]:
    counter, shown = count(1), time.monotonic()

    def advance() -> None:
        nonlocal shown
        done = next(counter)
        if time.monotonic() - shown > SECONDS_BETWEEN_LINES:
            shown = time.monotonic()
            errors.print(f"{label}: {done:,}" + (f" of {total:,}" if total else ""), soft_wrap=True)

    return advance
