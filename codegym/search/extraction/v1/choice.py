"""Picks the program from the blocks of a reply."""

import ast
import re
import textwrap
from collections.abc import Iterator

from codegym.problems.parsing import try_parse
from codegym.problems.syntax import find_function, loaded_names
from codegym.search.extraction.scopes import names_bound, names_needed
from codegym.search.extraction.v1.blocks import Block, code_blocks

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)
# Trailing prose or a cut-off example is a few statements long; trying more only costs time.
MAX_TRIMS = 30

Offer = dict[str, tuple[ast.stmt, str]]


def extract_program(reply: str, function: str, head: str, preamble: str) -> str:
    blocks = code_blocks(reply)
    if function:
        found = _definition(blocks, function, head) or _continuation(blocks, function, head)
        broken = [block for block in blocks if f"def {function}(" in block.code]
    else:
        found = _script(blocks, head)
        fenced = [block for block in blocks if block.fenced]
        broken = [block for block in fenced if block.says_python] or [
            b for b in fenced if not try_parse(b.code)
        ]
    return (found or (broken[-1].code if broken else "")).strip("\n").rstrip()


def _definition(blocks: list[Block], name: str, head: str) -> str:
    """The last block with a real body for the function, or else the last that binds its name at all."""
    candidates = [
        (block, code, module)
        for block in reversed(blocks)
        for code, module in _readings(_without_false_start(block.code, name))
        if any(_defines(statement, name) for statement in module.body)
    ]
    if not candidates:
        return ""
    block, code, module = max(candidates, key=lambda each: _has_a_body(find_function(each[2], name)))
    program = _without_examples(code, module, name)
    program = _helpers(program, _offers(blocks, unless_using={name, "input", "print"}), block) + program
    function = find_function(module, name)
    if head.startswith("class ") and function in module.body and function and _takes_self(function):
        return _back_in_class(program, head.partition("\n")[0])
    return program


def _continuation(blocks: list[Block], name: str, head: str) -> str:
    """A bare body, however it is indented, after the head that it continues."""
    signature = re.search(rf"^([ \t]*)def {re.escape(name)}\(", head, re.MULTILINE)
    indent = (signature[1] if signature else "") + "    "
    for block in reversed(blocks):
        if not head or not re.search(r"\b(return|yield)\b", block.code):
            continue
        imports, body = re.split(
            r"^(?!import |from \S+ import |\n)", block.code + "\n", maxsplit=1, flags=re.M
        )
        as_written = [body] if body[:1].isspace() else []
        # Some servers strip the space from the start of a reply.
        for indented in *as_written, textwrap.indent(textwrap.dedent(body), indent), indent + body:
            for code, module in _readings(f"{head}\n{indented}"):
                if len(code) > len(head):
                    return imports + _without_examples(code, module, name)
    return ""


def _script(blocks: list[Block], head: str) -> str:
    """The last block that, with what it needs from the others, both reads and prints."""
    offers = _offers(blocks, unless_using=set())

    def whole(block: Block) -> str:
        rest, joined = try_parse(block.code), try_parse(f"{head}\n{block.code}")
        continues = head and joined and (not rest or names_needed(rest) - names_needed(joined))
        code = f"{head}\n{block.code}" if continues else block.code
        return _helpers(code, offers, block) + code

    def rank(program: str) -> int:
        module = try_parse(program)
        if module is None or not any(isinstance(node, ast.Call) for node in ast.walk(module)):
            return 0  # prose, or a sample of output that happens to parse
        reads, prints = (
            re.search(r"\b(input|stdin|open|read)\b", program),
            re.search(r"\b(print|write)\b", program),
        )
        return 1 + bool(reads) + 2 * bool(prints)

    best = max(map(whole, reversed(blocks)), key=rank, default="")
    return best if rank(best) else ""


def _readings(text: str) -> Iterator[tuple[str, ast.Module]]:
    """The text if it parses, or else the parts of it that do: without prose before, or anything after."""
    lines = textwrap.dedent(text).split("\n")
    code_start = re.compile(r"(def|class|import|from) \w|@\w")
    first_definition = next((i for i, line in enumerate(lines) if code_start.match(line)), 0)
    top_level = [i for i, line in enumerate(lines) if line[:1].strip()]
    for start in dict.fromkeys([0, first_definition]):
        for end in [len(lines), *reversed(top_level)][:MAX_TRIMS]:
            code = "\n".join(lines[start:end])
            if end > start and (module := try_parse(code)):
                yield code, module
                break


def _without_false_start(code: str, name: str) -> str:
    """A server that ignores the prefill writes `def f(` and then the whole function again."""
    return re.sub(rf"def {re.escape(name)}\(\s*(?=def {re.escape(name)}\()", "", code)


def _defines(statement: ast.stmt, name: str) -> bool:
    members = statement.body if isinstance(statement, ast.ClassDef) else []
    return any(name in names_bound(each) for each in [statement, *members])


def _has_a_body(function: ast.FunctionDef | None) -> bool:
    def is_filler(statement: ast.stmt) -> bool:
        return isinstance(statement, ast.Pass) or isinstance(getattr(statement, "value", None), ast.Constant)

    return function is not None and any(isinstance(s, ast.Return) or not is_filler(s) for s in function.body)


def _takes_self(function: ast.FunctionDef) -> bool:
    return [parameter.arg for parameter in function.args.args[:1]] == ["self"]


def _back_in_class(program: str, class_line: str) -> str:
    """Methods that came without their class, from the first of them on."""
    before, *methods = re.split(r"^(?=def \w+\(\s*self\b)", program, maxsplit=1, flags=re.MULTILINE)
    return f"{before}{class_line}\n{textwrap.indent(''.join(methods), '    ')}" if methods else program


def _offers(blocks: list[Block], unless_using: set[str]) -> list[tuple[Block, Offer]]:
    """Each fenced block, with the statement that binds each name in it."""
    modules = ((block, try_parse(block.code)) for block in blocks if block.fenced)
    return [
        (
            block,
            {
                name: (statement, block.code)
                for statement in module.body
                if isinstance(statement, DEFINITIONS) or not loaded_names(statement) & unless_using
                for name in names_bound(statement)
            },
        )
        for block, module in modules
        if module
    ]


def _helpers(program: str, offers: list[tuple[Block, Offer]], own: Block) -> str:
    """The statements of other blocks that the program needs."""
    offered: Offer = {}
    for block, offer in offers:
        if block is not own:
            offered |= offer
    if not offered or not (module := try_parse(program)):
        return ""
    own_names = set().union(*map(names_bound, module.body))
    wanted, pending = set(), names_needed(module) & offered.keys()
    while pending:
        wanted |= pending
        statements = [offered[name][0] for name in wanted]
        needed = set().union(*(names_needed(ast.Module([each], [])) for each in statements))
        pending = (needed & offered.keys()) - wanted - own_names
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
            if loaded_names(statement) & demo_names and not isinstance(
                statement, ast.Import | ast.ImportFrom
            ):
                demo_names |= names_bound(statement)
        else:
            is_example = not _defines(statement, name) and (
                isinstance(statement, ast.Assert) or bool(loaded_names(statement) & demo_names)
            )
        if is_example:
            demo_names |= names_bound(statement)
        else:
            kept += lines[previous_end : statement.end_lineno]
        previous_end = statement.end_lineno or previous_end
    return "\n".join(kept)
