"""Finds a whole module in a reply. Tests may import any name of it, so only what tries it out is dropped."""

import ast
import re
from collections.abc import Collection, Sequence

from codegym.problems.syntax import AnyImport, Definition, Function
from codegym.search.extraction.candidates import continued
from codegym.search.extraction.choice import distinct_snippets, is_filler
from codegym.search.extraction.dependencies import Statement, statements_of, with_needs

_DEFINED = re.compile(r"^(?:(?:async def|def|class) (\w+)|(\w+) *(?::.*)?=)", re.MULTILINE)


def extract_module(reply: str, module: str, names: Sequence[str], statement: str = "", head: str = "") -> str:
    """The module in `reply`, or "" if it has none.

    It should define `names`, and keeps any other variable that the task's `statement` mentions.
    """
    kept = {*names, *re.findall(r"\w+", statement)}
    snippets = distinct_snippets(reply)
    sources = [continued(each.source, head).without_broken_end() for each in snippets]
    parts = [_without_examples(statements_of(source), module, names, kept) for source in sources]

    def rank(number: int) -> tuple[int, bool, bool, int]:
        part, source = parts[number], sources[number]
        if source.statements:
            defined = {name for each in part if _is_written(each) for name in each.binds}
        else:
            defined = {first or second for first, second in _DEFINED.findall(source.text)}
        count = len(defined.intersection(names) if names else defined)
        return count, bool(source.statements), bool(defined), number

    best = max(range(len(sources)), key=rank, default=None)
    if best is None:
        return ""
    count, _, defines_something, _ = rank(best)
    is_stub = any(each.binds.intersection(names) for each in parts[best])
    if not (count or is_stub or (defines_something and snippets[best].fenced)):
        return ""
    if not sources[best].statements:
        return sources[best].text
    # The other snippets add what it lacks. Of two that define a name, the later is the correction.
    chosen = set(parts[best])
    for part in parts[::-1]:
        bound = {name for each in chosen for name in each.binds}
        chosen.update(each for each in part if _is_wanted(each, kept) and each.binds - bound)
    bound = {name for each in chosen for name in each.binds}
    others = [each for part in parts for each in part if each in chosen or bound.isdisjoint(each.binds)]
    chosen = with_needs(chosen, others)
    texts = ("\n".join(each.text for each in part if each in chosen).strip("\n") for part in parts)
    return "\n\n".join(filter(None, texts))


def _is_written(statement: Statement) -> bool:
    """Whether it is more than an import, or a stub that the model has repeated."""
    functions = [node for node in ast.walk(statement.node) if isinstance(node, Function)]
    is_stub = bool(functions) and all(is_filler(each) for function in functions for each in function.body)
    return not (is_stub or isinstance(statement.node, AnyImport))


def _is_wanted(statement: Statement, kept: set[str]) -> bool:
    """Whether a test may import it."""
    is_named = any(name in kept or name.isupper() for name in statement.binds)
    return isinstance(statement.node, Definition) or (is_named and not isinstance(statement.node, AnyImport))


def _without_examples(
    statements: list[Statement], module: str, names: Collection[str], kept: set[str]
) -> list[Statement]:
    """Drops tests, what reads or prints as the module is imported, and the calls that are made for those."""
    tests = {each for each in statements if _is_test(each, module, names)}
    rest = [each for each in statements if each not in tests]
    essential = with_needs([each for each in rest if each.declares or _is_wanted(each, kept)], rest)
    examples = tests | {each for each in rest if not each.declares and _tries_out(each, each in essential)}
    examples |= {each for each in with_needs(examples, rest) - essential if each.calls_something}
    gone = {name for each in rest if each.declares and each.looks_outside for name in each.binds}
    gone.difference_update(names)
    remaining: list[Statement] = []
    for each in statements:
        if each in examples or (not each.declares and each.needs & gone):
            gone |= each.binds.difference(*(other.binds for other in remaining))
        else:
            remaining.append(each)
    return remaining


def _tries_out(statement: Statement, is_essential: bool) -> bool:
    shows = (
        "print" in statement.mentions or "main" in statement.runs or isinstance(statement.node, ast.Assert)
    )
    return statement.looks_outside or (shows and not (is_essential and statement.binds))


def _is_test(statement: Statement, module: str, names: Collection[str]) -> bool:
    match statement.node:
        case ast.ImportFrom(str(origin), aliases):
            takes_its_names = any(each.name in (*names, "*") for each in aliases)
            return origin in (module, "solution") or (origin.endswith(f".{module}") and takes_its_names)
        case ast.Import(aliases):
            return any(each.name == module for each in aliases)
        case ast.FunctionDef(name) | ast.ClassDef(name) if name not in names:
            checks = any(isinstance(node, ast.Assert) for node in ast.walk(statement.node))
            return "TestCase" in statement.mentions or (name.lower().startswith("test") and checks)
    return False
