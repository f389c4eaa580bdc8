"""One iteration of within-prompt search: sample lines, rename, execute, drop duplicates, slice."""

import ast
import json
import re
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import zip_longest
from pathlib import Path

from codegym.models import Request
from codegym.problems import CallTest
from codegym.problems.parsing import parse_expression, try_parse
from codegym.problems.syntax import find_function
from codegym.search.attempt import Attempt, Draft
from codegym.search.bloat import tracer
from codegym.search.bloat.program import BloatedProgram, Variable
from codegym.search.bloat.prompting import examples_of, request_for
from codegym.search.bloat.renaming import UNWRITABLE, expression_of, renamed, variable, written
from codegym.search.bloat.splitting import single_assignments
from codegym.search.extraction import extract_program, last_code
from codegym.search.operators import Draw, Operator, Prompt
from codegym.search.prompts import Prompter
from codegym.search.settings import Settings
from codegym.search.starter_code import function_name


class Bloat(Operator):
    name, settings = "bloat", ("bloat_samples", "bloat_lines", "bloat_shown", "bloat_comments")

    def cost(self, settings: Settings) -> int:
        return settings.bloat_samples

    def prompt(self, prompter: Prompter, parent: Attempt) -> Prompt | None:
        program = _empty_program(prompter) if parent.is_root else parent.draft.bloated
        if program is None:
            return None
        request = self.request(prompter, program)
        # An iteration that adds no line repeats its prompt, and still deserves tries of its own.
        return Prompt(request, prompter.settings.bloat_samples, after=f"iteration {program.iterations}")

    def request(self, prompter: Prompter, program: BloatedProgram) -> Request:
        return request_for(prompter, program)

    def draft(self, prompter: Prompter, parent: Attempt, draw: Draw) -> Draft:
        before = parent.draft.bloated or _empty_program(prompter)
        assert before is not None
        program = replace(before, iterations=before.iterations + 1, older_lines=len(before.lines))
        for reply in draw.replies:
            lines = _new_lines(prompter, draw.request.prefill, reply.text, before)
            program = _with_new_values(program, _executed(lines, before, prompter, draw))
        if limit := prompter.settings.bloat_lines:
            program = replace(program, lines=program.lines[: len(before.lines) + limit])

        examples = examples_of(prompter)
        best = max(reversed(program.variables), key=lambda each: _matches(each, examples), default=None)
        if best is None or not (program.lines or _matches(best, examples)):
            return Draft(bloated=program)
        return Draft(prompter.starter.preamble + program.slice(best.name), bloated=program)


def _empty_program(prompter: Prompter) -> BloatedProgram | None:
    examples = examples_of(prompter)
    if len(examples) < len(prompter.problem.tests) or all(test.expected is None for test in examples):
        return None
    columns = list(zip_longest(*(test.args for test in examples), fillvalue="None"))
    names = [name for name in prompter.starter.parameters if name != "self"]
    if len(names) < len(columns) or any(re.fullmatch(r"(v|new)\d+", name) for name in names):
        names = [chr(ord("a") + i) if i < 26 else f"a{i}" for i in range(len(columns))]
    required = min(len(test.args) for test in examples)
    parameters = tuple(
        Variable(names[i], "" if i < required else "None", tuple(map(tracer.abbreviated, column)))
        for i, column in enumerate(columns)
    )
    return BloatedProgram(function_name(prompter.problem), parameters)


def _new_lines(prompter: Prompter, prefill: str, reply: str, program: BloatedProgram) -> list[Variable]:
    # A reply that was begun as `v3 =` keeps its own lines, since the next prompt numbered them so.
    with_parts = not prompter.settings.bloat_lines and not prefill.endswith("=")
    split = partial(single_assignments, program=program, with_parts=with_parts)
    if (lead := prefill.rpartition("\n")[2]).startswith(" "):
        # However many spaces the model adds to a bare indent, its first line is at the function's level.
        first = f"    {reply.lstrip(' ')}" if lead.isspace() else lead + reply
        return split(re.split(r"\n(?=\S)", first)[0])
    reply = prefill + reply
    code = extract_program(reply, program.function)
    if (module := try_parse(code)) and (function := find_function(module, program.function)):
        imports = [each for each in module.body if isinstance(each, ast.Import | ast.ImportFrom)]
        statements = []
        for statement in imports + function.body:
            with suppress(*UNWRITABLE):
                statements.append(ast.unparse(statement))
        return split("\n".join(statements), parameters=_parameters(function))
    # The lines alone, or a function that was cut off.
    if not code:
        return split(last_code(reply))
    *before, body = re.split(r"^[ \t]*+(def .*+)\n", code, flags=re.MULTILINE)
    header = try_parse(f"{before[-1]}\n pass") if before else None
    function = find_function(header, program.function) if header else None
    return split(body, parameters=_parameters(function) if function else ())


def _parameters(function: ast.FunctionDef) -> list[str]:
    given = function.args.posonlyargs + function.args.args
    return [parameter.arg for parameter in given if parameter.arg != "self"]


def _executed(
    lines: list[Variable], program: BloatedProgram, prompter: Prompter, draw: Draw
) -> list[Variable]:
    """The lines that ran on every example, with their values."""
    if not lines:
        return []
    to_run = program.needed_for(name for line in lines for name in line.uses) + lines
    preamble = prompter.starter.preamble + program.imports_for(to_run)
    assignments = repr([(line.name, line.expression) for line in to_run])
    names = [repr(parameter.name) for parameter in program.parameters]

    def arguments(test: CallTest) -> str:
        return "{" + ", ".join(map(": ".join, zip_longest(names, test.args, fillvalue="None"))) + "}"

    calls = [(repr(preamble), arguments(test), assignments) for test in examples_of(prompter)]
    traces = [_read_trace(text) for text in draw.call(_tracer_source(), "trace", calls)]
    return [
        replace(line, values=tuple(trace[line.name] for trace in traces))
        for line in lines
        if all(line.name in trace for trace in traces)
    ]


@cache
def _tracer_source() -> str:
    return Path(tracer.__file__).read_text(encoding="utf-8")


def _read_trace(text: str | None) -> dict[str, str]:
    """The lines ran beside the tracer and may have garbled its answer. Only the judge gives scores."""
    try:
        trace = json.loads(text or "")
    except (ValueError, RecursionError):
        return {}
    values = trace.items() if isinstance(trace, dict) else ()
    return {name: value for name, value in values if isinstance(value, str)}


def _with_new_values(program: BloatedProgram, lines: list[Variable]) -> BloatedProgram:
    """Adds the lines whose values are new. Later lines that used a duplicate use its twin."""
    holders = {each.values: each.name for each in reversed(program.variables)}
    final_names: dict[str, ast.expr] = {}
    for line in lines:
        if any(re.fullmatch(r"new\d+", name) and name not in final_names for name in line.uses):
            continue
        if line.values not in holders:
            try:
                expression = written(renamed(expression_of(line.expression), final_names))
            except UNWRITABLE:
                continue
            holders[line.values] = name = program.next_name
            program = replace(program, lines=(*program.lines, Variable(name, expression, line.values)))
        final_names[line.name] = variable(holders[line.values])
    return program


def _matches(candidate: Variable, examples: list[CallTest]) -> int:
    pairs = zip(candidate.values, examples, strict=True)
    return sum(test.expected is not None and _same(value, test.expected) for value, test in pairs)


def _same(value: str, expected: str) -> bool:
    try:
        if value == tracer.abbreviated(expected):
            return True
        return bool(ast.literal_eval(parse_expression(value)) == ast.literal_eval(parse_expression(expected)))
    except (*UNWRITABLE, MemoryError, OverflowError, TypeError):
        return False
