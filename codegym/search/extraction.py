"""Finds the program in a model's reply."""

import ast
import re
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

from codegym.search.syntax import names_bound, names_used, parse

FENCE = re.compile(r"(?P<indent>[ \t]*)(?:```+|~~~+)[ \t]*(?P<language>[\w+#-]*)[ \t]*")
PYTHON = {"", "py", "py3", "python", "python3"}
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)
# Trailing prose or a cut-off example is a few statements long; trying more only costs time.
MAX_TRIMS = 30


class Block(NamedTuple):
    code: str
    fenced: bool


def without_reasoning(reply: str) -> str:
    """What follows the model's reasoning. Some templates open it for the model, so one tag is enough."""
    return reply.rpartition("</think>")[2].partition("<think>")[0]


def extract_program(reply: str, function: str = "", head: str = "") -> str:
    """The program in `reply`, or "" if it has none.

    `function` is the name that it must define, if any. `head` is code that a bare body continues.
    A program that does not parse is still returned, so that it can be repaired.
    """
    blocks = code_blocks(without_reasoning(reply))
    found = _function(blocks, function, head) if function else _script(blocks, head)
    broken = [
        block.code for block in blocks if (f"def {function}(" in block.code if function else block.fenced)
    ]
    return (found or (broken[-1] if broken else "")).strip("\n").rstrip()


def code_blocks(text: str) -> list[Block]:
    """The stretches between fence lines, but for those marked as another language. The likeliest are last."""
    blocks: list[Block] = []
    lines: list[str] = []
    opening: re.Match[str] | None = None

    def end_block() -> None:
        indent = opening["indent"] if opening else ""
        code = "\n".join(line.removeprefix(indent) for line in lines)
        if code.strip() and (not opening or opening["language"].lower() in PYTHON):
            blocks.append(Block(code, fenced=opening is not None))
        lines.clear()

    for line in re.split(r"\r\n?|\n", text):
        if fence := FENCE.fullmatch(line):
            end_block()
            opening = fence if not opening or fence["language"] else None
        elif not opening and (glued := re.search(r"```(?:python3?|py)\s*$", line)):
            end_block()
            opening = FENCE.fullmatch(glued[0])
        elif opening and line.endswith("```"):
            lines.append(line.rstrip("`"))
            end_block()
            opening = None
        else:
            lines.append(line)
    end_block()
    return sorted(blocks, key=lambda block: block.fenced)


def _function(blocks: list[Block], name: str, head: str) -> str:
    for block in reversed(blocks):
        for code, module in _readings(_without_false_start(block.code, name)):
            if any(_defines(statement, name) for statement in module.body):
                others = [other.code for other in blocks if other.fenced and other is not block]
                return _helpers(module, others) + _without_examples(code, module, name)
    for block in reversed(blocks if head else []):
        for body in (block.code, textwrap.indent(block.code, "    ")):
            if re.match(r"\s*?^[ \t]+\S", body, re.MULTILINE) and re.search(r"\b(return|yield)\b", body):
                for code, module in _readings(f"{head}\n{body.lstrip(chr(10))}"):
                    if len(code) > len(head):
                        return _without_examples(code, module, name)
    return ""


def _script(blocks: list[Block], head: str) -> str:
    def rank(block: Block) -> int:
        module = parse(block.code)
        if module is None or not any(isinstance(node, ast.Call) for node in ast.walk(module)):
            return 0  # prose, or a sample of output that happens to parse
        return 2 if re.search(r"\b(input|stdin|open|read)\b", block.code) else 1

    def joined(block: Block) -> Block:
        # The rest of a program uses names that only its head binds.
        rest, whole = parse(block.code), parse(f"{head}\n{block.code}")
        if whole and not block.code.lstrip("\n").startswith(head):
            missing = _unbound(rest) - _unbound(whole) if rest else True
            return Block(f"{head}\n{block.code}", block.fenced) if missing else block
        return block

    candidates = [joined(block) if head else block for block in reversed(blocks)]
    best = max(candidates, key=rank, default=None)
    module = parse(best.code) if best and rank(best) else None
    if best is None or module is None:
        return ""
    return (
        _helpers(module, [block.code for block in blocks if block.fenced and block is not best]) + best.code
    )


def _readings(text: str) -> Iterator[tuple[str, ast.Module]]:
    """The text if it parses, or else the parts of it that do: without prose before, or anything after."""
    lines = textwrap.dedent(text).split("\n")
    code_start = re.compile(r"(def|class|import|from) \w|@\w")
    first_definition = next((i for i, line in enumerate(lines) if code_start.match(line)), 0)
    top_level = [i for i, line in enumerate(lines) if line[:1].strip()]
    for start in dict.fromkeys([0, first_definition]):
        for end in [len(lines), *reversed(top_level)][:MAX_TRIMS]:
            code = "\n".join(lines[start:end])
            if end > start and (module := parse(code)):
                yield code, module
                break


def _without_false_start(code: str, name: str) -> str:
    """A server that ignores the prefill writes `def f(` and then the whole function again."""
    return re.sub(rf"def {re.escape(name)}\(\s*(?=def {re.escape(name)}\()", "", code)


def _defines(statement: ast.stmt, name: str) -> bool:
    members = statement.body if isinstance(statement, ast.ClassDef) else []
    return any(name in names_bound(each) for each in [statement, *members])


def _unbound(module: ast.Module) -> set[str]:
    return names_used(module).difference(*map(names_bound, module.body))


def _helpers(module: ast.Module, other_blocks: list[str]) -> str:
    """The definitions in other blocks that the program needs."""
    offered = {
        name: (statement, code)
        for code in other_blocks
        if (other := parse(code))
        for statement in other.body
        if isinstance(statement, DEFINITIONS) or not names_used(statement) & {"input", "print"}
        for name in names_bound(statement)
    }
    bound = set().union(*map(names_bound, module.body))
    wanted = names_used(module) - bound
    while (
        more := {n for name in wanted & offered.keys() for n in names_used(offered[name][0])} - bound - wanted
    ):
        wanted |= more
    sources = [_source(code, statement) for name, (statement, code) in offered.items() if name in wanted]
    return "".join(f"{source}\n\n" for source in dict.fromkeys(sources))


def _source(code: str, statement: ast.stmt) -> str:
    return "\n".join(code.split("\n")[_first_line(statement) - 1 : statement.end_lineno])


def _first_line(statement: ast.stmt) -> int:
    return min(node.lineno for node in [statement, *getattr(statement, "decorator_list", [])])


def _without_examples(code: str, module: ast.Module, name: str) -> str:
    """Drops top-level statements that try the function out, with the comments above them."""
    lines = code.split("\n")
    demo_names = {name, "print", "input", "__name__"}
    kept: list[str] = []
    previous_end = 0
    for statement in module.body:
        if _defines(statement, name):
            demo_names |= names_bound(statement)
        if isinstance(statement, DEFINITIONS):
            is_example = False
            if names_used(statement) & demo_names and not isinstance(statement, ast.Import | ast.ImportFrom):
                demo_names |= names_bound(statement)
        else:
            is_example = not _defines(statement, name) and (
                isinstance(statement, ast.Assert) or bool(names_used(statement) & demo_names)
            )
        if is_example:
            demo_names |= names_bound(statement)
        else:
            kept += lines[previous_end : statement.end_lineno]
        previous_end = statement.end_lineno or previous_end
    return "\n".join(kept)
