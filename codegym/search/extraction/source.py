"""A piece of code as text and as statements, and the ways to shift its lines."""

import ast
import re
from collections.abc import Iterator
from functools import cached_property

from codegym.problems.parsing import try_parse
from codegym.problems.syntax import Definition
from codegym.search.extraction.masking import masked

# A cut-off example is a few statements long; trying more only costs time.
MAX_TRIMS = 30


class Source:
    def __init__(self, text: str) -> None:
        self.text = text.strip("\n").rstrip()

    @cached_property
    def statements(self) -> list[ast.stmt]:
        """Empty if it does not parse."""
        module = try_parse(self.text)
        return module.body if module else []

    @property
    def has_labels(self) -> bool:
        """Whether it has prose that happens to parse, such as `[PYTHON]` or `Output: 5`."""
        return any(map(_is_label, self.statements))

    @property
    def returns(self) -> bool:
        """Whether it returns or yields outside any function, as a bare body does."""
        outside = (each for each in self.statements if not isinstance(each, Definition))
        exits = (ast.Return, ast.Yield, ast.YieldFrom)
        return any(isinstance(node, exits) for each in outside for node in ast.walk(each))

    @cached_property
    def passages(self) -> list[str]:
        """The text of each statement, with the comments and blank lines above it."""
        lines = self.text.split("\n")
        passages, previous_end = [], 0
        for statement, following in zip(self.statements, [*self.statements[1:], None], strict=True):
            end = statement.end_lineno or previous_end
            if end == previous_end or (following and following.lineno == end):  # they share a line
                passages.append(_segment(lines, statement))
            else:
                passages.append("\n".join(lines[previous_end:end]))
            previous_end = end
        return passages

    @cached_property
    def mended(self) -> "Source":
        """At the margin, and with its first line in step with the rest. Itself if that does not parse."""
        if self.statements:
            return self
        lines = [line for line, _ in lines_of(self.text)]
        depths = [indentation(line) for line in lines if _is_code(line)]
        second = depths[1] if depths[1:] else 0
        outer = next((depth for depth in depths[2:] if depth < second), 0)
        texts = [self.text, *(with_first_line_at(self.text, " " * depth) for depth in (second, outer))]
        attempts = (Source(text) for text in dict.fromkeys(map(dedented, texts)))
        parsed = (attempt for attempt in attempts if attempt.statements)
        # A `def` that moves to the right may leave the end of its own body behind.
        return next((a for a in parsed if not (a.text.startswith("def ") and a.returns)), self)

    def without_broken_end(self) -> "Source":
        """Its longest beginning that parses and ends between two statements, or else itself."""
        if self.mended.statements:
            return self.mended
        lines = [line for line, _ in lines_of(self.text)]
        code = [(number, indentation(line)) for number, line in enumerate(lines) if _is_code(line)]
        ends = [number for number, depth in code[1:] if depth <= code[0][1]]
        attempts = (Source(dedented("\n".join(lines[:end]))) for end in ends[::-1][:MAX_TRIMS])
        return next((attempt for attempt in attempts if attempt.statements), self)


def lines_of(text: str) -> Iterator[tuple[str, str]]:
    """Each line with its mask. A string of several lines stays within one, so that no shift alters it."""
    for line in re.finditer(r"^.*$", masked(text), re.MULTILINE):
        yield text[line.start() : line.end()], line[0]


def indentation(line: str) -> int:
    return len(line) - len(line.lstrip(" \t"))


def indented(text: str, prefix: str) -> str:
    return "\n".join(prefix + line if line.strip() else line for line, _ in lines_of(text))


def dedented(text: str) -> str:
    lines = [line for line, _ in lines_of(text)]
    margin = min((indentation(line) for line in lines if _is_code(line)), default=0)
    return "\n".join(line[min(margin, indentation(line)) :] for line in lines)


def with_first_line_at(text: str, prefix: str) -> str:
    return re.sub(r"^[ \t]*+(?=[^\s#])", prefix, text, count=1, flags=re.MULTILINE)


def _segment(lines: list[str], statement: ast.stmt) -> str:
    """As `ast.get_source_segment`, which splits the whole text again for each statement."""
    own = [line.encode() for line in lines[statement.lineno - 1 : statement.end_lineno]]
    own[-1] = own[-1][: statement.end_col_offset]
    return b"\n".join(own)[statement.col_offset :].decode()


def _is_code(line: str) -> bool:
    return line.lstrip()[:1] not in ("", "#")


def _is_label(statement: ast.stmt) -> bool:
    match statement:
        case ast.AnnAssign(value=None) | ast.Expr(ast.Name() | ast.List([ast.Name()])):
            return True
    return False
