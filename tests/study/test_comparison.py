from dataclasses import replace

import pytest

from codegym.report.cutting import Courses
from codegym.report.tables import equal_spend_table
from codegym.search import ROOT, STOP, Action
from codegym.study import Run, bench
from codegym.study.comparison import Comparison, figure
from codegym.study.episodes import Step, play
from codegym.study.rows import EpisodeRow
from codegym.study.within_prompt import paths
from codegym_agents import BestOfN, WithinPromptSearch
from tests.fakes import fenced, scripted
from tests.toy import env_giving, identity, passing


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
    assert comparison.caveats() == ["Of 3 planned, 1 problems are left out, as not all their episodes ended."]


def test_at_equal_tokens_a_costly_agent_loses_its_late_gains():
    costly = row("a", "costly", 0.2, 0.4, 0.9, tokens=150)
    comparison = Comparison([row("a", "best-of-n", 0.5, 0.1, 0.1), costly])
    assert [costly.score_within(tokens) for tokens in (149, 150, 300, 450)] == [0, 0.2, 0.4, 0.9]
    assert equal_spend_table(Courses(comparison)).rows[1][3].startswith("0.40 [")


def test_within_a_token_limit_held_out_scores_do_not_pick_the_program():
    late_bloomer = fenced("def f(x):\n    return x if x > 4 else -1")
    played = play(env_giving(1, late_bloomer, 2, visible=0.5, budget=3), BestOfN(), "best-of-n", "identity")
    assert [step.score for step in played.steps] == [0, 1, 0]
    assert played.score_within(played.tokens - 1) == 0


@pytest.mark.parametrize(("submit", "third"), [("best", 0.0), ("vote", 1.0)])
def test_within_a_limit_an_episode_submits_by_its_own_rule(submit, third):
    def played(budget):
        """All pass the visible tests, and the two that are right agree."""
        model = scripted(
            *(fenced(passing(tests, tag)) for tests, tag in zip((5, 10, 10, 6), "abcd", strict=True))
        )
        problem = replace(identity(), probes=(("7",), ("8",)))
        arguments = {"visible": 0.5, "budget": budget, "submit": submit}
        return bench({"a": Spender}, problems=[problem], model=model, tape=None, **arguments).rows[0]

    class Spender(BestOfN):
        submits = True

        def act(self, state):
            return Action(ROOT, "expand") if state.allows(ROOT, "expand") else STOP

    assert played(4).score_within(3, "samples") == played(3).score == third


def test_a_run_shows_as_its_table():
    run = Run([row("p", "<mine>", 0.25), row("p", "best-of-n", 1.0)], {})
    assert repr(run).splitlines()[3].split()[:2] == ["best-of-n", "100%"]
    assert "<tr><td>&lt;mine&gt;</td><td>0% [" in run._repr_html_()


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


def test_tables_rank_the_agents_and_mark_only_the_differences_that_exclude_zero():
    scores = {"best-of-n": lambda n: n % 2, "alike": lambda n: n % 4 < 2, "better": lambda n: 1}
    rows = [row(str(n), agent, float(score(n))) for agent, score in scores.items() for n in range(20)]
    table = Comparison(rows).scores_table()
    assert [line[0] for line in table.rows] == ["better", "best-of-n", "alike"]
    assert [(line[2][-1:], line[4][-1:]) for line in table.rows] == [("*", "*"), ("", ""), ("]", "]")]
    assert table.html().count("<strong>") == 2


@pytest.mark.parametrize("unpriced", ["best-of-n", "mine"])
def test_an_agent_without_a_price_is_never_shown_as_free(unpriced):
    def priced(each):
        return replace(each, dollars=0.002, steps=(replace(each.steps[0], dollars=0.002, model="priced"),))

    rows = [row("a", agent, 0.5) for agent in ("best-of-n", "mine")]
    assert "dollars" not in Comparison(rows).scores_table().markdown()
    comparison = Comparison(each if each.agent == unpriced else priced(each) for each in rows)
    for table in comparison.scores_table(), equal_spend_table(Courses(comparison)):
        cells = {line[0]: line[-1] for line in table.rows}
        assert (cells.pop(unpriced), *cells.values()) == ("unpriced", "2")


def test_figures_have_no_exponent():
    assert list(map(figure, [0, 3.2e-05, 0.02284, 18.04, 12345.6])) == [
        "0",
        "0.000032",
        "0.0228",
        "18",
        "12346",
    ]
