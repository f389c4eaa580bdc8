"""Finds the program in a model's reply. Later prompts quote it, so a change here is a new version."""

from codegym.search.extraction import first

EXTRACTORS = {1: first.extract_program}


def extract_program(reply: str, function: str = "", head: str = "", version: int = max(EXTRACTORS)) -> str:
    """The program in `reply`, or "" if it has none.

    `function` is the name that it must define, if any. `head` is code that a bare body continues.
    A program that does not parse is still returned, so that it can be repaired.
    """
    return EXTRACTORS[version](reply, function, head)
