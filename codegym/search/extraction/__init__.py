"""Finds the program in a model's reply. Later prompts quote it, so any change here is a new version."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from codegym.search.extraction.v1 import blocks as blocks_1
from codegym.search.extraction.v1 import choice as choice_1
from codegym.search.extraction.v2 import choice as choice_2
from codegym.search.extraction.v2 import reasoning as reasoning_2


class Extractor(NamedTuple):
    program: Callable[[str, str, str, str], str]
    without_reasoning: Callable[[str], str]
    last_code: Callable[[str], str]
    """The last stretch of code in a reply, whatever it defines."""


EXTRACTORS = {
    1: Extractor(choice_1.extract_program, blocks_1.without_reasoning, blocks_1.last_code),
    2: Extractor(choice_2.extract_program, reasoning_2.without_reasoning, choice_2.last_code),
}


@lru_cache(maxsize=128)  # a strong model often repeats a reply word for word
def extract_program(
    reply: str, function: str = "", head: str = "", version: int = max(EXTRACTORS), preamble: str = ""
) -> str:
    """The program in `reply`, or "" if it has none.

    `function` is the name that it must define, if any. `head` is code that a bare body continues, and
    `preamble` code that will go before it. A program that does not parse is still returned, to be repaired.
    """
    return EXTRACTORS[version].program(reply, function, head, preamble)
