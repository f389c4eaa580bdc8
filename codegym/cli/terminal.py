"""What the commands print with. Text from users and models stays text."""

from rich.console import Console

from codegym.progress import errors as errors
from codegym.progress import progress as progress
from codegym.text import plain

console = Console(markup=False, highlight=False, emoji=False)


def show(*lines: str) -> None:
    """Prints to standard output without wrapping, so that tables and paths stay whole."""
    for line in lines:
        console.print(plain(line), soft_wrap=True)
