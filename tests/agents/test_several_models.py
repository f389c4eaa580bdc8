from collections import Counter

import pytest

from codegym import CodegymError
from codegym.env import CodeGymV1Env
from codegym.study import bench
from codegym.study.episodes import play
from codegym_agents import agent_factory
from codegym_agents.names import AGENTS
from tests.fakes import FakeModel, fenced
from tests.toy import PRICES, identity, passing


def env_with(small, large, **arguments):
    """Each model always passes so many tests of ten."""
    models = [
        FakeModel(lambda request, draw, tests=tests: fenced(passing(tests)), name)
        for name, tests in (("large", large), ("small", small))
    ]
    return CodeGymV1Env([identity()], models=models, prices=PRICES, **arguments)


def asked(env, name, repeat=0):
    row = play(env, agent_factory(name)(), name, "identity", repeat)
    assert row.masked_actions == 0
    return [step.model for step in row.steps]


@pytest.mark.parametrize("name", [*AGENTS, "learned"])
@pytest.mark.parametrize("visible", [0.5, 1])
def test_every_agent_plays_on_several_models_and_can_be_pinned_to_one(mixed_tape, name, visible):
    with CodeGymV1Env(**mixed_tape, visible=visible) as env:
        for model in "", "@theirs", "@large":
            for repeat in range(3):
                row = play(env, agent_factory(name + model)(), name, "one", repeat)
                assert row.masked_actions == 0
                assert {step.model for step in row.steps} <= ({model[1:]} if model else set(env.models))
                assert row.steps


def test_an_agent_that_never_submits_stops_at_the_first_visible_pass():
    assert asked(env_with(6, 10, visible=0.5), "best-of-n@small") == ["small"]


@pytest.mark.parametrize(
    ("name", "large", "models"),
    [
        ("cascade", 10, ["small"] * 3 + ["large"]),
        ("cascade", 5, ["small"] * 3 + ["large"] * 3),
        ("cascade:large=1+small=2+large=1", 5, ["large", "small", "small", "large"]),
    ],
)
def test_a_cascade_goes_through_its_stages_until_the_visible_tests_pass(name, large, models):
    assert asked(env_with(2, large, budget=6), name) == models


def test_ab_mcts_comes_to_ask_the_model_that_scores():
    env = env_with(9, 0, budget=30, operators=["expand", "modify"])
    counts = Counter(model for repeat in range(3) for model in asked(env, "ab-mcts", repeat))
    assert counts["small"] > 3 * counts["large"] > 0


@pytest.mark.parametrize("name", ["best-of-n@tiny", "cascade:tiny=1"])
def test_an_unknown_model_is_named_beside_the_known_ones(name):
    with pytest.raises(CodegymError, match=r"tiny.*large, small"):
        asked(env_with(1, 1), name)


def test_best_of_n_submits_when_its_fresh_samples_are_used_up():
    run = bench({"best-of-n": AGENTS["best-of-n"]}, models="SmolLM2-360M-Instruct", budget=32, limit=10)
    assert {step["operator"] for row in run.episodes for step in row["steps"]} == {"expand"}
    assert max(row["samples"] for row in run.episodes) == 8


@pytest.mark.parametrize(
    ("name", "operator"),
    [
        *[("tot", "refine_thought"), ("mcts-append", "append"), ("mcts-modify", "modify"), ("wps", "bloat")],
        *[("line-tree", "bloat"), ("best-of-n-earlier-code", "expand"), ("rex@small", "repair")],
        ("ab-mcts@small", "repair"),
    ],
)
def test_an_agent_whose_own_operator_is_not_on_offer_is_refused_before_anything_is_paid(name, operator):
    env = env_with(1, 1, shape="expand=2,append=2/repair@large=1")
    with pytest.raises(CodegymError, match=f"{name} cannot play here.* with {operator},.*Give a live model"):
        bench({each: agent_factory(each) for each in ("best-of-n", "rex", name)}, env=env)
    assert env.paid.samples == 0
