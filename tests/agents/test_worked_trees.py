"""Each search against a tree worked out on paper."""

from collections import Counter

import numpy as np
import pytest

from codegym.search import Action
from codegym.study.episodes import play
from codegym_agents import (
    ABMCTS,
    BestOfN,
    GiveUp,
    LineTree,
    MCTSAppend,
    MCTSModify,
    REx,
    TreeOfThought,
    WithinPromptSearch,
)
from tests.fakes import fenced
from tests.toy import env_giving, identity, passing

EXPAND = Action(0, "expand")
DOUBLE = identity(tests=[f"assert f({n}) == {2 * n}" for n in range(10)])


def act(agent, env, steps):
    agent.reset(np.random.default_rng(0))
    for _ in range(steps):
        assert not env.step(agent.act(env.state))[-1]["masked"]
    return [(node.parent, node.operator) for node in env.state.nodes[1:]]


def distinct(*scores):
    return [fenced(passing(score, f"_{n}")) for n, score in enumerate(scores)]


def test_selection_and_back_propagation():
    # The root's children score .2, .6 and .4. Their UCB values, with the winner starred, are then:
    #   3 visits: 1.25   1.65*  1.45     node 4 scores .1
    #   4 visits: 1.38   1.43   1.58*    node 5 scores .9, which becomes the value of node 3
    #   5 visits: 1.47   1.50   1.80*    node 6 scores 0
    #   6 visits: 1.54   1.55   1.67*    node 7 scores .3, and node 3 is full
    #   7 visits: 1.595  1.586  1.597*   so on to its best child, node 5; node 8 scores .5
    #   8 visits: 1.64*  1.62   1.54
    env = env_giving(*distinct(2, 6, 4, 1, 9, 0, 3, 5, 0))
    assert [parent for parent, _ in act(MCTSModify(), env, 9)] == [0, 0, 0, 2, 3, 3, 3, 5, 1]
    assert [env.state.value(node) for node in range(10)] == [0.9, 0.2, 0.6, 0.9, 0.1, 0.9, 0, 0.3, 0.5, 0]
    assert [env.state.visits(node) for node in range(10)] == [9, 2, 2, 5, 1, 2, 1, 1, 1, 1]


def test_without_exploration_it_is_greedy_and_ties_go_to_the_earlier_child():
    moves = act(MCTSModify(width=2, exploration=0), env_giving(*distinct(5, 5, 1, 2, 0)), 5)
    assert moves == [(0, "expand"), (0, "expand"), (1, "modify"), (1, "modify"), (4, "modify")]


def test_exhausted_subtrees_are_skipped_and_then_the_root_gets_another_child():
    # A program has three lines, so at K = 2 only the root's children have a line left.
    moves = act(MCTSAppend(width=2), env_giving(*distinct(9, 1, 9, 9, 1, 1, 0), append_lines=2), 7)
    assert moves == [(parent, "append" if parent else "expand") for parent in (0, 0, 1, 1, 2, 2, 0)]


def test_tree_of_thought_refines_the_best_thought_and_leaves_an_odd_sample_unspent():
    env = env_giving("A.", 1, "B.", 7, "C.", 2, "D.", 3, 4, budget=9)
    assert act(TreeOfThought(), env, 5) == [(parent, "refine_thought") for parent in (0, 0, 0, 2)]


@pytest.mark.parametrize(("earlier_code", "parents"), [(False, [0, 0, 0, 0]), (True, [0, 1, 2, 0])])
def test_best_of_n(earlier_code, parents):
    assert act(BestOfN(earlier_code), env_giving(1, 2, "No.", 3), 4) == [
        (parent, "expand") for parent in parents
    ]


def test_within_prompt_search_grows_one_chain():
    env = env_giving(*[fenced("b = a % 3")] * 6, 1, problem=DOUBLE, bloat_samples=2, budget=7)
    moves = act(WithinPromptSearch(), env, 4)
    assert moves == [(0, "bloat"), (1, "bloat"), (2, "bloat")]


def test_the_line_tree_keeps_the_best_distinct_branches():
    # The first level scores .2, .5, the same values as node 2, and no line at all.
    lines = ["b = a * 2 % 4", "b = a * 2 % 10", "b = a % 5 * 2", "b = 1 / 0", *["b = 0"] * 4]
    env = env_giving(*map(fenced, lines), problem=DOUBLE, bloat_samples=1, bloat_lines=1)
    assert [parent for parent, _ in act(LineTree(), env, 8)] == [0, 0, 0, 0, 2, 1, 2, 1]


def shown(agent, replies, actions):
    env = env_giving(*replies)
    agent.reset(np.random.default_rng(0))
    for action in actions:
        env.step(action)
    agent.act(env.state)
    return env


def test_rex_has_an_arm_for_each_distinct_program():
    shown(
        agent := REx(),
        [3, 3, "No.", 8, 3],
        [EXPAND, EXPAND, EXPAND, Action(1, "repair"), Action(1, "repair")],
    )
    assert agent.arms == {
        EXPAND: [1, 1 + 3],
        Action(1, "repair"): pytest.approx([1 + 6, 1 + 14 + 2]),
        Action(4, "repair"): pytest.approx([1 + 16, 1 + 4]),
    }


def test_rex_pulls_an_arm_as_often_as_its_draw_is_largest():
    # Beta(1, 2) exceeds X ~ Beta(11, 11) with chance E[(1 - X)^2] = 11 * 12 / (22 * 23).
    env = shown(agent := REx(), [5], [EXPAND])
    pulls = Counter(agent.act(env.state) for _ in range(4000))
    assert pulls[EXPAND] / 4000 == pytest.approx(132 / 506, abs=0.025)


def test_ab_mcts_credits_each_posterior_on_the_path():
    shown(agent := ABMCTS(), [2, 6, 9], [EXPAND, Action(1, "repair"), Action(2, "repair")])
    added = [[(p.alpha - 0.5, p.beta - 0.5) for p in vars(beliefs).values()] for beliefs in agent.beliefs]
    generate_descend_subtree = [
        [(0.2, 0.8), (1.5, 0.5), (0, 0)],
        [(0.6, 0.4), (0.9, 0.1), (1.7, 1.3)],
        [(0.9, 0.1), (0, 0), (1.5, 0.5)],
        [(0, 0), (0, 0), (0.9, 0.1)],
    ]
    np.testing.assert_allclose(added, generate_descend_subtree)


@pytest.mark.parametrize(
    ("scores", "price", "samples"), [((0, 0), 0.01, 2), ((0, 1, 0), 0.01, 3), ((0, 0), 0, 2)]
)
def test_give_up_is_more_patient_once_a_test_passes(scores, price, samples):
    env = env_giving(*scores, sample_price=price, budget=5)
    assert play(env, GiveUp(with_no_pass=2, with_some_pass=3), "", "identity").samples == samples
