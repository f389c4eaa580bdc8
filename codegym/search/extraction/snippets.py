"""Cuts an answer into snippets: the stretches of code between its fences and its prose."""

import keyword
import re
from collections.abc import Iterator
from typing import NamedTuple

from codegym.problems.parsing import try_parse
from codegym.search.extraction.masking import broken_at, masked
from codegym.search.extraction.source import Source, indentation, lines_of

_FENCE = re.compile(
    r"""(?: ^(?P<indent>[ \t]*+)(?:`{3,}+|~{3,}+)
          | (?<!`)`{3,}+(?=[ \t]*+(?:[\w+-]*+[ \t]*$|python3?[ \t]+(?:def|class|import|from)[ ]))
          | (?<!`)(?P<glued>`{3,}+) )  # as after the last line of code
        (?: [ \t]*+(?P<language>py(?:thon)?[\d.]*\b|[\w+-]++(?=[ \t]*$))
            (?:(?:[ ]\w+=|[ ]?\{|:).*)? )?  # attributes, such as a file's name
        [ \t]*""",
    re.VERBOSE | re.MULTILINE | re.IGNORECASE,
)
_PYTHON = re.compile(r"i?py.*", re.IGNORECASE)
_ANY_TEXT = {"", "code", "markdown", "md", "plaintext", "text", "txt"}

_STATEMENT = re.compile(
    r"""(?:async|assert|break|class|continue|def|del|elif|global|if|import|nonlocal|pass|print|raise|return
          |while|with|yield)\b
      | (?:else|except|finally|try|match)\b.*: | for\b.*\bin\b | from[ ]\S+[ ]import\b | @\w | \.\.\.\s*$
      | [^\W\d][\w.]*+(?:\(|:[^=]*=) | \[[^(]*+\(.*\bfor\b
      | [*(\[]?[^\W\d](?:[\w.,*()\] ]|\[[^=\[]*+)*+(?:[-+/%&|^<>]*)=(?!=)""",
    re.VERBOSE,
)
_OPERAND = rf"(?!(?:{'|'.join(keyword.kwlist)}|print|match|case)\b)\w++"
# Python never has operands in a row, nor a full stop.
_SENTENCE = re.compile(rf"\b{_OPERAND} {_OPERAND} \w|[)\]] {_OPERAND}|[a-z)]\.\s*$")
_DEFINITION = re.compile(r"\s*(?:def|class) \w")
# Prose with a program's first line at its end: "Final answer: def f(x):".
_LEAD_IN = re.compile(
    r"""^[*_]*[A-Z](?=[a-z ])[^\n=]{0,300}?[:.!][*_]*+([ ]*+)
        (?=def[ ]\w+\(.*\).*: | class[ ][A-Z]\w*(?:\(.*\))?:$ | (?:from[ ][\w.]+[ ])?import[ ][\w, ]+$
          | (?:(?!int\b|str\b|float\b)[a-z][\w, ]*=|print\().*\binput\(.*\)$)""",
    re.VERBOSE | re.MULTILINE,
)
_WORDS = re.compile(
    r"\s*(?!(?:else|elif|except|case|return|yield)\b)[A-Za-z][\w']*[,.]?(?: [\w']+[,.]?)+[:.!?]?\s*"
)


class Snippet(NamedTuple):
    source: Source
    fenced: bool


class _Stretch(NamedTuple):
    text: str
    fenced: bool
    is_python: bool
    """Its fence says so, and is closed."""


def snippets(answer: str) -> Iterator[Snippet]:
    for text, fenced, is_python in _stretches(re.sub(r"\r\n?", "\n", answer)):
        if fenced and (whole := Source(text)).statements and not whole.has_labels:
            yield Snippet(whole, fenced)
            continue
        lines = list(lines_of(text if fenced else broken_at(_LEAD_IN, text)))
        runs = list(_between_prose(lines))
        if not fenced:
            runs = [part for run in runs for part in _attempts(lines, run)]
        if is_python and runs:  # prose in the middle of it is the program's own mistake
            runs = [slice(runs[0].start, runs[-1].stop)]
        yield from (Snippet(Source("\n".join(line for line, _ in lines[run])), fenced) for run in runs)


def _stretches(answer: str) -> Iterator[_Stretch]:
    """The text between one fence and the next. Other languages are left out."""
    start, indent = 0, ""
    language: str | None = None
    for fence in [*_FENCE.finditer(masked(answer)), None]:
        text = answer[start : fence.start() if fence else None]
        named = ((fence and fence["language"]) or "").lower()
        # A fence that names Python opens a block even if the last was not closed.
        opens = (language is None and not (fence and fence["glued"])) or _PYTHON.match(named)
        says_python = bool(_PYTHON.match(language or ""))
        if text.strip() and (says_python or (language or "") in _ANY_TEXT):
            text = "\n".join(line.removeprefix(indent) for line in text.split("\n")) if indent else text
            yield _Stretch(text, language is not None, says_python and bool(fence) and not opens)
        if fence:
            start = fence.end()
            language, indent = (named, fence["indent"] or "") if opens else (None, "")


def _between_prose(lines: list[tuple[str, str]]) -> Iterator[slice]:
    """Each run of lines that look like code, whether or not they parse."""
    start, brackets = 0, 0
    margin: int | None = None
    for number, (line, mask) in enumerate(lines):
        if not (code := mask.rstrip("#").strip()):
            continue
        depth = indentation(line)
        brackets = 0 if _DEFINITION.match(code) else brackets
        goes_on = margin is not None and (brackets > 0 or depth > margin)
        is_docstring = line.startswith(('"""', "'''"), depth)
        if goes_on or is_docstring or (_STATEMENT.match(code) and not _SENTENCE.search(code)):
            brackets += sum(map(code.count, "([{")) - sum(map(code.count, ")]}"))
            margin = depth if margin is None else min(margin, depth)
        else:
            if margin is not None:
                yield slice(start, number)
            start, margin, brackets = number + 1, None, 0
    if margin is not None:
        yield slice(start, len(lines))


def _attempts(lines: list[tuple[str, str]], run: slice) -> Iterator[slice]:
    """Parts a draft from the answer after it: at words that pass for code, or where the code begins again."""
    start = run.start
    opening, prints = "", False
    for number in range(run.start, run.stop):
        line, mask = lines[number]
        if _WORDS.fullmatch(mask) and not any(try_parse(f"{line.strip()}{end}") for end in ("", " pass")):
            yield from [slice(start, number)] * bool(opening)
            start, opening, prints = number + 1, "", False
        elif (
            opening
            and line == opening
            and (prints or _DEFINITION.match(line))
            and not lines[number - 1][1].strip("# ")
        ):
            yield slice(start, number)
            start, prints = number, False
        elif mask.strip("# "):
            opening, prints = opening or line, prints or "print(" in mask
    yield from [slice(start, run.stop)] * bool(opening)
