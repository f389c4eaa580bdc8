"""The one rule for choosing among the candidates of a reply."""

import ast
import builtins
import importlib
import sys
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from codegym.problems.syntax import find_function
from codegym.search.extraction.candidates import PRINTS, READS, Candidate, candidates
from codegym.search.extraction.dependencies import statements_of, unbound
from codegym.search.extraction.reasoning import without_reasoning
from codegym.search.extraction.snippets import Snippet, snippets
from codegym.search.extraction.source import Source

# Only a model that repeats itself writes more, and ranking them takes quadratic time.
MAX_SNIPPETS = 100
_USUAL_MODULES = ("bisect", "collections", "functools", "heapq", "itertools", "math", "typing")
# Benchmarks import these for a program, and to forget an import is no sign of an outline.
_STANDARD_NAMES = {*vars(builtins), *sys.stdlib_module_names}.union(
    *(dir(importlib.import_module(name)) for name in _USUAL_MODULES)
)


class Rank(NamedTuple):
    """The greatest wins, so each field decides only among candidates that tie on those above it."""

    answers: bool
    """The function has a real body, or the script runs and prints."""
    fits: bool
    """The function is where the judge looks for it, or the script reads its input."""
    parses: bool
    is_whole: bool
    """It is no outline or excerpt: it defines what it uses, has no `...`, and is no part of another."""
    is_as_written: bool
    """It did not have to be assembled from pieces."""
    position: int


@lru_cache(maxsize=128)  # a strong model often repeats a reply word for word
def extract_program(reply: str, function: str = "", head: str = "", preamble: str = "") -> str:
    """The program in `reply`, or "" if it has none.

    `function` is the name that it must define, if any. `head` is code that a bare body continues, and
    `preamble` code that will go before it. A program that does not parse is still returned, to be repaired.
    """
    found = list(candidates(distinct_snippets(reply), function, head))
    if len(found) > 1:
        given = _STANDARD_NAMES.union(*(each.binds for each in statements_of(Source(preamble))))
        return max(found, key=lambda each: _rank(each, found, function, given)).program
    return found[0].program if found else ""


def distinct_snippets(reply: str) -> list[Snippet]:
    """Each where it last stands in the answer."""
    last_first = list(snippets(without_reasoning(reply)))[::-1]
    return list({each.source.text: each for each in last_first}.values())[:MAX_SNIPPETS][::-1]


def last_code(reply: str) -> str:
    """The last stretch of code in a reply, whatever it defines."""
    fenced_last = sorted(snippets(without_reasoning(reply)), key=lambda snippet: snippet.fenced)
    return fenced_last[-1].source.text if fenced_last else ""


def _rank(candidate: Candidate, found: Sequence[Candidate], function: str, given: set[str]) -> Rank:
    program, statements = candidate.program, candidate.statements
    module = ast.Module([each.node for each in statements], [])
    if function:
        answers = not statements or _has_a_body(find_function(module, function), module)
        fits = not statements or any(each.binds & {function, "Solution"} for each in statements)
    else:
        runs = not statements or any(each.calls_something for each in statements)
        answers, fits = runs and bool(PRINTS.search(program)), bool(READS.search(program))
    is_whole = not (
        unbound(statements) - given
        or ("..." in program and any(map(_is_ellipsis, ast.walk(module))))
        or any(_is_excerpt(candidate, other) for other in found if function or not other.is_assembled)
    )
    return Rank(answers, fits, bool(statements), is_whole, not candidate.is_assembled, found.index(candidate))


def _has_a_body(function: ast.FunctionDef | None, module: ast.Module) -> bool:
    if function is None:
        # It is bound in another way, such as `f = lambda x: x`.
        values = (each.value for each in module.body if isinstance(each, ast.Assign))
        return any(not isinstance(value, ast.Constant) for value in values)
    return not all(map(is_filler, function.body))


def is_filler(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Pass | ast.Raise) or (
        isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    )


def _is_ellipsis(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr | ast.Assign | ast.Return) and getattr(node.value, "value", None) is ...


def _is_excerpt(candidate: Candidate, other: Candidate) -> bool:
    return bool(other.statements) and candidate.code != other.code and candidate.code in other.code
