"""Finds the action in what a language model wrote."""

import json
import re
import string
from collections.abc import Iterator

from codegym.search.extraction.reasoning import without_reasoning

TOOL = "act"
SEARCHED_CHARACTERS = 8000
"""At the end of the answer."""

_DECORATION = string.whitespace + "`*\"'>-.$"
_LABEL = re.compile(r"(?:action|answer)\W{0,9}:", re.IGNORECASE)
_ANSWER_TAG = re.compile(r"<(/?)answer>", re.IGNORECASE)
_MARKED = re.compile(
    r"<action>(?P<tagged>(?:(?!<action>).)*?)(?:</action>|\Z)"
    r"|\\boxed\s*\{(?P<boxed>(?:[^{}]|\{[^{}]*\})*)\}"
    r'|\{(?=\s*")',
    re.DOTALL,
)
_LATEX_MARKUP = re.compile(r"\\(?:text|math|operatorname)[a-z]*|[{}]|\\(?=_)")
_LATEX_SPACE = re.compile(r"\\q?quad|\\[ ,;:]|~")


def readings(reply: str) -> Iterator[str]:
    """Outside the reasoning: the last line, and then the last action that is marked as one."""
    # Renamed, since `without_reasoning` drops answer tags.
    answer = without_reasoning(_ANSWER_TAG.sub(r"<\1action>", reply))[-SEARCHED_CHARACTERS:]
    yield _last_line(answer)
    yield _last_line(_last_marked(answer))


def _last_line(text: str) -> str:
    line = _LABEL.split(text.strip(_DECORATION).rpartition("\n")[2])[-1]
    return " ".join(line.strip(_DECORATION).split())


def _last_marked(text: str) -> str:
    found, position = "", 0
    while mark := _MARKED.search(text, position):
        position = mark.end()
        if mark["tagged"] is not None:
            found = _last_marked(mark["tagged"]) or mark["tagged"]
        elif mark["boxed"] is not None:
            found = _LATEX_MARKUP.sub("", _LATEX_SPACE.sub(" ", mark["boxed"]))
        else:
            try:
                call, position = json.JSONDecoder().raw_decode(text, mark.start())
                found = _called(call) or found
            except (ValueError, RecursionError):
                continue
    return found


def _called(call: object) -> str:
    """A call of `TOOL` or of a move by its name, in any provider's envelope, or its arguments alone."""
    if isinstance(call, str):
        return _called(json.loads(call or "{}"))
    if not isinstance(call, dict):
        return _called(call[-1]) if isinstance(call, list) and call else ""
    if inner := call.get("tool_calls") or call.get("function"):
        return _called(inner)
    for key in call.keys() & {"arguments", "parameters", "input", "args"}:
        given = json.loads(call[key] or "{}") if isinstance(call[key], str) else call[key]
        return _called({"move": call.get("name")} | given) if isinstance(given, dict) else ""
    if not (move := call.get("action") or call.get("operator") or call.get("move")):
        return ""
    model, node = call.get("model"), None if move == "stop" else call.get("node")
    return f"{move}{f'@{model}' * bool(model)}{f' {node}' * (node is not None)}"
