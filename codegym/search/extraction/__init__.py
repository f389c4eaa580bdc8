"""Finds the program in a reply: drops the reasoning, cuts the rest into snippets, and ranks them."""

from codegym.search.extraction.choice import extract_program, last_code
from codegym.search.extraction.modules import extract_module
from codegym.search.extraction.reasoning import without_reasoning

__all__ = ["EXTRACTION_STAMP", "extract_module", "extract_program", "last_code", "without_reasoning"]

EXTRACTION_STAMP = 4
"""Marks the programs on a tape. Raise it whenever the same reply can give another program."""
