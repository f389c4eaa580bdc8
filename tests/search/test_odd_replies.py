"""No reply can raise: whatever a model writes becomes a node, and whatever quotes it can be sent."""

import random
from itertools import cycle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from codegym.env import CodeGymV1Env
from codegym.problems import parse_problem
from codegym.search import OPERATORS, Action
from codegym.search.bloat.program import BloatedProgram, Variable
from codegym.search.bloat.splitting import single_assignments
from codegym.search.extraction import extract_program
from tests.fakes import FakeModel, fenced

DOUBLING = "".join(f"\n    g{i + 1} = lambda: g{i}() + g{i}()" for i in range(25))
NESTING = "".join(f"\n    g{i + 1} = lambda: {'[' * 60}g{i}(){']' * 60}" for i in range(4))
EXPRESSIONS = [
    "str(x)" + ".strip()" * 170,
    "x" + "+x" * 340,
    "x" + "+x" * 5000,
    "x" + "()" * 190,
    "{" * 190 + "1" + "}" * 190,
    "[" * 95 + "x" + "]" * 95,
    "(" * 3000,
    "-" * 20000 + "x",
    "lambda: " * 90 + "x",
    "9" * 5000,
    "0x" + "f" * 5000,
    "10**5000",
    "'\ud800'",
    "'\\ud800'",
    "x  # \udfff",
    "'\x00'",
    "x\x0c + 1\x0c\n\x0c    y = 2",
    "'\u2028\x85\x1c'\r    y = 2",
    "*x",
    "1e999 - 1e999",
    "f'{x!r:\\n}' f'''{\"\t\x07\"}'''",
    "'\\d' '\\N{NO SUCH NAME}'",
    "type('T', (), {'__repr__': lambda _: chr(0xD800) + chr(0)})()",
    "x\n    (a, *b), [c, *d] = *x",
    "x\n    import os.path as \u00aa\n    from . import *\n    nonlocal x",
    f"x\n    g0 = lambda: x{DOUBLING}\n    y = g25()",
    f"x\n    g0 = lambda: x{NESTING}\n    y = g4()",
    "x" + "\n    if x: return 1" * 250,
    "x\n" + "```\n" * 3000,
    "x\n" + "```python\nprint(f(y))\n```\n" * 110,
]
FORMS = [
    " {}\n    return v1",
    "x):\n    return {}",
    fenced("def f(x):\n    y = {}\n    return y\n\nprint(f(1))"),
    fenced("x = input()\nif x:\n    print({})"),
    "    y = {}\n    return y",
]
PIECES = [
    *(
        "```",
        "```python",
        "~~~",
        "\n",
        "\r",
        "    ",
        " ",
        "\t",
        "\x00",
        "\x0c",
        "\ud800",
        "\\",
        "'''",
        '"',
        "#",
        ";",
    ),
    *(
        "def f(",
        "x):",
        "def f(x):\n",
        "class Solution:\n",
        "def f(self):",
        "return x",
        "@",
        "f",
        "=",
        "if x:",
        "else:",
    ),
    *(
        "import a\n",
        "print(x)",
        "input()",
        "...",
        "<think>",
        "</think>",
        "analysis",
        "assistantfinal",
        "<|end|>",
    ),
]
PROBLEMS = [
    parse_problem({"id": "function", "description": "Guess.", "tests": ["assert f(1) == 'never'"]}),
    parse_problem({"id": "script", "description": "Guess.", "inputs": ["1\n"], "outputs": ["never\n"]}),
]


@settings(max_examples=150)
@given(
    st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=25).map("".join),
    st.sampled_from(
        [("f", "def f(x):"), ("f", "class Solution:\n    def f(self):"), ("", ""), ("", "x = 1")]
    ),
)
def test_no_jumble_makes_extraction_raise(reply, asked):
    assert isinstance(extract_program(reply, *asked), str)


def test_no_odd_expression_makes_extraction_or_splitting_raise():
    program = BloatedProgram("f", (Variable("x", ""),))
    for expression in EXPRESSIONS:
        for form, asked in (FORMS[2], ("f", "")), (FORMS[3], ("", "")), (FORMS[4], ("f", "def f(x):")):
            assert isinstance(extract_program(form.format(expression), *asked), str)
        for line in single_assignments(f"    v1 = {expression}\n    return v1", program):
            assert isinstance(line.uses, set)


def odd_model(prefills, seed):
    """Writes each of the odd expressions in turn, in any form."""
    dice = random.Random(seed)
    expressions = cycle(dice.sample(EXPRESSIONS, len(EXPRESSIONS)))

    def reply(request, draw):
        text = "".join(message.content for message in request.messages) + request.prefill
        text.encode()  # as any client must
        if "one short assignment" in text:
            return FORMS[0 if prefills else 2].format(next(expressions))
        jumble = "".join(dice.choices(PIECES, k=dice.choice([0, 0, 8])))
        return dice.choice(FORMS).format(dice.choice(EXPRESSIONS)) + jumble

    return FakeModel(reply, prefills=prefills)


@pytest.mark.parametrize(("seed", "prefills"), [(1, False), (2, True)])
def test_any_reply_under_any_operator_is_a_node(seed, prefills):
    model, dice, used = odd_model(prefills, seed=seed), random.Random(seed), set()
    options = {"append_lines": 1, "budget": 1000}
    with CodeGymV1Env(PROBLEMS, model=model, render_mode="ansi", **options) as env:
        for problem, rounds in zip(PROBLEMS, [8, 2], strict=True):
            env.reset(seed=0, options={"problem": problem.id})
            for operator in [each.name for each in OPERATORS] * rounds:
                if nodes := [
                    each.index for each in env.state.nodes if env.state.allows(each.index, operator)
                ]:
                    count = len(env.state.nodes)
                    env.step(Action(dice.choice(nodes), operator))
                    assert [node.score for node in env.state.nodes[count:]] == [0]
                    used.add(operator)
            assert env.render()
    assert used == {each.name for each in OPERATORS}


@pytest.mark.parametrize("prefills", [False, True])
def test_a_prompt_that_quotes_a_lone_surrogate_can_be_sent(prefills):
    model = FakeModel(lambda *_: fenced("def f(x):\n    y = '\ud800'\n    return y"), prefills=prefills)
    with CodeGymV1Env(PROBLEMS[:1], model=model, append_lines=2) as env:
        env.reset(seed=0)
        for action in Action(0, "expand"), Action(1, "repair"), Action(1, "append"):
            env.step(action)
    for request, _ in model.calls[1:]:
        assert b"y = '\\ud800'" in (request.messages[-1].content + request.prefill).encode()
