"""Evaluates lines one by one. Its source is sent to the sandbox, so it imports nothing of codegym."""

import copy
import hashlib
import json
import re
import signal
from typing import Any

LINE_SECONDS = 0.2
VALUE_CHARACTERS = 300


def abbreviated(text: str) -> str:
    if len(text) <= VALUE_CHARACTERS:
        return text
    return f"{text[:100]}...{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:16]}"


def describe(value: object) -> str:
    if isinstance(value, re.Match):
        return abbreviated(f"Match{(value[0], *value.groups())!r} at {value.regs} {value.re.groupindex}")
    text = repr(value)
    if re.search(r" at 0x[0-9a-f]+|^<(module|built-in) |\n", text):
        raise TypeError("The value cannot be shown the same way twice.")
    return abbreviated(text)


def trace(preamble: str, arguments: dict[str, Any], lines: list[tuple[str, str]]) -> str:
    """JSON of each line's value. A line is left out if it fails or changes an earlier variable."""
    values: dict[str, str] = {}

    def start_over() -> dict[str, Any]:
        scope: dict[str, Any] = {}
        exec(preamble, scope)
        scope.update(copy.deepcopy(arguments))
        for name, expression in lines:
            if name in values:
                scope[name] = eval(expression, scope)
        return scope

    def interrupt(*_: object) -> None:
        raise TimeoutError

    signal.signal(signal.SIGVTALRM, interrupt)
    scope = start_over()
    given = {name: describe(scope[name]) for name in arguments}
    for name, expression in lines:
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, LINE_SECONDS)
            try:
                scope[name] = eval(expression, scope)
                text = describe(scope[name])
                harmless = all(describe(scope[earlier]) == held for earlier, held in (given | values).items())
            finally:
                signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        except BaseException:
            harmless = False
        if harmless:
            values[name] = text
        else:
            scope = start_over()
    return json.dumps(values)
