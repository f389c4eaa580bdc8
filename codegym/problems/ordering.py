"""Puts a problem's tests in order: no duplicates, and those that the statement gives away first."""

import re
from dataclasses import replace

from codegym.problems.problem import CallTest, CodeTest, Problem, StdinTest, SuiteTest, Test

_MIN_TELLING_LENGTH = 5
"""Arguments shorter than this turn up in a statement by chance."""
_IGNORED = str.maketrans({'"': "'", " ": None, "\t": None, "\r": None, "\n": None})


def arrange(problem: Problem, knows_examples: bool = False) -> Problem:
    """`public` and `hidden` come in as counts of the tests as given, and go out as counts of those kept.

    Unless the format `knows_examples`, the statement is searched for more tests that it shows.
    """
    statement = _Statement(f"{problem.description}\n{problem.starter}", problem.entry_point or "")
    first_hidden = len(problem.tests) - problem.hidden
    shown: list[Test] = []
    hinted: list[Test] = []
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
        elif position < problem.public or (not knows_examples and statement.shows(test)):
            shown.append(test)
        elif not knows_examples and statement.has_values_of(test):
            hinted.append(test)
        else:
            unseen.append(test)
    return replace(problem, tests=(*shown, *hinted, *unseen, *hidden), public=len(shown), hidden=len(hidden))


def _identity(test: Test) -> Test:
    return StdinTest(_lines(test.input), _lines(test.output)) if isinstance(test, StdinTest) else test


def _values(test: CallTest) -> list[str]:
    return [value.translate(_IGNORED) for value in (*test.args, test.expected or "")]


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
            case SuiteTest():  # They keep pytest's order, on which they may depend.
                return False
            case CallTest():
                return self._shows_call(test)
            case CodeTest(source):
                calls = re.findall(
                    rf"\b{re.escape(self._entry_point)}\([^()]+\)", source.translate(_IGNORED | {32: " "})
                )
                return len(calls) == 1 and self._shows_literal_call(calls[0].replace(" ", ""))
            case StdinTest(given, printed):
                return len(given) < len(self._lines) and self._shows_text(given) and self._shows_text(printed)

    def has_values_of(self, test: Test) -> bool:
        """Perhaps by chance, so such a test is not public, but it is the last to be held out."""
        if not isinstance(test, CallTest):
            return False
        *args, expected = _values(test)
        is_telling = len("".join(args)) >= _MIN_TELLING_LENGTH
        return is_telling and all(value in self._squeezed for value in (*args, expected))

    def _shows_call(self, test: CallTest) -> bool:
        """As a call, or as its arguments and then its result in a sentence."""
        if f"{self._entry_point}({','.join(test.args)})".translate(_IGNORED) in self._squeezed:
            return True
        if not self.has_values_of(test):
            return False
        position = 0
        for value in _values(test):
            whole = re.compile(rf"(?<!\d){re.escape(value)}" if value[:1].isdigit() else re.escape(value))
            if not (found := whole.search(self._squeezed, position)):
                return False
            position = found.end()
        return True

    def _shows_literal_call(self, call: str) -> bool:
        has_variable = re.search(r"[(,][a-z_]\w*[,)]", call)
        return call in self._squeezed and not has_variable

    def _shows_text(self, text: str) -> bool:
        lines = _filled_lines(text)
        return f"\n{lines}\n" in self._lines or f"`{lines}`" in self._lines
