"""What an iteration shows of the bloated program, and how the reply is begun."""

from rapidfuzz.distance import Indel

from codegym.models import Request
from codegym.problems import CallTest
from codegym.search.bloat import tracer
from codegym.search.bloat.program import BloatedProgram, Variable
from codegym.search.prompts import CLOSING_FENCE, OPENING_FENCE, Prompter

# Where examples alone state the task, the statement's one would be too few.
SHOWN_EXAMPLES = 3
# A prefilled model writes nothing but lines, and these are room for about three.
LINE_TOKENS = 64
FUNCTION_ENDS = CLOSING_FENCE, "\nassert", "\nprint(", "\n# "
LISTING_ENDS = CLOSING_FENCE, "\n\n", "\nassert", "\ndef "


def examples_of(prompter: Prompter) -> list[CallTest]:
    return [test for test in prompter.problem.tests if isinstance(test, CallTest)]


def request_for(prompter: Prompter, program: BloatedProgram) -> Request:
    settings, lines = prompter.settings, shown_lines(prompter, program)
    if lines or settings.bloat_lines:
        # A space short of the indent, since the next token begins with one.
        return continuing(
            prompter, program.listing(int(settings.bloat_comments), lines), "\n   ", LINE_TOKENS
        )
    in_a_block = "" if prompter.prefills else prompter.wording.reply_in_a_block
    lead = f"{OPENING_FENCE}def {program.function}("
    return prompter.request(*_task(prompter), in_a_block, prefill=lead, stop=FUNCTION_ENDS)


def shown_lines(prompter: Prompter, program: BloatedProgram) -> tuple[Variable, ...]:
    if prompter.settings.bloat_shown and not prompter.settings.bloat_lines:
        return _promising(program, examples_of(prompter), prompter.settings.bloat_shown)
    return program.lines


def _promising(program: BloatedProgram, examples: list[CallTest], count: int) -> tuple[Variable, ...]:
    """The lines whose values read most like the answers, or none if the last iteration came no nearer.

    A small model builds on whatever it is shown, however useless. Constants are passed over: they would
    read most like the answers if they copied one.
    """

    def nearness(line: Variable) -> float:
        return sum(
            Indel.normalized_similarity(value, tracer.abbreviated(test.expected))
            for value, test in zip(line.values, examples, strict=True)
            if test.expected is not None
        )

    varying = [line for line in program.lines if len(set(line.values)) > 1 or len(examples) == 1]
    nearest = sorted(varying, key=nearness, reverse=True)[:count]
    if not nearest or nearest[0] in program.lines[: program.older_lines]:
        return ()
    return tuple(program.needed_for(line.name for line in nearest))


def continuing(prompter: Prompter, listing: str, lead: str, tokens: int) -> Request:
    settings, wording = prompter.settings, prompter.wording
    if not prompter.prefills:
        beginning = wording.continue_code.format(code=listing)
        return prompter.request(*_task(prompter), beginning, wording.reply_in_a_block)
    return prompter.request(
        *_task(prompter),
        prefill=f"{OPENING_FENCE}{listing}{lead}",
        stop=("\n",) if settings.bloat_lines == 1 else LISTING_ENDS,
        max_tokens=min(tokens, settings.max_tokens or Request.max_tokens),
    )


def _task(prompter: Prompter) -> tuple[str, str]:
    examples = prompter.problem.tests[: shown_examples(prompter)]
    return prompter.statement_with(examples), prompter.wording.bloat


def shown_examples(prompter: Prompter) -> int:
    is_described = prompter.problem.description or prompter.problem.starter
    return prompter.example_count if is_described else max(prompter.example_count, SHOWN_EXAMPLES)
