"""Every table that codegym prints or writes. In each format, a cell's text stays text."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from html import escape

from tabulate import tabulate

from codegym.text import plain

# An underscore within a word, or a lone bracket, star or dollar, stays bare, as terminals show this too.
_MARKDOWN = re.compile(r"[\\|`<~]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|(?<=\])\(|\*(?!$)|\$(?=.*\$)")
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    # After the end of a row, LaTeX takes a bracket or a star for an option.
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "*": "{*}"}
)


class Marked(str):
    """A cell that stands out, where the format allows."""


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""

    def markdown(self, captioned: bool = False) -> str:
        caption = f"{markdown_text(self.caption)}\n\n" if captioned else ""
        return caption + self._laid_out("github", markdown_text)

    def latex(self) -> str:
        """A float, which needs the booktabs package."""
        top, _, header, _, *rows, _, bottom = self._laid_out("latex_raw", _latex).splitlines()
        tabular = top, r"\toprule", header, r"\midrule", *rows, r"\bottomrule", bottom
        caption = rf"\caption{{{_latex(self.caption)}}}"
        return "\n".join([r"\begin{table}", r"\centering\scriptsize", caption, *tabular, r"\end{table}"])

    def html(self) -> str:
        header = "".join(f'<th scope="col">{_html(cell)}</th>' for cell in self.header)
        body = "".join(f"<tr>{''.join(f'<td>{_html(cell)}</td>' for cell in row)}</tr>" for row in self.rows)
        caption = f"<caption>{_html(self.caption)}</caption>" if self.caption else ""
        return f"<table>{caption}<thead><tr>{header}</tr></thead><tbody>{body}</tbody></table>"

    def _laid_out(self, style: str, escaped: Callable[[str], str]) -> str:
        header, *rows = ([escaped(cell) for cell in row] for row in (self.header, *self.rows))
        return tabulate(rows, header, style, disable_numparse=True)


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return Table(header, list(rows)).markdown()


def columns(rows: Iterable[Sequence[str]]) -> str:
    """A line per row, never wrapped, so that the output can be searched and cut."""
    cells = [[plain(cell.replace("\n", "\\n")) for cell in row] for row in rows]
    return tabulate(cells, tablefmt="plain", disable_numparse=True)


def one_line(text: str) -> str:
    return " ".join(plain(text).split())


def markdown_text(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", one_line(text))


def _latex(cell: str) -> str:
    text = one_line(cell).translate(_LATEX)
    return rf"\textbf{{{text}}}" if isinstance(cell, Marked) else text


def _html(cell: str) -> str:
    text = escape(plain(cell))
    return f"<strong>{text}</strong>" if isinstance(cell, Marked) else text
