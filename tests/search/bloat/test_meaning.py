"""Python itself is the reference for what renamed and sliced code must compute."""

import ast

from hypothesis import given, settings
from hypothesis import strategies as st

from codegym.problems import parse_problem
from codegym.search.bloat.renaming import renamed, variable
from tests.search.bloat.test_iterations import bloating, iterate

# Few names, and among them those that renaming hands out, so that shadowing and capture are common.
NAMES = ["a", "x", "v1", "v2", "new1"]
names = st.sampled_from(NAMES)
FORMS = [
    "({0} + {1} * 3)",
    "sum([{0} for {2} in ({1}, 2)])",
    "sum({0} for {2} in [{1}] for {3} in [{2}, 1] if {3})",
    "max({{{2}: {0} for {2}, {3} in [({1}, 7)]}}.values())",
    "(lambda {2}: {0})({1})",
    "(lambda {2}={1}: {0})()",
    "(lambda {2}: {0})({2}={1})",
    "int(f'{{abs({2})}}1') + {0}",
]
expressions = st.recursive(
    names | st.sampled_from("123"),
    lambda inner: st.builds(str.format, st.sampled_from(FORMS), inner, inner, names, names),
    max_leaves=5,
)


@settings(max_examples=300)
@given(expressions, st.permutations(NAMES))
def test_renaming_changes_no_value(expression, new_names):
    values = [11, 13, 17, 19, 23]
    replacements = {old: variable(new) for old, new in zip(NAMES, new_names, strict=True)}
    result = ast.unparse(renamed(ast.parse(expression, mode="eval").body, replacements))
    expected = eval(expression, dict(zip(NAMES, values, strict=True)))
    assert eval(result, dict(zip(new_names, values, strict=True))) == expected


STATEMENTS = [
    "{0} = {2}",
    "{0} += {2}",
    "{0}, {1} = {2}, {0}",
    "{0} = {1} = {2}",
    "g = lambda: {2}\n    {0} = g()",
]
statements = st.builds(str.format, st.sampled_from(STATEMENTS), names, names, expressions)
MUTATION = "box = [a, 5]\n    taken = box.pop()\n    box.append(9)\n    size = len(box)"
NUMBERS = parse_problem({"id": "numbers", "tests": ["assert f(2) == 'never'", "assert f(-7) == 'never'"]})


def values_of(program):
    exec(program, scope := {})
    return repr(scope["f"](2)), repr(scope["f"](-7))


@given(st.lists(st.lists(statements, min_size=1, max_size=4), min_size=2, max_size=2), st.booleans())
def test_every_continuation_keeps_its_result_and_every_slice_computes_its_variable(continuations, numbered):
    bodies = [
        "\n    ".join([" a + 1", "x = v2 = new1 = a * a", MUTATION, *lines, "return x, v1, v2, a, new1"])
        for lines in continuations
    ]
    replies = bodies if numbered else [f"a):\n    v1 ={body}" for body in bodies]
    with bloating(NUMBERS, *replies, bloat_samples=2, numbered=numbered) as env:
        iterate(env)
    program = env.state.nodes[1].attempt.draft.bloated
    held = [line.values for line in program.variables]
    assert len(set(held)) == len(held)
    for body in bodies:
        assert values_of(f"def f(a):\n    v1 ={body}") in held
    for line in program.variables:
        assert values_of(program.slice(line.name)) == line.values
