from dataclasses import replace
from functools import cache, partial

import pytest
from gymnasium.utils.env_checker import data_equivalence
from hypothesis import given
from hypothesis import strategies as st

from codegym.env import CodeGymV1Env
from codegym.judge import Verdict
from codegym.problems import CallTest, CodeTest
from codegym.search import Action
from codegym.study.recording import record
from tests.toy import erratic_model, identity, play_randomly

SHAPE = (
    "expand=3,append=2,refine_thought=2,bloat=1"
    "/expand=1,append=1,modify=2,repair=1,refine_thought=1,bloat=1"
    "/repair=1"
)
SETTINGS = {"append_lines": 1, "bloat_samples": 2}
seeds = st.integers(0, 2**32)
shares = st.sampled_from([0.1, 0.25, 0.5, 0.9, 1.0])


@pytest.fixture(scope="module")
def complete_tape(tmp_path_factory):
    tape = tmp_path_factory.mktemp("tape") / "complete.tape"
    problems = [identity("one"), identity("two", description="")]
    with CodeGymV1Env(problems, model=erratic_model(), tape=tape, shape=SHAPE, budget=12, **SETTINGS) as env:
        assert len(list(record(env.setup))) == 2
    return {"problems": problems, "tape": tape}


@given(seeds, shares, st.booleans())
def test_the_return_is_the_submitted_pass_fraction(complete_tape, judge, seed, visible, dense):
    history = play_randomly(env := CodeGymV1Env(**complete_tape, visible=visible, dense=dense), seed)
    scored = judge.run(identity(), env.state.submitted.program)
    scored = scored[identity().visible_count(visible) :] or scored
    fraction = sum(outcome.verdict is Verdict.PASSED for outcome in scored) / len(scored)
    assert history[-1][3]["score"] == fraction
    assert sum(reward for _, reward, *_ in history) == pytest.approx(fraction)


@given(seeds, seeds)
def test_a_seed_fixes_the_episode_whatever_ran_before(complete_tape, seed, other):
    used = CodeGymV1Env(**complete_tape)
    play_randomly(used, other)
    assert data_equivalence(
        play_randomly(used, seed), play_randomly(CodeGymV1Env(**complete_tape), seed), exact=True
    )


@given(
    seeds, shares, st.none() | st.integers(0, 3), st.integers(1, 40), st.sampled_from(["samples", "rollouts"])
)
def test_random_agents_never_miss_on_a_complete_tape(complete_tape, seed, visible, repeat, budget, unit):
    env = CodeGymV1Env(**complete_tape, visible=visible, budget=budget, budget_unit=unit)
    executions = env.setup.sources.tape.count("executions")
    history = play_randomly(env, seed, repeat=repeat)
    assert history[-1][3][unit] <= budget
    assert env.setup.sources.tape.count("executions") == executions
    assert all(observation in env.observation_space for observation, *_ in history)
    assert len({(key, type(value)) for *_, info, _ in history for key, value in info.items()}) == len(
        history[-1][3]
    )


HELD_OUT = [
    tuple(CallTest((str(n),), "-1") for n in range(5, 10)),
    (CodeTest("assert f(5) > 99"), *(CallTest((f"'secret{n}'", "2"), "None") for n in range(4))),
]


@cache
def env_holding_out(tests, pair):
    """A fake model's replies depend on its earlier ones, so each `pair` has two envs of its own."""
    problem = replace(identity(), tests=identity().tests[:5] + tests)
    return CodeGymV1Env([problem], model=erratic_model(), visible=0.5, budget=8, dense=True, **SETTINGS)


@cache
def replay_holding_out(tests, tape):
    """The tape was recorded with every test visible, so its repairs and bloated lines may quote any."""
    problem = replace(identity("one"), tests=identity().tests[:5] + tests)
    return CodeGymV1Env([problem], tape=tape, visible=0.5, dense=True)


@given(seeds, st.sampled_from(HELD_OUT), st.booleans())
def test_held_out_tests_change_nothing_before_the_last_step(complete_tape, seed, tests, is_live):
    live = partial(env_holding_out, pair=tests)
    make = live if is_live else partial(replay_holding_out, tape=complete_tape["tape"])

    def seen(env):
        *before, (observation, _, _, info, mask) = play_randomly(env, seed, repeat=0 if is_live else None)
        nodes = [(node.attempt.draft, node.outcomes, node.attempt.exchanges) for node in env.state.nodes]
        return repr((env.state.problem, nodes)), before, observation, mask, info["submitted"], env.render()

    assert data_equivalence(seen(make(tests)), seen(make(identity().tests[5:])), exact=True)


@given(seeds, st.integers(1, 9))
def test_no_prompt_that_a_replay_meets_shows_a_held_out_test(complete_tape, seed, count):
    play_randomly(env := CodeGymV1Env(**complete_tape, visible=count / 10), seed)
    sent = repr([request for node in env.state.nodes for request, _ in node.attempt.exchanges])
    assert not [n for n in range(count, 10) if f"f({n})" in sent]


def first_draws(env, **reset):
    env.reset(**reset)
    replies = []
    while env.state.allows(0, "expand"):
        env.step(Action(0, "expand"))
        replies.append(env.state.nodes[-1].attempt.exchanges[0].reply.text)
    return tuple(replies)


def test_training_draws_a_complete_pool_in_every_order_without_replacement(complete_tape):
    env = CodeGymV1Env(**complete_tape)
    recorded = first_draws(env, options={"problem": "one", "repeat": 0})
    orders = {first_draws(env, seed=seed, options={"problem": "one"}) for seed in range(60)}
    assert len(orders) == 6
    assert all(sorted(order) == sorted(recorded) for order in orders)


def test_pools_that_a_benchmark_grew_are_never_shuffled():
    env = CodeGymV1Env([identity("one")], model=erratic_model(), shape="expand=3")
    first = first_draws(env, options={"repeat": 0})
    assert {first_draws(env, seed=seed, options={"repeat": 0}) for seed in range(20)} == {first}
    assert first_draws(env, options={"repeat": 1}) != first


def test_a_tape_is_complete_for_smaller_shapes_and_not_for_larger(complete_tape):
    def is_complete(shape):
        return CodeGymV1Env(**complete_tape, shape=shape).setup.sources.is_complete(
            complete_tape["problems"][0]
        )

    assert all(map(is_complete, ["expand=2", "bloat=1/modify=1/repair=1"]))
    assert not any(map(is_complete, ["expand=4", "expand=1/modify=1/modify=1", None]))


def test_bloat_is_complete_only_for_the_visible_counts_that_were_recorded(tmp_path):
    problem = identity(tests=[f"assert f({n}) == {n}" for n in range(20)])
    arguments = {"problems": [problem], "tape": tmp_path / "a.tape", "shape": "bloat=1", "bloat_samples": 1}
    list(record(CodeGymV1Env(model=erratic_model(), **arguments).setup))
    found = [
        CodeGymV1Env(visible=share, **arguments).setup.sources.is_complete(problem)
        for share in (0.5, 0.75, 1)
    ]
    assert found == [True, False, True]
