"""Standard input as arguments and back, so that a changed input keeps its counts and its lines."""

import re
from dataclasses import dataclass, replace
from typing import Any

from codegym.problems.probes.signature import Arguments

Lines = list[list[str]]

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")
_MAX_LINES = 6


@dataclass(frozen=True)
class Layout:
    """Some lines, then perhaps a table whose number of rows one of them gives."""

    examples: list[Arguments]
    widths: tuple[int | None, ...]
    """How many arguments each line holds, or None where it is one list."""
    has_cases: bool = False
    """Whether a first line counts the cases, each of which has this layout."""

    def text(self, arguments: Arguments) -> str:
        lines, rest = [[1]] * self.has_cases, arguments
        for width in self.widths:
            lines.append(rest[:width] if width else rest[0])
            rest = rest[width or 1 :]
        lines += [row if isinstance(row, list) else [row] for table in rest for row in table]
        return "".join(" ".join(map(str, line)) + "\n" for line in lines)


def layout_of(inputs: list[str]) -> Layout | None:
    """None unless one layout explains the number of lines and of words in all of them."""
    texts = [[line.split() for line in text.strip().split("\n")] for text in inputs]
    if not texts or not all(line for lines in texts for line in lines):
        return None
    cases = list(map(_cases, texts))
    if all(cases) and max(map(len, cases)) > 1 and (layout := _layout([c for each in cases for c in each])):
        return replace(layout, has_cases=True)
    return _layout(texts)


def _cases(lines: Lines) -> list[Lines]:
    """Empty unless the first line could count cases of equally many lines."""
    [count, *others], rest = lines[0], lines[1:]
    if others or not _INTEGER.fullmatch(count) or not 0 < int(count) <= len(rest) or len(rest) % int(count):
        return []
    size = len(rest) // int(count)
    return [rest[start : start + size] for start in range(0, len(rest), size)] if size > 1 else []


def _layout(texts: list[Lines]) -> Layout | None:
    columns: list[list[Any]] = []
    """Each argument's value in each example."""
    widths: list[int | None] = []
    while any(rests := [lines[len(widths) :] for lines in texts]):
        if table := _table(rests, columns):
            columns.append(table)
            break
        if not all(rests) or len(widths) == _MAX_LINES:
            return None
        lines = [rest[0] for rest in rests]
        lengths = list(map(len, lines))
        counts_itself = all(line[0] == str(len(line) - 1) for line in lines)
        is_free = not columns and len(set(lengths)) > 1 and not counts_itself
        if is_free or (lengths in columns and max(lengths) > 1):
            columns.append(_typed(lines, columns))
            widths.append(None)
        elif len(set(lengths)) == 1:
            for words in zip(*lines, strict=True):
                columns.append([word for [word] in _typed([[word] for word in words], columns)])
            widths.append(lengths[0])
        else:
            return None
    return Layout([list(arguments) for arguments in zip(*columns, strict=True)], tuple(widths))


def _table(rests: list[Lines], columns: list[list[Any]]) -> list[list[Any]] | None:
    heights, widths = list(map(len, rests)), [{len(row) for row in rows} for rows in rests]
    if max(heights) < 2 or any(len(each) != 1 for each in widths):
        return None
    is_wide = max(map(max, widths)) > 1
    is_counted = heights in columns or (is_wide and [height + 1 for height in heights] in columns)
    if not is_counted or not (len(set(map(max, widths))) == 1 or list(map(max, widths)) in columns):
        return None
    words = _typed([[word for row in rows for word in row] for rows in rests], columns)
    return [
        [flat[start : start + width] for start in range(0, len(flat), width)] if is_wide else flat
        for flat, [width] in zip(words, widths, strict=True)
    ]


def _typed(examples: list[list[str]], columns: list[list[Any]]) -> list[list[Any]]:
    """Digits are text if an earlier number gives their length, as with a string of bits."""
    lengths = [len(words[0]) for words in examples]
    is_text = max(lengths) > 2 and lengths in columns
    if is_text or not all(_INTEGER.fullmatch(word) for words in examples for word in words):
        return list(examples)
    return [list(map(int, words)) for words in examples]
