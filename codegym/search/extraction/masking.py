"""Hides what a reply only quotes, so that a fence or a tag in a string is not taken for a marker."""

import re

# A quote that touches a word from outside is an apostrophe.
_ON_ONE_LINE = r"""
    (?<![\w\\])[rRbBfFuU]{0,2}(?P<quote>['"])(?:(?!(?P=quote))[^\\\n]|\\.)*+(?P=quote)(?!\w)
    | (?<!`)`[^`\n]++`(?!`)
    | (?P<comment>\#[^\n]*)
"""
_QUOTED_ON_ONE_LINE = re.compile(_ON_ONE_LINE, re.VERBOSE | re.DOTALL)
_QUOTED = re.compile(
    r"""(?=['"`\#rRbBfFuU])(?:
    [rRbBfFuU]{0,2}(?P<triple>'{3}|"{3})(?:[^\\'"]++|\\.|(?!(?P=triple)).)*+(?P<closed>(?P=triple))? |"""
    + _ON_ONE_LINE
    + ")",
    re.VERBOSE | re.DOTALL,
)


def masked(text: str) -> str:
    """The text at the same length, with `"` all over strings and inline code, and `#` all over comments.

    After a stray triple quote nobody can tell which lines are in a string, so then none is.
    """
    has_stray_quote = False

    def cover(match: re.Match[str]) -> str:
        nonlocal has_stray_quote
        has_stray_quote |= match.lastgroup == "triple"
        return ("#" if match["comment"] else '"') * len(match[0])

    mask = _QUOTED.sub(cover, text)
    return _QUOTED_ON_ONE_LINE.sub(cover, text) if has_stray_quote else mask


def broken_at(pattern: re.Pattern[str], text: str) -> str:
    """With a line break for the pattern's first group, wherever that is not quoted."""
    cuts = [0, *(edge for match in pattern.finditer(masked(text)) for edge in match.span(1)), len(text)]
    return "\n".join(text[start:end] for start, end in zip(cuts[::2], cuts[1::2], strict=True))
