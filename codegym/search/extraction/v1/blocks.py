"""Splits a model's reply into the stretches that may be code."""

import re
from typing import NamedTuple

FENCE = re.compile(r"(?P<indent>[ \t]*)(?:```+|~~~+)[ \t]*(?P<language>[\w+#-]*)[ \t]*")
PYTHON = {"py", "py3", "python", "python3"}
REASONING_START = re.compile(r"<(?:think|thinking|reasoning)>|\[THINK\]")
REASONING_END = re.compile(r"</(?:think|thinking|reasoning)>|\[/THINK\]")


class Block(NamedTuple):
    code: str
    fenced: bool
    says_python: bool


def without_reasoning(reply: str) -> str:
    """What follows the model's reasoning. Some templates open it for the model, so one tag is enough."""
    return REASONING_START.split(REASONING_END.split(reply)[-1])[0]


def code_blocks(reply: str) -> list[Block]:
    """The stretches between fence lines, but for those marked as another language. Fenced ones are last."""
    blocks: list[Block] = []
    lines: list[str] = []
    opening: re.Match[str] | None = None

    def end_block() -> None:
        indent, language = (opening["indent"], opening["language"].lower()) if opening else ("", "")
        code = "\n".join(line.removeprefix(indent) for line in lines)
        if code.strip() and (not language or language in PYTHON):
            blocks.append(Block(code, fenced=opening is not None, says_python=bool(language)))
        lines.clear()

    for line in re.split(r"\r\n?|\n", without_reasoning(reply)):
        if fence := FENCE.fullmatch(line):
            end_block()
            opening = fence if not opening or fence["language"] else None
        elif not opening and (glued := re.search(r"```(?:python3?|py)\s*$", line)):
            end_block()
            opening = FENCE.fullmatch(glued[0])
        elif opening and line.endswith("```"):
            lines.append(line.rstrip("`"))
            end_block()
            opening = None
        else:
            lines.append(line)
    end_block()
    return sorted(blocks, key=lambda block: block.fenced)


def last_code(reply: str) -> str:
    return next((block.code for block in reversed(code_blocks(reply))), "")
