"""Where our structure measures agree with the tool that the papers used, and each way they do not."""

import gzip
import json
import re

import numpy as np
import pycode_similar
import pytest

from codegym.stability.skeleton import skeletons
from codegym.stability.structure import tree_diff, unified_diff

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def theirs(reference, other, method=pycode_similar.TreeDiff):
    [(_, functions)] = pycode_similar.detect([reference, other], method)
    return pycode_similar.summarize(functions)[0]


def ours(reference, other):
    return tree_diff(skeletons(reference), skeletons(other)).similarity


PLAIN = [
    "def f(a, b): return a + b",
    "def f(a):\n  for x in a:\n    if x.ok:\n      return g(x, a)\n  return a",
    "def f(a):\n  while a:\n    a = h(a) * a\n  return -a\ndef h(b): return b % b",
    "def f(a):\n  def g(b): return a or b\n  return {g(x) for x in a if not x}",
    "class A:\n  def f(self, a):\n    'Doc.'\n    import os\n    self.a += a",
]


@pytest.mark.parametrize("reference", PLAIN, ids=range(len(PLAIN)))
def test_tree_diff_is_the_same_where_both_see_the_same_tree(reference):
    assert [ours(reference, other) for other in PLAIN] == [theirs(reference, other) for other in PLAIN]


@pytest.mark.parametrize(
    ("reference", "other", "our_value", "their_value"),
    [
        pytest.param(
            "return g(a, 1)", "return g(a)", 7 / 8, 1, id="it counts literals but never compares them"
        ),
        pytest.param("print(a)", "pass", 3 / 7, 1 - 0 / 4, id="it drops print calls"),
        pytest.param("return a < g()", "return g() > a", 7 / 9, 1, id="it turns comparisons round"),
        pytest.param("return [a]", "return {a}", 5 / 6, 5 / 7, id="it keeps the Load of a list"),
    ],
)
def test_it_erases_other_things(reference, other, our_value, their_value):
    pair = f"def f(a): {reference}", f"def f(a): {other}"
    assert (ours(*pair), theirs(*pair)) == pytest.approx((our_value, their_value))


def test_it_drops_the_annotations_of_parameters():
    pair = "def f(a: int): pass", "def f(a): pass"
    assert (ours(*pair), theirs(*pair)) == (4 / 5, 1)


@pytest.mark.parametrize("program", ["x = 1", "async def f(): pass"])
def test_it_needs_a_plain_function(program):
    assert ours(program, program) == 1
    with pytest.raises(pycode_similar.NoFuncException):
        theirs(program, program)


def test_it_raises_on_code_that_does_not_parse():
    assert ours(PLAIN[0], "def f(:") == 0
    with pytest.raises(SyntaxError):
        theirs(PLAIN[0], "def f(:")


def test_its_printed_lines_hold_many_nodes_or_none():
    one_change = "def f(a, b): return a + b", "def f(a, b): return a - b"
    two_changes = one_change[0], "def f(a, b): return a - b.c"
    assert [unified_diff(*map(skeletons, pair)) for pair in (one_change, two_changes)] == [8 / 9, 7 / 9]
    # Both changes fall on one of its lines, and empty fields, which vary with Python's version, fill others.
    assert theirs(*one_change, pycode_similar.UnifiedDiff) == theirs(*two_changes, pycode_similar.UnifiedDiff)
    assert 8 / 9 < theirs(*one_change, pycode_similar.UnifiedDiff) < 1


def test_both_rank_real_samples_alike(data_dir):
    with gzip.open(data_dir / "codet" / "humaneval_codegen16b_100_samples.jsonl.gz") as lines:
        rows = [json.loads(line) for line in lines][:12]
    pairs = [[row["prompt"] + re.split(r"\n\S", sample)[0] for sample in row["samples"][:2]] for row in rows]
    pairs = [pair for pair in pairs if all(map(skeletons, pair))]
    by_lines = [(unified_diff(*map(skeletons, p)), theirs(*p, pycode_similar.UnifiedDiff)) for p in pairs]
    by_nodes = [(ours(*pair), theirs(*pair)) for pair in pairs]
    assert len(pairs) >= 10
    assert np.corrcoef(by_lines, rowvar=False)[0, 1] > 0.8
    assert np.corrcoef(by_nodes, rowvar=False)[0, 1] > 0.95
