import hashlib
import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from codegym.problems import CallTest, CodeTest, Problem, ProblemError, StdinTest, load_problems
from codegym.problems.asserts import call_test
from codegym.problems.literals import parse_literal
from codegym.problems.probes import probes_for
from codegym.problems.probes.files import row_of, with_probes
from codegym.problems.probes.written import probes_in


def function(*examples, signature="", says="", **fields):
    tests = tuple(call_test(arguments, 0) for arguments in examples)
    return Problem("p", says, tests, "f", signature and f"def f({signature}):\n", **fields)


def inputs(problem):
    made = [list(map(parse_literal, probe)) for probe in probes_for(problem)]
    assert len(made) >= 10
    return made


def script(*texts):
    return Problem("p", "", tuple(StdinTest(text, "") for text in texts))


def test_a_list_gets_its_edge_cases():
    lists = [items for [items] in inputs(function([[3, 1, 4]]))]
    assert [] in lists
    assert {1, 2, 3, 4, 5} <= set(map(len, lists))
    assert any(len(set(items)) < len(items) for items in lists)
    assert any(0 in items for items in lists)
    assert any(min(items, default=0) < 0 for items in lists)


def test_text_with_spaces_gets_more_of_them():
    assert {"to  be", " to be "} <= {text for [text] in inputs(function(["to be"]))}


def test_stated_constraints_hold():
    says = """
    Each of queries[i] = [starti, endi] is a range.
    * 2 <= n == nums.length <= 10^5
    * 1 <= nums[i] <= 6
    * 0 <= starti <= endi < n
    * 1 <= k <= len(nums)
    * 3 <= word.length <= 2 * 104
    """
    examples = [[1, 5, 2], [[0, 2]], 2, "abc"], [[4, 4], [[1, 1], [0, 1]], 1, "zebra"]
    made = inputs(function(*examples, signature="nums, queries, k, word", says=says))
    for nums, queries, k, word in made:
        assert len(nums) >= 2
        assert set(nums) <= set(range(1, 7))
        assert all(0 <= start <= end < len(nums) for start, end in queries)
        assert 1 <= k <= len(nums)
        assert len(word) >= 3
        assert word.isalpha()
        assert word.islower()
    assert len({len(nums) for nums, *_ in made}) > 3


def test_lengths_that_go_together_in_the_examples_stay_together():
    made = inputs(function([3, [1, 2, 9], "abc"], [4, [7, 7, 1, 0], "dcba"]))
    assert all(n == len(items) == len(text) for n, items, text in made)
    assert len({n for n, *_ in made}) > 3


def is_tree(edges):
    reached = {0}
    for _ in edges:
        reached.update(*(edge for edge in edges if reached & set(edge)))
    return reached == set(range(len(edges) + 1))


@pytest.mark.parametrize(
    ("says", "example", "holds"),
    [
        ("It is sorted.", [1, 4, 9], lambda items: items == sorted(items)),
        ("All items are distinct.", [4, 1, 9], lambda items: len(set(items)) == len(items)),
        ("A permutation.", [2, 1, 3], lambda items: sorted(items) == list(range(1, len(items) + 1))),
        ("A tree.", [[0, 1], [0, 2], [2, 3]], is_tree),
        ("A list of positive integers.", [2, 5], lambda items: min(items, default=1) > 0),
        ("A non-empty list.", [2, 5], bool),
        ("They are balanced.", "(()) ()", lambda text: text.count("(") == text.count(")")),
        ("Only 'L' and 'R'.", "LRRL", lambda text: set(text) <= set("LR")),
    ],
)
def test_what_the_statement_promises_and_the_examples_confirm_is_kept(says, example, holds):
    assert all(holds(value) for [value] in inputs(function([example], says=says)))
    if not isinstance(example, str):
        assert not all(holds(value) for [value] in inputs(function([example])))


def test_with_no_example_the_annotations_give_the_types():
    made = inputs(function(signature="names: List[str], by: dict[str, int], limit: float | None"))
    assert {tuple(map(type, arguments)) for arguments in made} == {(list, dict, float)}
    assert {type(name) for names, *_ in made for name in names} == {str}
    assert {type(value) for [value] in inputs(function(signature="x"))} == {int, str, list}
    assert probes_for(function(signature="root: TreeNode")) == probes_for(function()) == ()


def test_only_the_first_examples_count_and_calls_in_test_code_do():
    examples = [[n, "ab"] for n in range(5)]
    assert probes_for(function(*examples)) == probes_for(function(*examples[:3]))
    assert probes_for(function(*examples, public=1)) == probes_for(function(examples[0]))
    in_code = replace(function(), tests=(CodeTest("assert abs(f(0, 'ab')) < 1"), CallTest(("g(1)",), "1")))
    assert probes_for(in_code) == probes_for(function(examples[0]))


def test_a_call_that_only_the_statement_shows_is_a_probe_and_an_example():
    says = "f(text) shouts.\n>>> f('12:30')\n>>> f('08:15')"
    made = inputs(function(["08:15"], signature="text", says=says))
    assert made[0] == ["12:30"]
    assert ["08:15"] not in made
    assert {type(value) for [value] in inputs(function(signature="text", says=says))} == {str}


def lines_of(problem):
    made = [[line.split() for line in text.splitlines()] for text in probes_for(problem)]
    assert len(made) >= 10
    return made


def test_standard_input_keeps_its_counts():
    made = lines_of(script("3 2\n5 1 4\n1 2\n2 3\n", "4 3\n9 9 1 2\n1 4\n2 2\n3 4\n"))
    for (n, m), items, *pairs in made:
        assert (len(items), len(pairs)) == (int(n), int(m))
        assert all(1 <= int(start) <= int(end) <= int(n) for start, end in pairs)
    assert len({n for (n, _), *_ in made}) > 2
    for [cases], [n], [bits] in lines_of(script("2\n4\n1010\n3\n110\n")):
        assert (cases, len(bits)) == ("1", int(n))
        assert set(bits) <= set("01")
    assert probes_for(script("1 2\n3\n", "4\n5 6 7\n8\n")) == ()


atoms = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5)
values = st.recursive(
    atoms,
    lambda inner: (
        st.lists(inner, max_size=4)
        | st.tuples(inner, inner)
        | st.sets(st.integers() | st.text(max_size=2), max_size=3)
        | st.dictionaries(st.text(max_size=2), inner, max_size=3)
    ),
    max_leaves=8,
)
EVERY_PROMISE = (
    "a sorted permutation of distinct tree, balanced, even length\n1 <= a[i] <= b\n1 <= a.length < b"
)


@settings(max_examples=60)
@given(st.lists(st.lists(values, max_size=3), max_size=3), st.sampled_from(["", EVERY_PROMISE]))
def test_any_examples_give_distinct_literals(examples, says):
    probes = probes_for(function(*examples, signature="a, b", says=says))
    assert len(set(probes)) == len(probes) <= 40
    assert len({len(list(map(parse_literal, probe))) for probe in probes}) <= 1


@given(st.lists(st.text("0123 a-\n", max_size=14), max_size=3))
def test_any_standard_input_gives_whole_lines(texts):
    assert all(text.endswith("\n") for text in probes_for(script(*texts)))


def test_the_probes_never_change_since_tapes_are_keyed_by_them():
    probes = [probes_for(problem) for problem in load_problems("starter")]
    assert all(probes)
    assert hashlib.sha256(json.dumps(probes).encode()).hexdigest()[:12] == "25817715c387"


def test_the_inputs_of_a_models_asserts_are_kept_the_commonest_first():
    texts = [
        "f([1], 'a)') == 1\nassert f(x, 2) == 3\nassert f((1, (2,)), b=-1)\nassert f(1) and g_f(8, 8)",
        "Don't: f(a=[2], b='') and f( (1,(2,)), -1 ) and f((1, (2,)), b=-1), but f([3], 'cut",
    ]
    expected = ("(1, (2,))", "-1"), ("[1]", "'a)'"), ("[2]", "''")
    assert probes_in(texts, function(signature="a, b")) == expected
    assert probes_in(["So:\n```\n1\n2\n```\nand\n```text\n3\n```"], script()) == ("1\n2\n", "3\n")


def read(tmp_path, *rows):
    (path := tmp_path / "probes.jsonl").write_text("\r\n".join(map(json.dumps, rows)), "utf-8-sig")
    problems = {"p": function(signature="a, b=0"), "s": replace(script(), id="s")}
    return {id: problem.probes for id, problem in with_probes(problems, path).items()}


def test_a_file_gives_back_what_was_written_to_it(tmp_path):
    calls = ("[1, None]", "'é'"), ("(1, 2)",), ("{1: 2}", "float('inf')"), ("{1, 2}",)
    rows = [row_of(function(), probe) for probe in calls]
    assert ["args" in row for row in rows] == [True, False, False, False]
    others = {"task_id": "s", "stdin": "1\r\n"}, {"task_id": "of another split", "args": []}
    assert read(tmp_path, *rows, rows[0], *others) == {"p": calls, "s": ("1\n",)}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "holds no probes"),
        ([{"task_id": "q", "args": [1]}], "line 1: no problem has the id 'q'"),
        ([{"args": [1]}], 'line 1: "task_id" is missing'),
        ([{"task_id": "p", "stdin": "1"}], '"args" is missing'),
        ([{"task_id": "s", "args": [1]}], '"stdin" is missing'),
        ([{"task_id": "p", "args": [1, 2, 3]}], "goes inside another"),
        ([{"task_id": "p", "call": "f(open('x'))"}], "literal arguments"),
        ([{"prompt": "def f(a):\n", "samples": ["    return f(1)"]}], "not tests"),
        ([{"task_id": "p", "args": [n]} for n in range(1001)], "limit of 1,000"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, rows, message):
    with pytest.raises(ProblemError, match=message):
        read(tmp_path, *rows)


def test_codets_asserts_are_read_as_they_are(data_dir):
    problems = {
        problem.id: problem for problem in load_problems(data_dir / "humaneval" / "HumanEval.jsonl.gz")
    }
    given = with_probes(problems, data_dir / "codet" / "humaneval_codegen16b_100_test_samples.jsonl.gz")
    assert ("3",) in given["HumanEval/100"].probes
    assert sum(len(problem.probes) >= 10 for problem in given.values()) > 140
