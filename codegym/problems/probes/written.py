"""The inputs in what a model wrote. Its expected answers are often wrong, and are never read."""

import ast
import re
from collections import Counter
from collections.abc import Iterable

from codegym.problems.literals import parse_literal, to_source
from codegym.problems.parsing import try_parse
from codegym.problems.probes.signature import function_of
from codegym.problems.problem import Probe, Problem

MOST_WRITTEN = 100
_MAX_LENGTH = 2000

_PLAIN = r"""[^()'"]++|'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""
_ARGUMENTS = rf"(?:{_PLAIN}|\((?:{_PLAIN}|\((?:{_PLAIN})*+\))*+\))*+"
_BLOCK = re.compile(r"^```[^\n]*\n(.*?)^```", re.MULTILINE | re.DOTALL)


def probes_in(texts: Iterable[str], problem: Problem) -> tuple[Probe, ...]:
    """Calls of the function, or code blocks of standard input. Those that more texts hold come first."""
    name = problem.entry_point
    pattern = re.compile(rf"\b{re.escape(name)}(\({_ARGUMENTS}\))") if name else _BLOCK
    counts = Counter(each for text in texts for each in dict.fromkeys(pattern.findall(text)))
    function = function_of(problem)
    probes: dict[Probe, None] = {}
    for text, _ in counts.most_common():
        if len(probes) == MOST_WRITTEN:
            break
        if len(text) <= _MAX_LENGTH and (probe := arguments_of(f"f{text}", function) if name else text):
            probes[probe] = None
    return tuple(probes)


def arguments_of(call: str, function: ast.FunctionDef | None) -> tuple[str, ...] | None:
    """None unless it is one call that gives literals, and fits the function's signature if that is known."""
    match (tree := try_parse(call.strip())) and tree.body:
        case [ast.Expr(ast.Call(_, positional, keywords))]:
            names = [each.arg for each in function.args.args] if function else []
            named = {keyword.arg: keyword.value for keyword in keywords}
            try:
                values = positional + [named[name] for name in names[len(positional) :][: len(named)]]
                arguments = tuple(to_source(parse_literal(value)) for value in values)
            except (KeyError, ValueError):
                return None
            is_whole = len(arguments) == len(positional) + len(keywords)
            return arguments if is_whole and fits(arguments, function) else None
    return None


def fits(arguments: tuple[str, ...], function: ast.FunctionDef | None) -> bool:
    if not function or function.args.vararg:
        return True
    return 0 <= len(function.args.args) - len(arguments) <= len(function.args.defaults)
