"""Every program that the snippets of a reply may stand for."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from codegym.problems.syntax import AnyImport, Function
from codegym.search.extraction.dependencies import (
    Statement,
    defines,
    statements_of,
    with_helpers,
    without_examples,
)
from codegym.search.extraction.scopes import names_needed
from codegym.search.extraction.snippets import Snippet
from codegym.search.extraction.source import (
    MAX_TRIMS,
    Source,
    dedented,
    indentation,
    indented,
    lines_of,
    with_first_line_at,
)

_DEFINED = re.compile(r"def (\w+)\s*\(")
# A server that ignores the prefill writes `def f(` and then the whole function again.
_FALSE_START = re.compile(r"def (\w+)\(\s*(?=def \1\()")
_LEADING_IMPORTS = re.compile(r"\A(?:(?:import |from \S+ import ).*\n+)*")
_DEFINITION = re.compile(r"^(?=def |class |@)", re.MULTILINE)
_CALL = re.compile(r"\w\(")
READS = re.compile(r"\b(?:input|open|read)\(|\bstdin\b")
PRINTS = re.compile(r"\b(?:print|write|writelines)\b")


@dataclass(eq=False)
class Candidate:
    """One reading of a snippet, with what it needs from the others and without its examples."""

    source: Source
    function: str
    others: Sequence[Source] = ()
    is_assembled: bool = False
    """The reply has it only in pieces: as a body without a signature, or as the parts of a script."""

    @cached_property
    def statements(self) -> list[Statement]:
        """Empty if it does not parse."""
        own, offered = statements_of(self.source), list(map(statements_of, self.others))
        if self.function:
            # An import of the function is that of an example, and would replace it.
            own = [each for each in own if not _imports_itself(each, own, self.function)]
            own = without_examples(own, self.function)
            return without_examples(with_helpers(own, offered), self.function) if offered else own
        # The variables of another script are the state of its own run.
        return with_helpers(own, [[each for each in other if each.declares] for other in offered])

    @cached_property
    def program(self) -> str:
        if not self.source.statements:
            return self.source.text
        own = set(self.source.statements)
        borrowed = "".join(f"{each.text.strip()}\n\n" for each in self.statements if each.node not in own)
        return borrowed + "\n".join(each.text for each in self.statements if each.node in own).strip("\n")

    @cached_property
    def code(self) -> str:
        """The program without its comments and layout."""
        lines = (line[: len(mask.rstrip("#"))].strip() for line, mask in lines_of(self.program))
        return "".join(f"\n{line}" for line in lines if line) + "\n"


def candidates(snippets: Sequence[Snippet], function: str, head: str) -> Iterator[Candidate]:
    """In the order of the reply."""
    for snippet in snippets:
        source = snippet.source
        others = [other.source.mended for other in snippets if other is not snippet]
        if not function:
            script = continued(source, head)
            # Without a fence, what does not parse at the end may be prose that looks like code.
            if not snippet.fenced and PRINTS.search((trimmed := script.without_broken_end()).text):
                script = trimmed
            if PRINTS.search(script.text) or (snippet.fenced and _CALL.search(script.text)):
                yield Candidate(script, function, others)
        elif definition := _as_definition(source, function, head):
            yield Candidate(definition, function, others)
        elif body := _as_body(source, function, head):
            yield Candidate(body, function, others, is_assembled=True)
    pieces = [snippet.source.mended for snippet in snippets if snippet.fenced and not function]
    pieces = [piece for piece in pieces if piece.statements]
    if len(pieces) > 1 and PRINTS.search(joined := "\n".join(piece.text for piece in pieces)):
        yield Candidate(continued(Source(joined), head), function, is_assembled=True)


def _as_definition(source: Source, name: str, head: str) -> Source | None:
    """The snippet, if it defines the function or tries to."""
    if name not in source.text:
        return None
    text, false_starts = _FALSE_START.subn("", source.text)
    source = Source(text) if false_starts else source
    if head and source.text.startswith(head) and not source.mended.statements:
        # The head was the prefill, so the model's first line is the one after it.
        source = _as_body(Source(source.text.removeprefix(head)), name, head) or source
    whole = source.without_broken_end()
    if any(defines(each, name) for each in whole.statements):
        return _in_its_class(whole, name, head)
    return source if name in _DEFINED.findall(source.text) else None


def _as_body(source: Source, name: str, head: str) -> Source | None:
    """The head with the snippet after it, if that returns something and the two parse."""
    signature = re.search(rf"^([ \t]*)def {re.escape(name)}\(", head, re.MULTILINE)
    if not signature or not re.search(r"\b(return|yield)\b", source.text):
        return None
    imports, body, helpers = _around_body(source.text)
    flush = Source(body).mended
    if not body or (flush.statements and not flush.returns):
        return None
    last = head.rpartition("\n")[2]
    next_indent = last[: indentation(last)] + "    " * last.rstrip().endswith(":")
    as_written = [body] if indentation(body) > len(signature[1]) else []
    shifted = indented(dedented(flush.text), f"{signature[1]}    ")
    for text in *as_written, shifted, with_first_line_at(body, next_indent):
        whole = Source(f"{imports}{head}\n{text.rstrip()}\n\n{helpers}").without_broken_end()
        if whole.statements and len(whole.text) > len(imports + head):
            return whole
    return None


def _around_body(text: str) -> tuple[str, str, str]:
    """The imports before a body, the body, and the helpers after it."""
    imports = "".join(_LEADING_IMPORTS.findall(text))
    for definition in islice(_DEFINITION.finditer(text, len(imports)), MAX_TRIMS):
        rest = Source(text[definition.start() :])
        if rest.statements and not rest.returns:
            return imports, text[len(imports) : definition.start()], rest.text
    return imports, text[len(imports) :], ""


def continued(source: Source, head: str) -> Source:
    """The snippet, after the head if it needs that."""
    alone = source.mended
    joined = (Source(f"{head}\n{text}") for text in (source.text, alone.text) if head)
    continued = next((each for each in joined if each.statements), None)
    if continued and (indentation(source.text) or not alone.statements or _needs(alone) - _needs(continued)):
        return alone if alone.text.startswith(head) else continued
    return alone


def _in_its_class(source: Source, name: str, head: str) -> Source:
    """Puts methods that came without their class back into it."""
    methods = [each for each in statements_of(source) if _takes_self(each.node)]
    if not head.startswith("class ") or not any(name in each.binds for each in methods):
        return source
    texts = []
    for each in statements_of(source):
        if each.node is methods[0].node:
            members = "\n".join(method.text for method in methods).lstrip("\n")
            texts += [head.partition("\n")[0], indented(members, "    ")]
        elif not _takes_self(each.node):
            texts.append(each.text)
    return Source("\n".join(texts))


def _takes_self(statement: ast.stmt) -> bool:
    return isinstance(statement, Function) and [each.arg for each in statement.args.args[:1]] == ["self"]


def _needs(source: Source) -> set[str]:
    return names_needed(ast.Module(source.statements, []))


def _imports_itself(statement: Statement, program: list[Statement], function: str) -> bool:
    if not isinstance(statement.node, AnyImport) or function not in statement.binds:
        return False
    return any(
        isinstance(each.node, Function) and function in each.binds
        for each in program[: program.index(statement)]
    )
