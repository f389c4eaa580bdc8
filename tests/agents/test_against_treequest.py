"""AB-MCTS-A here and in its authors' package, on one synthetic scoring problem."""

import re

import numpy as np
import pytest
import treequest

from codegym.env import CodeGymV1Env
from codegym.study.episodes import play
from codegym_agents import ABMCTS
from codegym_agents.ab_mcts import Posterior
from tests.fakes import FakeModel, fenced
from tests.toy import identity, passing

TREES, NODES = 300, 16


def next_score(parent, dice):
    """Out of ten. Fresh programs are poor, and repairs drift upward."""
    return int(dice.integers(5) if parent is None else np.clip(parent + dice.integers(-2, 4), 0, 9))


def features(parents, scores):
    depths = [0]
    for parent in parents:
        depths.append(depths[parent] + 1)
    return parents.count(0), max(depths), np.mean(depths), len(set(parents)), max(scores), np.mean(scores)


def our_trees(agent):
    dice = np.random.default_rng(0)

    def reply(request, draw):
        shown = re.search(r"limit = (\d)", request.messages[-1].content)
        return fenced(passing(next_score(shown and int(shown[1]), dice)))

    with CodeGymV1Env(
        [identity()], model=FakeModel(reply), budget=NODES, operators=["expand", "repair"]
    ) as env:
        rows = [play(env, agent, "ab-mcts", "identity", repeat) for repeat in range(TREES)]
    return np.array([features([s.parent for s in row.steps], [s.score for s in row.steps]) for row in rows])


@pytest.fixture(scope="module")
def their_trees():
    np.random.seed(0)
    dice = np.random.default_rng(1)

    def grow():
        parents, scores = [], []

        def generate(parent):
            parents.append(parent or 0)
            scores.append(next_score(parent and scores[parent - 1], dice))
            return len(scores), scores[-1] / 10

        search = treequest.ABMCTSA(dist_type="beta")
        state = search.init_tree()
        for _ in range(NODES):
            state = search.step(state, {"generate": generate}, inplace=True)
        return features(parents, [score / 10 for score in scores])

    return np.array([grow() for _ in range(TREES)])


def largest_gap(ours, theirs):
    """The Kolmogorov-Smirnov distance of the feature whose distributions differ most."""
    points = np.concatenate([ours, theirs]).round(9)[:, None]
    return np.abs((ours.round(9) <= points).mean(axis=1) - (theirs.round(9) <= points).mean(axis=1)).max()


# Two samples of one distribution differ by more than this once in a thousand times.
NOISE = 1.95 * (2 / TREES) ** 0.5


def test_tree_shapes_and_scores_agree_within_noise(their_trees):
    assert largest_gap(our_trees(ABMCTS()), their_trees) < NOISE


def test_the_comparison_would_notice_a_search_that_ignores_scores(their_trees, monkeypatch):
    monkeypatch.setattr(Posterior, "add", lambda self, score: None)
    assert largest_gap(our_trees(ABMCTS()), their_trees) > NOISE
