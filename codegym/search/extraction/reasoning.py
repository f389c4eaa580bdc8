"""Separates a model's answer from its reasoning."""

import re

from codegym.search.extraction.masking import broken_at, masked

# The alternatives without brackets are gpt-oss's channels, from a server that strips special tokens.
_START = (
    r"<(?:think|thinking|reasoning)>|\[THINK\]|<\|channel>thought"
    r"|<\|channel\|>(?:analysis|commentary)|\A\s*analysis(?![a-z_]|[ \t]*[=.(\[,:]| [a-z])"
)
_END = (
    r"</(?:think|thinking|reasoning)>|\[/THINK\]|<channel\|>"
    r"|<\|channel\|>final[^\n]{0,40}?<\|message\|>|assistantfinal|\Afinal(?=(?:def|class|import|from) |```)"
)
_MARKER = re.compile(f"(?P<start>{_START})|{_END}")
_UNQUOTED_END = re.compile(rf"""(?<!['"])(?<![^`]`)(?:{_END})|(?:{_END})(?!['"]|`[^`])""")
_ANSWER_TAG = re.compile(r"(</?answer>)")
_END_OF_TURN = re.compile(r"<\|(?:return|end|im_end|endoftext|eot_id)\|>")


def without_reasoning(reply: str) -> str:
    """Reasoning that is never closed runs to the end. Some templates open it for the model."""
    answer = _answer(reply) if "<|" in reply or _MARKER.search(reply) else reply
    return broken_at(_ANSWER_TAG, answer) if "answer>" in answer else answer


def _answer(reply: str) -> str:
    mask = masked(reply)
    kept: list[str] = []
    position = 0
    while marker := _MARKER.search(mask, position):
        if _is_mentioned(marker):
            kept.append(reply[position : marker.end()])
        elif marker["start"]:
            kept.append(reply[position : marker.start()])
            # Reasoning is prose, in which a `#` or a quote hides nothing.
            if not (marker := _UNQUOTED_END.search(reply, marker.end())):
                return "".join(kept)
        else:
            kept.clear()
        position = marker.end()
    answer = "".join(kept) + reply[position:]
    turns_end = (end.start() for end in _END_OF_TURN.finditer(masked(answer)))
    return answer[: next((end for end in turns_end if end), None)]


def _is_mentioned(marker: re.Match[str]) -> bool:
    """Whether it stands as a word in a sentence."""
    text, (start, end) = marker.string, marker.span()
    return bool(re.fullmatch(r"\w [ .,]", text[max(start - 2, 0) : start] + text[end : end + 1]))
