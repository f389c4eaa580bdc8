"""The names that a benchmark's own harness gives every program."""

import importlib
import re
import typing

from codegym.problems.parsing import parse_starter
from codegym.problems.syntax import free_names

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

APPS = """\
import collections, fractions, heapq, itertools, math, random, sys, time
from collections import ChainMap, Counter, OrderedDict, defaultdict, deque
from functools import lru_cache
from heapq import *
from itertools import accumulate, combinations, permutations, product
from math import ceil, cos, exp, fabs, floor, gcd, log, log2, sin, sqrt, tan
from sys import stdin, stdout
from typing import List, Tuple

class np:  # Imported on first use, since that takes longer than most tests do.
    def __getattr__(self, name):
        import numpy
        return getattr(numpy, name)

np = np()
"""


def imports_name(prelude: str, name: str | None) -> bool:
    """Whether one of the preludes above gives programs something of that name."""
    modules = {*_MODULES.split(", "), "typing", "builtins"} if "import *" in prelude else set()
    return bool(name) and any(name in (module, *dir(importlib.import_module(module))) for module in modules)


def for_starter(starter: str, prelude: str) -> str:
    """The prelude, with what a program that begins as the starter does will take for granted."""
    if re.search(r"^class Solution\b", starter, re.MULTILINE):
        return prelude if LEETCODE in prelude else LEETCODE + prelude
    types = sorted(free_names(parse_starter(starter)).intersection(typing.__all__))
    return f"from typing import {', '.join(types)}\n{prelude}" if types else prelude
