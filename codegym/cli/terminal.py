"""What the commands print with. Text from users and models stays text."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

console = Console(markup=False, highlight=False, emoji=False)
errors = Console(markup=False, highlight=False, emoji=False, stderr=True)

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    """Spells out control characters, which a terminal would obey."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


@contextmanager
def progress(label: str, total: int | None) -> Iterator[Callable[[], None]]:
    """Draws a bar on standard error, and yields the function that advances it."""
    columns = TextColumn(label, markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal) as bar:
        task = bar.add_task(label, total=total)
        yield lambda: bar.advance(task)
