"""The search apart from the model: no sample is a right program, but each has one right line at most."""

import random
import re

import pytest

from codegym.env import CodeGymV1Env
from codegym.problems import parse_problem
from codegym.search import STOP, Action
from tests.fakes import FakeModel, fenced

# The examples, and the lines of a right program. {0} stands for the variable of its first line.
TASKS = {
    "swap": (
        {"Lee,Ann": "Ann Lee", "b,a": "a b", "york,new": "new york", "x,yz": "yz x"},
        ["a.split(',')", "{0}[1]", "{0}[0]", "{1} + ' ' + {2}"],
    ),
    "date": (
        {
            "on 2021-03-04": "04/21",
            "1999-12-31 at 5": "31/99",
            "(2000-01-02)": "02/00",
            "1875-06-07": "07/75",
        },
        [r"re.search(r'\d\d(\d\d)-\d+-(\d+)', a)", "{0}.groups()", "reversed({1})", "'/'.join({2})"],
    ),
    "initials": (
        {"ada king": "A.K.", "bo": "B.", "a b c": "A.B.C.", "jo van dam": "J.V.D."},
        ["a.upper()", "{0}.split()", "[a[0] for a in {1}]", "'.'.join({2})", "{3} + '.'"],
    ),
}
WRONG_LINES = [
    "a[",
    "a[99]",
    "a",
    "missing + 1",
    "a.split().pop()",
    "len(a)",
    "a[::-1]",
    "v1.clear()",
    "v1 * 2",
]


def reader(first_example, lines, seed, prefills):
    """A model that knows the next right line, and finds its operands by the values in the comments."""
    values = []
    for line in lines:
        value = eval(
            line.format(*(f"values[{i}]" for i in range(len(values)))),
            {"re": re, "a": first_example, "values": values},
        )
        values.append(list(value) if isinstance(value, reversed) else value)
    shown = [repr(value)[:20] if not isinstance(value, re.Match) else "Match(" for value in values]

    def reply(request, draw):
        prompt = request.prefill or request.messages[-1].content
        listing = re.findall(r"^    (v\d+) = .*  # (.*)", prompt, re.MULTILINE)
        holders = [next((name for name, held in listing if held.startswith(each)), None) for each in shown]
        step = holders.index(None)
        dice = random.Random(f"{seed} {step}")
        samples = [[dice.choice(WRONG_LINES), dice.choice(WRONG_LINES)] for _ in range(4)]
        dice.choice(samples)[dice.randrange(2)] = lines[step].format(*holders)
        first, second = samples[draw]
        body = f" {first}\n    w = {second}"
        if request.prefill:
            return f"a):\n    u ={body}" if request.prefill.endswith("(") else f" u ={body}"
        return fenced(f"    u ={body}")

    return FakeModel(reply, prefills=prefills)


@pytest.mark.parametrize("prefills", [True, False])
@pytest.mark.parametrize("task", TASKS)
def test_right_lines_among_wrong_ones_are_assembled_into_the_answer(task, prefills):
    examples, lines = TASKS[task]
    rows = [{"args": [given], "expected": expected} for given, expected in examples.items()]
    problem = parse_problem({"id": task, "examples": rows})
    model = reader(next(iter(examples)), lines, f"{task} 3 {prefills}", prefills)
    with CodeGymV1Env([problem], model=model, visible=0.75) as env:
        env.reset(seed=0)
        rewards = [env.step(Action(node, "bloat"))[1] for node in range(len(lines))]
    last = env.state.nodes[-1]
    assert [*rewards, env.step(STOP)[1]] == [0] * len(lines) + [1]
    assert len(last.attempt.draft.bloated.lines) > len(lines)
    assert len(re.findall(r"^    v\d+ = ", last.program, re.MULTILINE)) == len(lines)
