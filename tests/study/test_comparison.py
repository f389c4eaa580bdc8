import pytest

from codegym.search import Action
from codegym.study.comparison import Comparison
from codegym.study.episodes import Step, play
from codegym.study.rows import EpisodeRow
from codegym.study.within_prompt import paths
from codegym_agents import BestOfN, WithinPromptSearch
from tests.fakes import fenced
from tests.toy import env_giving, identity


def row(problem, agent, *scores, repeat=0, tokens=100):
    """Each step costs the same, and its score is the visible one."""
    steps = tuple(
        Step(
            0,
            "expand",
            "wrong",
            score,
            score,
            1,
            tokens,
            0,
            False,
            "",
            choice=scores.index(max(scores[:n])) + 1,
        )
        for n, score in enumerate(scores, start=1)
    )
    best, count = max(scores), len(scores)
    ending = "solved" if best == 1 else "budget"
    return EpisodeRow(
        problem,
        agent,
        repeat,
        best,
        best,
        best,
        False,
        ending,
        count,
        count,
        count * tokens,
        0,
        False,
        0,
        "",
        steps,
    )


def test_repeats_are_averaged_and_a_problem_that_lacks_an_episode_is_left_out():
    scores = {
        "mine": {"a": (1, 0), "b": (0.9, 0.9), "c": (1,)},
        "best-of-n": {"b": (0.6, 0.8), "a": (0.1, 0.1), "c": (0, 0)},
    }
    comparison = Comparison(
        row(problem, agent, score, repeat=repeat)
        for agent, by_problem in scores.items()
        for problem, repeats in by_problem.items()
        for repeat, score in enumerate(repeats)
    )
    assert comparison.mean("mine", lambda each: each.score).mean == pytest.approx(0.7)
    assert comparison.lead("mine", lambda each: each.score).mean == pytest.approx(0.3)
    assert comparison.caveats() == ["1 problems are left out, as not all their episodes ended."]


def test_at_equal_tokens_a_costly_agent_loses_its_late_gains():
    costly = row("a", "costly", 0.2, 0.4, 0.9, tokens=150)
    comparison = Comparison([row("a", "best-of-n", 0.5, 0.1, 0.1), costly])
    assert comparison.equal_spend() == 300
    assert [costly.score_within(tokens) for tokens in (149, 150, 300, 450)] == [0, 0.2, 0.4, 0.9]
    assert comparison.equal_spend_table().rows[1][1].startswith("0.40 [")


def test_within_a_token_limit_held_out_scores_do_not_pick_the_program():
    late_bloomer = fenced("def f(x):\n    return x if x > 4 else -1")
    played = play(env_giving(1, late_bloomer, 2, visible=0.5, budget=3), BestOfN(), "best-of-n", "identity")
    assert [step.score for step in played.steps] == [0, 1, 0]
    assert played.score_within(played.tokens - 1) == 0


def test_illegal_actions_are_pointed_out():
    class Stubborn(BestOfN):
        def act(self, state):
            return Action(3, "modify")

    played = play(env_giving(budget=2), Stubborn(), "stubborn", "identity")
    assert Comparison([played]).caveats() == ["stubborn wasted budget on 2 actions that were not legal."]


@pytest.mark.parametrize(
    ("iterations", "expected"),
    [
        (["b = a + a\nc = b + 1"], ({1: 1}, 1, 0)),
        (["b = a + a", "c = v1 + 1"], ({2: 1}, 0, 0)),
        (["b = a - 1", "b = a * a", "b = a + a + 1"], ({3: 1}, 0, 1)),
        (["b = a - 1"] * 3, ({}, 0, 0)),
    ],
)
def test_forward_jumps_and_backtracks(iterations, expected):
    odd = identity(tests=[f"assert f({n}) == {2 * n + 1}" for n in range(4)])
    env = env_giving(*map(fenced, iterations), problem=odd, bloat_samples=1, budget=3)
    assert paths([play(env, WithinPromptSearch(), "wps", "identity")]) == expected
