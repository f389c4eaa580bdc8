"""Inputs with no expected answer, on which programs are compared.

Tapes key outputs by the probes, so a change to what is made here means running every program again.
"""

from codegym.problems.asserts import example_calls
from codegym.problems.literals import parse_literal, to_source
from codegym.problems.probes.layout import layout_of
from codegym.problems.probes.making import Maker
from codegym.problems.probes.signature import function_of, stock_calls
from codegym.problems.probes.statement import Statement
from codegym.problems.probes.written import probes_in
from codegym.problems.problem import Probe, Problem, StdinTest

EXAMPLES = 3
"""How many visible tests are used where the statement shows none."""
MAX_UNTESTED = 8
"""How many calls are taken that the statement shows and no visible test makes."""
MAX_EXAMPLE_LENGTH = 2000


def probes_for(shown: Problem) -> tuple[Probe, ...]:
    """The problem's own, or else changes to its first examples. `shown` has its visible tests only."""
    if shown.probes:
        return shown.probes
    if shown.suite and shown.entry_point is None:
        return ()
    tests = shown.tests[: shown.public or EXAMPLES]
    text = f"{shown.description}\n{shown.starter}"
    if shown.entry_point is None:
        inputs = [t.input for t in tests if isinstance(t, StdinTest) and len(t.input) <= MAX_EXAMPLE_LENGTH]
        if not (layout := layout_of(inputs)):
            return ()
        maker = Maker(layout.examples, [], Statement(text, [], is_strict=True))
        return tuple(dict.fromkeys(map(layout.text, maker.inputs())))

    function = function_of(shown)
    parameters = function.args.args if function else []
    tested = [tuple(map(to_source, call)) for call in example_calls(tests, shown.entry_point)]
    untested = [call for call in probes_in([text], shown) if call not in tested][:MAX_UNTESTED]
    calls = [call for call in tested + untested if len(", ".join(call)) <= MAX_EXAMPLE_LENGTH]
    examples = [list(map(parse_literal, call)) for call in calls if len(call) == len(calls[0])]
    statement = Statement(text, [parameter.arg for parameter in parameters])
    stock = stock_calls(parameters, examples)
    if not any(examples + stock):
        return ()
    made = Maker(examples, stock, statement).inputs()
    return tuple(dict.fromkeys([*untested, *(tuple(map(to_source, arguments)) for arguments in made)]))
