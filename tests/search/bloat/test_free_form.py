"""The model writes its lines as it likes."""

import pytest

from codegym.problems import parse_problem
from tests.fakes import fenced
from tests.search.bloat.test_iterations import bloating, iterate, last_prefill

MONTHS = parse_problem(
    {"id": "months", "tests": ["assert f('31-Jan-2031') == 'JAN'", "assert f('7-Feb-1990') == 'FEB'"]}
)
AFRESH = "```python\ndef f("


def free(*replies, **settings):
    return bloating(MONTHS, *replies, numbered=False, bloat_samples=1, **settings)


def test_it_begins_with_a_function_in_the_models_own_names_and_goes_on_from_its_lines():
    env = free("date):\n    parts = date.split('-')\n    return parts[1]", " return v2.upper()")
    assert iterate(env) == ["v1 = a.split('-')", "v2 = v1[1]"]
    assert last_prefill(env) == AFRESH
    iterate(env)
    assert last_prefill(env).endswith("  # ['31', 'Jan', '2031']\n    v2 = v1[1]  # 'Jan'\n   ")
    assert env.state.nodes[-1].score == 1


@pytest.mark.parametrize(
    "wrong",
    ["{}.lower()", "{} + '!'", "len({})", "f'<{{{}}}>'", "({}, 1)", "{}[:2]", "[*map(str, {})]", "{} + 1"],
)
@pytest.mark.parametrize("prefills", [True, False])
def test_a_right_part_of_a_wrong_expression_is_found(wrong, prefills):
    rest = "s):\n    return " + wrong.format('s.split("-")[1].upper()')
    env = free(rest if prefills else fenced(f"def f({rest}"), prefills=prefills)
    iterate(env)
    assert env.state.nodes[-1].score == 1


def test_few_lines_are_shown_with_those_that_they_need_and_all_are_kept():
    first = "a):\n    n = len(a)\n    near = 'JAN'\n    parts = a.split('-')\n    return parts[1]"
    env = free(first, " return v4.upper()", bloat_shown=1)
    assert len(iterate(env)) == 4
    assert len(iterate(env)) == 5
    assert [line.split()[0] for line in last_prefill(env).splitlines()[2:-1]] == ["v3", "v4"]


def test_it_starts_afresh_after_an_iteration_that_came_no_nearer():
    env = free("a): return a[3:6]", " return len(a)", "a): return a.upper()[-8:-4]", " pass", bloat_shown=2)
    prefills = [iterate(env) and last_prefill(env) for _ in range(4)]
    assert [each == AFRESH for each in prefills] == [True, False, True, False]


def test_without_the_search_one_whole_line_is_kept_and_always_shown():
    env = free(" return len(a.strip('3'))", " return v1 + 1", bloat_lines=1, bloat_shown=1)
    assert iterate(env) == ["v1 = len(a.strip('3'))"]
    assert iterate(env)[1:] == ["v2 = v1 + 1"]
    assert "v1 = len" in last_prefill(env)


@pytest.mark.parametrize("parameters", ["s)", "s, /)", "s: str) -> str"])
@pytest.mark.parametrize("ending", ["return p[1]", "q = p[1]\n    return q.upper("])
def test_the_models_own_names_are_followed_even_in_a_function_that_is_cut_off(parameters, ending):
    env = free(f"{parameters}:\n    p = s.split('-')\n    {ending}")
    assert iterate(env) == ["v1 = a.split('-')", "v2 = v1[1]"]


@pytest.mark.parametrize("indent", ["", " ", "    ", "\n    "])
def test_a_continuation_may_begin_with_any_indent(indent):
    env = free("a): return a[3:]", f"{indent}x = v1[:3]\n    y = x.upper()")
    iterate(env)
    assert iterate(env)[1:] == ["v2 = v1[:3]", "v3 = v2.upper()"]
