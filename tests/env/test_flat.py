import warnings

import gymnasium as gym
import pytest
from gymnasium.utils.env_checker import check_env
from stable_baselines3.common.env_checker import check_env as check_for_stable_baselines

from codegym.env import CodeGymFlatV1Env
from codegym.search import STOP, Action
from tests.fakes import fenced, scripted
from tests.toy import erratic_model, identity, passing


@pytest.mark.parametrize("check", [check_env, check_for_stable_baselines])
def test_the_checkers_have_no_warning(check):
    env = gym.make("CodeGymFlat-v1")
    with warnings.catch_warnings(action="error"):
        check(env)


def test_each_rule_picks_its_node_and_falls_back_in_order():
    env = CodeGymFlatV1Env(
        [identity()], model=scripted(*map(fenced, map(passing, (2, 8, 5, 1)))), sample_price=0.01
    )
    env.reset(seed=0)

    def meaning(operator, rule):
        return env.decode(env.actions.index((operator + "@fake" * (operator != "stop"), rule)))

    assert meaning("repair", "best") == Action(0, "expand@fake")
    for action in [("expand@fake", "root")] * 3 + [("modify@fake", "best")]:
        observation, *_ = env.step(env.actions.index(action))
    assert [meaning("repair", rule).node for rule in ("best", "newest", "ucb", "root")] == [2, 4, 3, 2]
    assert meaning("stop", "root") == STOP
    features = dict(zip(env.features, observation, strict=True))
    assert [features["best.score"], features["newest.score"]] == pytest.approx([0.8, 0.1])


def test_no_action_is_ever_wasted():
    env = CodeGymFlatV1Env(
        [identity()], model=erratic_model(), budget=9, shape="expand=3,bloat=1/repair=1,modify=2"
    )
    env.action_space.seed(0)
    for seed in range(30):
        env.reset(seed=seed)
        terminated = False
        while not terminated:
            _, _, terminated, _, info = env.step(env.action_space.sample())
            assert not info["masked"]
