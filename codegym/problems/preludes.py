"""The names that a benchmark's own harness gives every program."""

_MODULES = (
    "string, re, datetime, collections, heapq, bisect, copy, math, random, statistics, itertools, functools, "
    "operator, io, sys, json"
)

LEETCODE = (
    # `builtins` is last, so that `pow`, `open` and `compile` stay Python's own.
    "".join(f"from {module} import *\n" for module in ["typing", *_MODULES.split(", "), "builtins"])
    + f"import {_MODULES}\nsys.setrecursionlimit(50_000)\n"
)
"""What programs written for LeetCode take for granted, as LiveCodeBench's harness lists it."""
