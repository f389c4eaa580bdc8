"""The measures against slower ways of computing them, and on programs of awkward sizes."""

import difflib

import pytest
import zss
from hypothesis import given, settings
from hypothesis import strategies as st

from codegym.stability.skeleton import Bone, skeletons
from codegym.stability.structure import tree_diff, unified_diff
from codegym.stability.tokens import lcs, led
from codegym.stability.tree_distance import Tree, twins, twins_at_most

texts = st.lists(st.sampled_from(["a", "b", "if", "x+1"]), min_size=1, max_size=12).map(" ".join)


@st.composite
def trees(draw):
    bones = [Bone(0, draw(st.sampled_from("abc")))]
    for rise, kind in draw(st.lists(st.tuples(st.integers(0, 3), st.sampled_from("abc")), max_size=11)):
        bones.append(Bone(max(bones[-1].depth + 1 - rise, 1), kind))
    return tuple(bones)


programs = st.lists(trees(), min_size=1, max_size=2)


def zss_distance(ours, theirs):
    def linked(skeleton):
        path = []
        for depth, kind in skeleton:
            path[depth:] = [zss.Node(kind)]
            if depth:
                path[depth - 1].addkid(path[depth])
        return path[0]

    return zss.distance(
        linked(ours),
        linked(theirs),
        zss.Node.get_children,
        insert_cost=lambda node: 0,
        remove_cost=lambda node: 1,
        update_cost=lambda a, b: int(a.label != b.label),
    )


@given(texts, texts)
def test_token_measures_bound_each_other(reference, other):
    ours, theirs = reference.split(), other.split()
    run = difflib.SequenceMatcher(None, ours, theirs, autojunk=False).find_longest_match().size
    common = round(lcs(reference, other) * len(ours))
    assert lcs(reference, other, contiguous=True) == run / len(ours)
    assert run <= common
    assert max(len(ours), len(theirs)) - common <= led(reference, other) <= len(ours + theirs) - 2 * common


@settings(max_examples=80)
@given(trees(), trees())
def test_tree_distance_equals_that_of_zss(ours, theirs):
    kept = twins(Tree.of(ours), Tree.of(theirs))
    assert len(ours) - kept == zss_distance(ours, theirs)
    assert kept <= twins_at_most(Tree.of(ours), Tree.of(theirs))


@given(programs, programs)
def test_skipping_rivals_never_loses_the_best_match(reference, other):
    lost = sum(min(zss_distance(ours, theirs) for theirs in other) for ours in reference)
    assert tree_diff(reference, other).similarity == pytest.approx(1 - lost / sum(map(len, reference)))


@given(programs, programs)
def test_more_functions_in_any_order_lose_nothing(reference, extra):
    other = extra + reference[::-1]
    assert (unified_diff(reference, other), tree_diff(reference, other)) == (1, (1, True))


def function_of(lines):
    return skeletons("def f(x):\n" + "".join(f"    {line}\n" for line in lines))


@pytest.mark.parametrize(
    "lines",
    [
        pytest.param(
            ["for i in x:", "    if x[i] > 0:", "        x = g(x[i - 1], 2)", "x += 1"] * 50, id="long"
        ),
        pytest.param(["if x: pass", *["elif x: pass"] * 400, "x += 1"], id="leaning right"),
        pytest.param(["x" + ".a" * 1200, "x += 1"], id="deeper than the recursion limit"),
    ],
)
def test_one_changed_operator_costs_one_node_in_a_large_function(lines):
    reference, other = function_of(lines), function_of([*lines[:-1], "x -= 1"])
    nodes = len(reference[0])
    assert nodes > 1200
    assert tree_diff(reference, other) == ((nodes - 1) / nodes, True)
    assert unified_diff(reference, other) == (nodes - 1) / nodes


def test_a_huge_function_gets_a_bound_that_says_so():
    reference, other = function_of(["x = x + 1"] * 1500), function_of(["x = x - 1"] * 1500)
    assert tree_diff(reference, other) == (7503 / 9003, False)
    assert tree_diff(reference, reference) == (1, True)


def test_a_model_that_repeats_itself():
    assert lcs("x " * 5000, "x " * 2000 + "y " + "x " * 3000, contiguous=True) == 3 / 5
