"""Compares programs as sequences of tokens, which are the code split on whitespace."""

import numpy as np
from rapidfuzz.distance import LCSseq, Levenshtein


def lcs(reference: str, other: str, *, contiguous: bool = False) -> float:
    """The share of the reference's tokens in the longest common subsequence, or in the longest common run."""
    ours, theirs = reference.split(), other.split()
    if not ours:
        return 0.0
    return (_longest_run(ours, theirs) if contiguous else LCSseq.similarity(ours, theirs)) / len(ours)


def led(reference: str, other: str) -> int:
    """How many tokens must be inserted, deleted or replaced."""
    return Levenshtein.distance(reference.split(), other.split())


def _longest_run(ours: list[str], theirs: list[str]) -> int:
    """RapidFuzz has no such measure, and difflib's crawls on a model that repeats itself."""
    numbers = {token: number for number, token in enumerate(theirs)}
    numbered = np.array([numbers[token] for token in theirs], np.int32)
    run_ending_at = np.zeros(len(theirs) + 1, np.int32)
    longest = 0
    for token in ours:
        run_ending_at[1:] = (run_ending_at[:-1] + 1) * (numbered == numbers.get(token, -1))
        longest = max(longest, int(run_ending_at.max()))
    return longest
