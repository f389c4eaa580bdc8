"""Puts a problem's tests in order: no duplicates, and those that the statement gives away first."""

import re
from dataclasses import replace

from codegym.problems.problem import CallTest, CodeTest, Problem, StdinTest, Test

_MIN_TELLING_LENGTH = 5
"""Arguments shorter than this turn up in a statement by chance."""
_IGNORED = str.maketrans({'"': "'", " ": None, "\t": None, "\r": None, "\n": None})


def arrange(problem: Problem) -> Problem:
    """`public` and `hidden` come in as counts of the tests as given, and go out as counts of those kept."""
    statement = _Statement(f"{problem.description}\n{problem.starter}", problem.entry_point or "")
    first_hidden = len(problem.tests) - problem.hidden
    shown: list[Test] = []
    unseen: list[Test] = []
    hidden: list[Test] = []
    known = set()
    for position, test in enumerate(problem.tests):
        identity = _identity(test)
        if identity in known:
            continue
        known.add(identity)
        if isinstance(test, CallTest):
            known.add(CallTest(test.args, None))
        if position >= first_hidden:
            hidden.append(test)
        elif position < problem.public or statement.shows(test):
            shown.append(test)
        else:
            unseen.append(test)
    return replace(problem, tests=(*shown, *unseen, *hidden), public=len(shown), hidden=len(hidden))


def _identity(test: Test) -> Test:
    return StdinTest(_lines(test.input), _lines(test.output)) if isinstance(test, StdinTest) else test


def _lines(text: str) -> str:
    return "\n".join(line.rstrip() for line in text.rstrip().split("\n"))


def _filled_lines(text: str) -> str:
    return "\n".join(filter(None, map(str.strip, text.split("\n"))))


class _Statement:
    def __init__(self, text: str, entry_point: str) -> None:
        self._entry_point = entry_point
        self._squeezed = text.translate(_IGNORED)
        self._lines = f"\n{_filled_lines(text)}\n"

    def shows(self, test: Test) -> bool:
        match test:
            case CallTest(args, expected):
                return self._shows_call([argument.translate(_IGNORED) for argument in args], expected)
            case CodeTest(source):
                calls = re.findall(
                    rf"\b{re.escape(self._entry_point)}\([^()]+\)", source.translate(_IGNORED | {32: " "})
                )
                return len(calls) == 1 and self._shows_literal_call(calls[0].replace(" ", ""))
            case StdinTest(given, printed):
                return len(given) < len(self._lines) and self._shows_text(given) and self._shows_text(printed)

    def _shows_call(self, args: list[str], expected: str | None) -> bool:
        if f"{self._entry_point}({','.join(args)})" in self._squeezed:
            return True
        parts = [*args, (expected or "").translate(_IGNORED)]
        return len("".join(args)) >= _MIN_TELLING_LENGTH and all(part in self._squeezed for part in parts)

    def _shows_literal_call(self, call: str) -> bool:
        has_variable = re.search(r"[(,][a-z_]\w*[,)]", call)
        return call in self._squeezed and not has_variable

    def _shows_text(self, text: str) -> bool:
        lines = _filled_lines(text)
        return f"\n{lines}\n" in self._lines or f"`{lines}`" in self._lines
