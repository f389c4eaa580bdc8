import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from hypothesis import given, settings
from hypothesis import strategies as st

from codegym import CodegymError
from codegym.env.vector import CodeGymVectorEnv
from tests.toy import erratic_model, identity

ID = "codegym:CodeGym-v1"

variations = st.fixed_dictionaries(
    {"budget": st.integers(2, 12), "visible": st.sampled_from([0.2, 0.5, 1])},
    optional={
        "dollar_price": st.just(50),
        "token_price": st.just(0.001),
        "sample_price": st.just(0.01),
        "token_cap": st.just(150),
        "dense": st.just(True),
        "all_or_nothing": st.just(True),
        "budget_unit": st.just("rollouts"),
        "submit": st.just("vote"),
        "models": st.sampled_from([["large"], ["large", "theirs"], ["theirs"]]),
    },
)


def assert_same_infos(ours, theirs):
    assert ours.keys() == theirs.keys()
    for name, has in ((name[1:], has) for name, has in theirs.items() if name.startswith("_")):
        np.testing.assert_array_equal(ours[f"_{name}"], has)
        if name == "final_info":
            assert_same_infos(ours[name], theirs[name])
        elif name == "final_obs":
            np.testing.assert_equal(list(ours[name][has]), list(theirs[name][has]))
        else:
            np.testing.assert_array_equal(ours[name][has], theirs[name][has], name, strict=True)


def assert_same(ours, theirs):
    np.testing.assert_equal(ours[:-1], theirs[:-1])
    assert_same_infos(ours[-1], theirs[-1])


def seen(state):
    tree = [(node.parent, node.operator, node.model, node.program) for node in state.nodes]
    submitted = state.submitted and state.submitted.index
    return (
        state.problem.id,
        tree,
        state.budget_left,
        state.legal_actions,
        state.ending,
        submitted,
        state.observation,
    )


@settings(max_examples=30)
@given(st.integers(0, 2**32), variations, st.sampled_from(list(AutoresetMode)), st.sampled_from([None, 0, 3]))
def test_it_gives_the_single_envs_trajectories(mixed_tape, seed, variation, mode, repeat):
    native = gym.make_vec(ID, 5, autoreset_mode=mode, **mixed_tape, **variation)
    assert isinstance(native, CodeGymVectorEnv)
    single = native.single_env
    usual = SyncVectorEnv([lambda: single.on(single.problem_ids)] * 5, autoreset_mode=mode)
    rng, options = np.random.default_rng(seed), {"repeat": repeat}

    assert_same(native.reset(seed=seed, options=options), usual.reset(seed=seed, options=options))
    submissions = np.array(
        [native.single_env.decode(n).operator in ("submit", "stop") for n in range(single.action_space.n)]
    )
    for step in range(25):
        masks = native.action_masks()
        np.testing.assert_array_equal(masks, usual.call("action_masks"))
        if step % 4 == 0:
            np.testing.assert_equal(
                *([seen(each) for each in envs.get_attr("state")] for envs in (native, usual))
            )
        # Mostly moves, so that trees grow, and now and then an action that is masked.
        actions = (rng.random(masks.shape) ** (1 / (masks * np.where(submissions, 0.03, 1) + 0.002))).argmax(
            1
        )
        assert_same(outcome := native.step(actions), usual.step(actions))
        assert outcome[0] in native.observation_space
        if mode is AutoresetMode.DISABLED and outcome[2].any():
            assert_same(*(each.reset(options={"reset_mask": outcome[2]}) for each in (native, usual)))


def test_a_live_model_or_a_tape_that_is_not_complete_gets_the_usual_vector_env(mixed_tape):
    live = gym.make_vec(ID, 2, problems=[identity()], models=[erratic_model()], budget=1)
    live.reset(seed=0)
    assert live.step(np.zeros(2, int))[-1]["samples"].tolist() == [1, 1]
    assert isinstance(gym.make_vec(ID, 2, **mixed_tape, shape="expand=9"), SyncVectorEnv)


@pytest.mark.parametrize(("count", "budget"), [(10**7, 8), (10**4, 10_000)])
def test_more_envs_than_memory_holds_are_refused(mixed_tape, count, budget):
    with pytest.raises(CodegymError, match=f"num_envs is {count:,}; .* the most is"):
        gym.make_vec(ID, count, budget=budget, **mixed_tape)


def test_misuse_is_explained(mixed_tape):
    envs = gym.make_vec(ID, 2, autoreset_mode="Disabled", **mixed_tape)
    stop = np.full(2, envs.single_action_space.n - 1)
    with pytest.raises(ResetNeeded):
        envs.step(stop)
    envs.reset()
    for actions in stop + 1, stop[:1], stop / 2, [-1, 0]:
        with pytest.raises(CodegymError, match="must be 2 integers"):
            envs.step(actions)
    envs.step(stop)
    with pytest.raises(ResetNeeded):
        envs.step(stop)


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_the_adapter_gives_what_stable_baselines_own_vector_env_does(mixed_tape, mode):
    from sb3_contrib.common.maskable.utils import get_action_masks
    from stable_baselines3.common.vec_env import DummyVecEnv

    from codegym.env.sb3 import SB3VecEnv

    ours = SB3VecEnv(gym.make_vec(ID, 3, autoreset_mode=mode, visible=0.5, **mixed_tape))
    single, rng = ours.envs.single_env, np.random.default_rng(0)
    theirs = DummyVecEnv([lambda: single.on(single.problem_ids)] * 3)
    ours.seed(7), theirs.seed(7)
    np.testing.assert_equal(ours.reset(), dict(theirs.reset()))
    for _ in range(30):
        np.testing.assert_array_equal(masks := get_action_masks(ours), get_action_masks(theirs))
        actions = (masks * rng.random(masks.shape)).argmax(1)
        (observation, *rest, infos), (expected, *expected_rest, expected_infos) = (
            ours.step(actions),
            theirs.step(actions),
        )
        np.testing.assert_equal([observation, *rest], [dict(expected), *expected_rest])
        for info, expected_info in zip(infos, expected_infos, strict=True):
            assert ("terminal_observation" in info) == ("terminal_observation" in expected_info)
            np.testing.assert_equal(info, {name: expected_info[name] for name in info})


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_the_adapter_takes_the_flat_env(mixed_tape, mode):
    from codegym.env.sb3 import SB3VecEnv

    envs = SB3VecEnv(gym.make_vec("CodeGymFlat-v1", 2, vector_kwargs={"autoreset_mode": mode}, **mixed_tape))
    envs.reset()
    ended = []
    while not ended:
        *_, infos = envs.step(envs.action_masks().argmax(1))
        ended = [info for info in infos if info]
    assert ended[0]["terminal_observation"] in envs.observation_space
    assert 0 <= ended[0]["score"] <= 1
