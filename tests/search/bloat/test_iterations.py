import pytest

from codegym.env import CodeGymV1Env
from codegym.problems import parse_problem
from codegym.search import Action
from codegym.search.migration import NumberedBloat
from tests.fakes import fenced, scripted

POSTER = parse_problem({"id": "poster", "examples": [{"args": ["1 2 3", "2 3"], "expected": "13"}]})
LISTS = parse_problem({"id": "lists", "tests": ["assert f([3, 1, 2]) == 99", "assert f([5]) == 98"]})


def bloating(problem, *replies, prefills=True, numbered=True, **settings):
    """With `numbered`, a prefilled reply continues `v1 =`, as on older tapes."""
    model = scripted(*replies, prefills=prefills)
    operators = ["expand", "repair", NumberedBloat() if numbered else "bloat"]
    env = CodeGymV1Env([problem], model=model, render_mode="ansi", operators=operators, **settings)
    env.reset()
    return env


def iterate(env):
    """The lines after one more iteration."""
    env.step(Action(len(env.state.nodes) - 1, "bloat"))
    return [f"{line.name} = {line.expression}" for line in env.state.nodes[-1].attempt.draft.bloated.lines]


def last_prefill(env):
    return env.state.nodes[-1].attempt.exchanges[0].request.prefill


def test_the_posters_example_step_by_step():
    replies = (
        *(" a[0]", " a.split()", " a[:1]"),
        *(" b.split()\n    v4 = v3[-1]", " b.split()\n    v4 = v3[0]", " b[4]"),
        *(" v5 + v4", " v1 + v4\n    return v6", " v2[0]"),
    )
    env = bloating(POSTER, *replies, bloat_samples=3)

    assert iterate(env) == ["v1 = a[0]", "v2 = a.split()"]
    assert last_prefill(env) == "```python\ndef f(a, b):\n    v1 ="

    assert iterate(env)[2:] == ["v3 = b.split()", "v4 = v3[-1]", "v5 = v3[0]"]
    assert last_prefill(env).endswith("    v1 = a[0]  # '1'\n    v2 = a.split()  # ['1', '2', '3']\n    v3 =")
    assert "v4 = v3[-1]  # '3'\n    v5 = v3[0]  # '2'" in env.render()

    assert iterate(env)[5:] == ["v6 = v5 + v4", "v7 = v1 + v4"]
    assert env.state.nodes[-1].score == 1
    assert env.state.nodes[-1].program == (
        "def f(a, b):\n    v1 = a[0]\n    v3 = b.split()\n    v4 = v3[-1]\n    v7 = v1 + v4\n    return v7"
    )


@pytest.mark.parametrize(
    ("continuation", "kept"),
    [
        (" sorted(a)\n    v2 = v1.pop()\n    v3 = v1[-1]", ["v1 = sorted(a)", "v2 = v1[-1]"]),
        (" a.append(1)\n    v2 = len(a)", ["v1 = len(a)"]),
        (" a[2]\n    v2 = v1 + 1\n    v3 = a[0]", ["v1 = a[0]"]),
        (" list(a)\n    return v1[0]", ["v1 = a[0]"]),
        (" sum(i for i in range(10**12))\n    v2 = len(a)", ["v1 = len(a)"]),
        (" exit(0)\n    v2 = len(a)", ["v1 = len(a)"]),
        (" (1 +\n    v2 = math.prod(a)", ["v1 = math.prod(a)"]),
    ],
    ids=["mutates", "mutates input", "fails once", "twin", "hangs", "exits", "broken"],
)
def test_which_lines_are_kept(continuation, kept):
    assert iterate(bloating(LISTS, continuation, bloat_samples=1)) == kept


@pytest.mark.parametrize(
    ("rest", "kept"),
    [
        ("for x in a:\n        v1 += x\n    v1 += 1", []),
        ("a.sort()\n    v2 = a[0]", []),
        ("if v1 < 2:\n        return 0\n    return a[1]", ["0 if v1 < 2 else a[1]"]),
        ("if v1 > 2:\n        return 7\n    else:\n        return v1", ["7 if v1 > 2 else v1"]),
        ("if v1 > 2: v1 = 2\n    return -v1", ["2 if v1 > 2 else v1", "-v2"]),
        ("if v1 > 2:\n        x = 4\n    else:\n        x = 6\n    return x", ["4 if v1 > 2 else 6"]),
    ],
)
def test_it_follows_a_simple_if_and_builds_nothing_on_what_it_skips(rest, kept):
    with bloating(LISTS, f" len(a)\n    {rest}", bloat_samples=1) as env:
        assert [line.partition(" = ")[2] for line in iterate(env)] == ["len(a)", *kept]


def test_a_model_without_prefill_may_repeat_the_listing():
    first, second = "def f(a):\n    n = len(a)\n    return n", "def f(a):\n    v1 = len(a)\n    return v1 * 2"
    env = bloating(LISTS, fenced(first), fenced(second), prefills=False, bloat_samples=1)
    iterate(env)
    assert iterate(env) == ["v1 = len(a)", "v2 = v1 * 2"]


@pytest.mark.parametrize(
    "reply",
    [
        fenced("def f(items):\n    return len(items)") + "\n" + fenced("assert f([5]) == 1"),
        fenced("def g():\n    b = 0\n\nclass Solution:\n    def f(self, a):\n        return len(a)"),
        "```python\ndef f(a):\n    n = len(a)\n    return (n +",
        fenced("n = len(a)\nm = datetime.datetime.now()"),
    ],
)
def test_a_model_without_prefill_may_write_its_lines_in_any_form(reply):
    assert iterate(bloating(LISTS, reply, prefills=False, bloat_samples=1)) == ["v1 = len(a)"]


def test_long_values_are_shortened_in_the_comment_only():
    env = bloating(LISTS, " 'x' * 900 + 'a'\n    v2 = 'x' * 900 + 'b'", " 0", bloat_samples=1)
    assert len(iterate(env)) == 2
    iterate(env)
    assert len(last_prefill(env)) < 250


def test_the_papers_ablations_are_settings():
    env = bloating(
        POSTER, " a[0]", " a[2]", " b[9]", " v1 * 2", bloat_samples=2, bloat_lines=1, bloat_comments=False
    )
    assert iterate(env) == ["v1 = a[0]"]
    assert iterate(env) == ["v1 = a[0]", "v2 = v1 * 2"]
    assert "#" not in last_prefill(env)


def test_repair_works_on_the_best_slice():
    env = bloating(LISTS, " 99\n    v2 = len(a)", "a): return 99 if a[1:] else 98", bloat_samples=1)
    iterate(env)
    assert env.state.nodes[1].program == "def f(a):\n    v1 = 99\n    return v1"
    assert env.step(Action(1, "repair"))[1] == 1


def test_it_needs_every_visible_test_to_be_a_call_with_literals():
    problem = parse_problem({"id": "code", "tests": ["assert f(1) == 1", "assert f(2) > f(1)"]})
    assert not bloating(problem).state.allows(0, "bloat")
    assert bloating(problem, visible=0.5).state.allows(0, "bloat")
