import gc
import tracemalloc
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from hypothesis import given
from hypothesis import strategies as st
from stable_baselines3.common.env_checker import check_env as check_for_stable_baselines

from codegym import CodegymError
from codegym.env import CodeGymFlatV1Env, CodeGymV1Env, MaskInObservation
from codegym.search import ROOT, STOP, Action
from tests.fakes import FakeModel, fenced, scripted
from tests.toy import PRICES, erratic_model, identity, passing, play_randomly

SMALL, LARGE = Action(ROOT, "expand@small"), Action(ROOT, "expand@large")


def env_giving(small=(), large=(), problem=None, **arguments):
    """A begun env whose models' replies pass so many tests of ten, in turn."""
    models = [
        scripted(*(fenced(passing(tests)) for tests in scores), name=name)
        for name, scores in (("small", small), ("large", large))
    ]
    env = CodeGymV1Env([problem or identity()], models=models, prices=PRICES, **arguments)
    env.reset(seed=0)
    return env


def test_a_visible_pass_does_not_end_it_and_the_agent_picks_what_is_scored():
    env = env_giving([6], [10, 2], visible=0.5)
    assert [env.step(action)[2] for action in (SMALL, LARGE, LARGE)] == [False] * 3
    _, reward, terminated, _, info = env.step(Action(2, "submit"))
    assert (reward, terminated, info["submitted"], info["is_success"]) == (1, True, 2, True)


def test_stop_submits_the_first_best_and_needs_no_price():
    env = env_giving([2, 6], [10], visible=0.5)
    for action in SMALL, SMALL, LARGE:
        env.step(action)
    _, reward, _, _, info = env.step(STOP)
    assert (reward, info["submitted"], info["best_score"]) == (0.2, 2, 1)


def test_a_pass_ends_it_where_no_test_is_held_out():
    _, reward, terminated, _, info = env_giving([10]).step(SMALL)
    assert (reward, terminated, CodeGymV1Env.endings[info["ending"]]) == (1, True, "solved")


def test_with_nothing_left_only_submissions_are_legal_and_a_masked_action_submits():
    env = env_giving([3], budget=1)
    assert not env.step(SMALL)[2]
    assert set(env.state.legal_actions) == {Action(0, "submit"), Action(1, "submit"), STOP}
    _, reward, terminated, _, info = env.step(LARGE)
    assert (reward, terminated, info["masked"], info["samples"]) == (0.3, True, True, 1)


def test_each_model_is_charged_at_its_own_prices_and_dollars_are_taken_from_the_reward():
    env = env_giving([1], [1], dollar_price=100)
    for action, (prompt_price, completion_price) in (SMALL, (1, 1)), (LARGE, (10, 30)):
        reward, attempt = env.step(action)[1], env.state.nodes[-1].attempt
        dollars = (prompt_price * attempt.prompt_tokens + completion_price * attempt.completion_tokens) / 1e6
        assert reward == pytest.approx(-100 * dollars)
    assert [node.model for node in env.state.nodes] == ["", "small", "large"]


def test_a_bare_operator_is_on_the_first_listed_model_and_append_on_the_root_is_an_expand():
    env = env_giving([1, 2])
    env.step(Action(ROOT, "expand"))
    env.step(Action(ROOT, "append"))
    assert [(node.operator, node.model) for node in env.state.nodes[1:]] == [("expand", "small")] * 2


def test_unless_the_models_are_listed_a_bare_operator_is_on_the_dearest_that_offers_it(mixed_tape):
    env = CodeGymV1Env(**mixed_tape)
    meant = [env.decode(env.encode(Action(0, name))).operator for name in ("expand", "append", "modify")]
    assert meant == ["expand@large", "append@large", "modify@large"]
    env = CodeGymV1Env(**mixed_tape, shape="expand@small=3,expand@theirs=1/modify@small~small=1")
    meant = [env.decode(env.encode(Action(0, name))).operator for name in env.operators]
    assert meant == ["expand@theirs", "modify@small"]


@pytest.mark.parametrize("env_id", ["CodeGym-v0", "CodeGymFlat-v0"])
def test_an_id_that_is_gone_names_the_one_to_use(env_id):
    with pytest.raises(gym.error.DeprecatedEnv, match=env_id.replace("v0", "v1")):
        gym.make(env_id)


def test_a_models_row_follows_the_model_and_not_its_place(mixed_tape):
    def rows(models):
        env = CodeGymV1Env(**mixed_tape, models=models, visible=0.5)
        env.reset(options={"problem": "one", "repeat": 0})
        for action in SMALL, LARGE, LARGE:
            observation = env.step(action)[0]
        return dict(zip(env.models, observation["models"].tolist(), strict=True)), observation["nodes"]

    ours, reordered = rows(["small", "large"]), rows(["large", "small"])
    assert data_equivalence(ours, reordered, exact=True)
    assert ours[0]["small"] != ours[0]["large"]


@pytest.mark.parametrize(("visible", "shown", "score"), [("public", 2, 3 / 8), (0, 0, 0.5)])
def test_it_may_show_the_public_tests_alone_or_none(visible, shown, score):
    env = env_giving([5], problem=identity(public=2), visible=visible)
    env.step(SMALL)
    [(request, _)] = env.state.nodes[1].attempt.exchanges
    assert len(env.state.problem.tests) == len(env.state.nodes[1].outcomes) == shown
    assert request.messages[-1].content.count("assert") == shown
    assert env.step(STOP)[1] == score


@given(
    st.integers(0, 2**32), st.sampled_from([0.2, 0.5, 1]), st.sampled_from([CodeGymV1Env, CodeGymFlatV1Env])
)
def test_info_is_numeric_and_alike_on_every_step_and_no_mask_is_empty(mixed_tape, seed, visible, kind):
    history = play_randomly(kind(**mixed_tape, visible=visible, dollar_price=10), seed)
    last = history[-1][3]
    assert len({(name, type(value)) for *_, info, _ in history for name, value in info.items()}) == len(last)
    assert all(np.asarray(value).dtype.kind in "bif" for value in last.values())
    for *_, info, mask in history:
        np.testing.assert_array_equal(info["action_mask"], mask.astype(np.int8), strict=True)
        assert mask.any()
    assert sum(reward for _, reward, *_ in history) == pytest.approx(last["score"] - 10 * last["dollars"])


def test_a_stock_random_agent_ends_its_episodes(mixed_tape):
    env = gym.make("codegym:CodeGym-v1", **mixed_tape, visible=0.5, budget=3)
    env.action_space.seed(0)
    for seed in range(20):
        env.reset(seed=seed)
        assert any(env.step(env.action_space.sample())[2] for _ in range(4))


def test_the_seed_picks_the_draws_of_a_live_model_and_a_replay_meets_them_again(tmp_path):
    def first_program(env, seed):
        env.reset(seed=seed)
        env.step(Action(ROOT, "expand"))
        return env.state.nodes[1].program

    model = FakeModel(lambda request, draw: fenced(passing(draw)))
    live = CodeGymV1Env([identity()], model=model, tape=tmp_path / "a.tape")
    programs = [first_program(live, seed) for seed in (0, 1, 2, 1)]
    assert (len(set(programs)), programs[1], model.samples) == (3, programs[3], 3)
    assert first_program(CodeGymV1Env([identity()], tape=tmp_path / "a.tape"), 2) == programs[2]


def test_a_new_repeat_on_every_reset_holds_on_to_no_memory(mixed_tape):
    env = gym.make("CodeGym-v1", **mixed_tape, model="small", shape="expand=3", budget=3)

    def held_after(repeats):
        for repeat in repeats:
            play_randomly(env, 1, repeat=repeat)
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        warm, later = held_after(range(100)), held_after(range(100, 400))
    finally:
        tracemalloc.stop()
    assert later - warm < 30_000


@pytest.mark.parametrize("env_id", ["CodeGym-v1", "CodeGymFlat-v1"])
def test_it_renders_a_picture_and_takes_its_mask_into_the_observation(env_id):
    env = MaskInObservation(gym.make(env_id, render_mode="rgb_array"))
    observation, _ = env.reset(seed=0)
    assert observation in env.observation_space
    np.testing.assert_array_equal(observation["action_mask"], env.action_masks())
    picture = env.render()
    assert (picture.dtype, picture.shape[2], picture.min() < picture.max()) == (np.uint8, 3, True)


def test_the_checkers_remark_only_that_nodes_and_models_have_rows():
    with warnings.catch_warnings(action="error"):
        check_env(gym.make("CodeGym-v1", render_mode="ansi"))
    with warnings.catch_warnings(record=True, action="always") as caught:
        check_for_stable_baselines(gym.make("CodeGym-v1"))
    assert ["has an unconventional shape" in str(each.message) for each in caught] == [True, True]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"prices": {"small": 1}}, "no price for large"),
        ({"prices": None, "dollar_price": 1}, "no price for small, large"),
        ({"prices": {"small": -1, "large": 1}}, "small"),
        ({"submit": "last"}, "'best', 'vote' or a function"),
        ({"visible": "all"}, "or 'public'"),
        ({"shape": "expand@huge=1"}, "The models are small, large"),
        ({"models": [erratic_model(), erratic_model()]}, "Two models are called"),
        ({"models": ["gpt"]}, "Unknown model 'gpt'"),
    ],
)
def test_a_bad_argument_is_named_with_its_fix(arguments, message):
    models = [scripted(name="small"), scripted(name="large")]
    with pytest.raises(CodegymError, match=message):
        CodeGymV1Env([identity()], **{"models": models, "prices": PRICES} | arguments)
