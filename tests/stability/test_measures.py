"""The measures against values worked out on paper."""

import pytest

from codegym.judge import Outcome, Verdict
from codegym.problems import parse_problem
from codegym.stability.measures import measure
from codegym.stability.outputs import output_equivalence
from codegym.stability.skeleton import skeletons
from codegym.stability.structure import tree_diff, unified_diff
from codegym.stability.tokens import lcs, led

DOUBLE = parse_problem(
    {"entry_point": "f", "examples": [{"args": [x], "expected": 2 * x} for x in (0, 1, 2, 3)]}
)
TIMES_TWO = "def f(x): return x * 2"


def structure(reference, other):
    ours, theirs = skeletons(reference), skeletons(other)
    return unified_diff(ours, theirs), tree_diff(ours, theirs).similarity


@pytest.mark.parametrize(
    ("reference", "other", "subsequence", "run", "edits"),
    [
        ("a b c d e", "a b X d e", 4 / 5, 2 / 5, 1),
        ("a b", "X a Y b Z", 1, 1 / 2, 3),
        ("X a Y b Z", "a b", 2 / 5, 1 / 5, 3),
        ("a  b\n\tc", "a b c", 1, 1, 0),
        ("x+1", "x + 1", 0, 0, 3),
        ("a b c", "c a b", 2 / 3, 2 / 3, 2),
        ("a b", "", 0, 0, 2),
        ("", "a b", 0, 0, 2),
    ],
)
def test_token_measures(reference, other, subsequence, run, edits):
    assert lcs(reference, other) == subsequence
    assert lcs(reference, other, contiguous=True) == run
    assert led(reference, other) == edits


def test_a_skeleton_keeps_only_kinds_and_depths():
    [skeleton] = skeletons('def f(x):\n    "Doc."\n    import os\n    return f"{x:>{2}} cm" * 2')
    assert [" " * depth + kind for depth, kind in skeleton] == [
        "FunctionDef",
        " arguments",
        "  arg",
        " Return",
        "  BinOp",
        "   JoinedStr",
        "    FormattedValue",
        "     Name",
        "     JoinedStr",
        "      FormattedValue",
        "       Constant",
        "   Mult",
        "   Constant",
    ]


# TIMES_TWO has 8 nodes: FunctionDef(arguments(arg), Return(BinOp(Name, Mult, Constant))).
@pytest.mark.parametrize(
    ("other", "by_lines", "by_nodes"),
    [
        pytest.param("import os\ndef g(y):\n  'Doc.'\n  return y * 'a' # no", 1, 1, id="erased"),
        pytest.param("def f(x): return x + x", 6 / 8, 6 / 8, id="two relabelled"),
        pytest.param("def f(x): return x", 4 / 8, 5 / 8, id="three deleted, so Name moves up"),
        pytest.param("def f(x):\n  pass\n  return x * 2", 1, 1, id="insertion is free"),
        pytest.param("def f(x):\n  if x:\n    return x * 2", 3 / 8, 1, id="nesting indents five lines"),
        pytest.param("def g(): pass\nclass A:\n  def f(x): return x * 2", 1, 1, id="best match"),
        pytest.param("x * 2", 4 / 8, 4 / 8, id="script"),
        pytest.param("def f(x): return x *", 0, 0, id="does not parse"),
        pytest.param("", 0, 0, id="no code"),
    ],
)
def test_structure_measures(other, by_lines, by_nodes):
    assert structure(TIMES_TWO, other) == (by_lines, by_nodes)


def test_counts_are_summed_over_the_functions_of_the_reference():
    # g is FunctionDef(arguments, Pass), and keeps 2 of its 3 nodes.
    assert structure(f"{TIMES_TWO}\ndef g(): pass", TIMES_TWO) == (10 / 11, 10 / 11)


def test_a_script_without_functions_is_one_function():
    # Module(Expr(Call(Name, Constant))) loses its Constant.
    assert structure("print(1)", "print(x)") == (4 / 5, 4 / 5)


@pytest.mark.parametrize("program", ["def f(:", "\0", "# nothing", "-" * 100_000 + "1"], ids=range(4))
def test_a_reference_with_no_tree_scores_zero_even_against_itself(program):
    assert structure(program, program) == (0, 0)


@pytest.mark.parametrize(
    ("first", "second", "with_exceptions", "without"),
    [
        (("passed", "1"), ("passed", "1"), 1, 1),
        (("wrong", "7"), ("wrong", "7"), 1, 1),
        (("wrong", "a: 7"), ("wrong", "a: 8"), 0, 0),
        (("error", "NameError: name 'a'"), ("error", "NameError: name 'b'"), 1, 0),
        (("error", "KeyError"), ("error", "KeyError: 1"), 1, 0),
        (("error", "KeyError: 1"), ("error", "IndexError: 1"), 0, 0),
        (("wrong", "KeyError"), ("error", "KeyError"), 0, 0),
        (("timeout", "1 s"), ("skipped", "Skipped"), 1, 0),
        (("timeout", ""), ("error", ""), 0, 0),
    ],
)
def test_which_outcomes_agree(first, second, with_exceptions, without):
    runs = [[Outcome(Verdict(verdict), output)] for verdict, output in (first, first, second)]
    assert output_equivalence(runs, exceptions=True) == with_exceptions
    assert output_equivalence(runs, exceptions=False) == without


def test_every_measure_of_three_judged_answers(judge):
    # On 0, 1, 2, 3 they give 0 2 4 6, then 0 2 4 6, then 0 1 4 9.
    result = measure(DOUBLE, [TIMES_TWO, "def f(x): return x + x", "def f(x): return x * x"], judge.run)
    assert vars(result) == pytest.approx(
        {
            "task_id": "f",
            "pass_mean": 5 / 6,
            "pass_variance": 1 / 18,
            "pass_max_diff": 1 / 2,
            "oer": 1 / 2,
            "oer_no_exceptions": 1 / 2,
            "lcs_mean": 9 / 12,
            "lcs_worst": 4 / 6,
            "led_mean": 3 / 2,
            "led_worst": 2,
            "unified_diff_mean": 13 / 16,
            "unified_diff_worst": 6 / 8,
            "tree_diff_mean": 13 / 16,
            "tree_diff_worst": 6 / 8,
            "tree_diff_exact": True,
            "lcs_contiguous": False,
            "answers": 3,
            "no_code": 0,
            "unparsable": 0,
        }
    )


def test_real_exceptions_agree_by_type(judge):
    # Both return 0 for 0, and otherwise name a variable that does not exist.
    result = measure(DOUBLE, ["def f(x): return x and a", "def f(x): return x and b"], judge.run)
    assert (result.oer, result.oer_no_exceptions) == (1, 1 / 4)


def test_replies_without_code_fail_alike_and_resemble_nothing(judge):
    result = measure(DOUBLE, ["", " \n"], judge.run)
    assert (result.no_code, result.unparsable, result.pass_mean) == (2, 0, 0)
    assert (result.oer, result.oer_no_exceptions) == (1, 0)
    assert (result.lcs_mean, result.led_mean, result.unified_diff_mean, result.tree_diff_mean) == (0, 0, 0, 0)


def test_no_code_is_not_the_same_as_broken_code(judge):
    result = measure(DOUBLE, ["def f(:", ""], judge.run)
    assert (result.no_code, result.unparsable, result.oer) == (1, 1, 0)
