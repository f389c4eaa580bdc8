import copy

import pytest

from codegym.env import CodeGymV1Env
from codegym.study import bench_ceiling
from tests.toy import erratic_model, identity


def best_return(env):
    """By trying every sequence of legal actions."""
    forks = [(copy.deepcopy(env), action) for action in env.state.legal_actions]
    return max((fork.step(action)[1] + best_return(fork) for fork, action in forks), default=0)


@pytest.mark.parametrize("visible", [1, 0.5])
def test_no_sequence_of_actions_earns_more_than_the_ceiling(visible):
    problems = [identity(f"p{n}") for n in range(4)]
    shape = "expand=3,refine_thought=1/modify=1,repair=2/repair=1"
    env = CodeGymV1Env(
        problems, model=erratic_model(), shape=shape, budget=3, visible=visible, token_price=0.002
    )
    run = bench_ceiling(env)
    assert len(run.rows) == 4 and run.comparison.objective == "return"
    for row in run.rows:
        env.reset(options={"problem": row.problem, "repeat": 0})
        assert row.score - 0.002 * row.tokens == pytest.approx(best_return(env))
