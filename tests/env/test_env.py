import copy
import pickle

import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import data_equivalence

from codegym import CodegymError
from codegym.env import CodeGymV1Env
from codegym.models import ModelError
from codegym.search import STOP, Action
from tests.fakes import FakeModel, fenced
from tests.toy import env_giving, erratic_model, identity, passing

EXPAND = Action(0, "expand")


def run(env, *actions):
    """The rewards, and the last info with its solution and its ending in words."""
    steps = [env.step(action) for action in actions]
    assert [terminated for _, _, terminated, _, _ in steps] == [False] * (len(steps) - 1) + [True]
    in_words = {"solution": env.state.submitted.program, "ending": env.state.ending}
    return [reward for _, reward, *_ in steps], steps[-1][-1] | in_words


def test_the_best_program_is_paid_on_the_last_step_and_the_earliest_wins_a_tie():
    rewards, info = run(env_giving(2, 6, fenced(passing(6, "_again")), 1, budget=4), *[EXPAND] * 4, STOP)
    assert rewards == [0, 0, 0, 0, 0.6]
    assert (info["score"], info["solution"], info["ending"], info["held_out"]) == (
        0.6,
        passing(6),
        "budget",
        False,
    )


def test_the_held_out_tests_pay():
    rewards, info = run(env_giving(2, 7, visible=0.5), EXPAND, EXPAND, STOP)
    assert rewards == [0, 0, 0.4]
    assert (info["visible_score"], info["ending"], info["held_out"], info["is_success"]) == (
        1,
        "solved",
        True,
        False,
    )


def test_the_best_in_the_tree_is_reported_apart_and_is_not_submitted():
    late_bloomer = fenced("def f(x):\n    return x if x > 4 else -1")
    _, info = run(env_giving(late_bloomer, 1, visible=0.5, budget=2), EXPAND, EXPAND, STOP)
    assert (info["score"], info["best_score"]) == (0, 1)


def test_a_program_that_fails_every_visible_test_is_still_submitted():
    late_bloomer = fenced("def f(x):\n    return x if x > 4 else -1")
    assert run(env_giving("No.", late_bloomer, visible=0.5, budget=2), EXPAND, EXPAND, STOP)[0] == [0, 0, 1]


@pytest.mark.parametrize(
    ("settings", "rewards"),
    [
        ({"dense": True}, [0.2, 0, 0.4, 0]),
        ({"all_or_nothing": True}, [0, 0, 0, 0]),
        ({"all_or_nothing": True, "dense": True}, [0.2, 0, 0.4, -0.6]),
        ({"sample_price": 0.1}, [-0.1, -0.1, -0.1, 0.6]),
        ({"dense": True, "visible": 0.7}, [2 / 7, 0, 4 / 7, -6 / 7]),
        ({"submit": lambda state: 2}, [0, 0, 0, 0.1]),
    ],
)
def test_reward_options(settings, rewards):
    assert run(env_giving(2, 1, 6, budget=3, **settings), *[EXPAND] * 3, STOP)[0] == pytest.approx(rewards)


def test_stopping_early_pays_the_score_less_the_price_of_its_tokens():
    env = env_giving(4, token_price=0.001)
    assert env.action_masks()[-1]
    rewards, info = run(env, EXPAND, env.action_space.n - 1)
    assert sum(rewards) == pytest.approx(0.4 - 0.001 * (info["prompt_tokens"] + info["completion_tokens"]))
    assert info["ending"] == "stopped"


@pytest.mark.parametrize("action", [Action(0, "modify"), Action(1, "expand"), Action(-1, "expand")])
def test_a_masked_action_makes_no_call_and_costs_one_unit(action):
    rewards, info = run(env_giving(budget=2), action, action, action)
    assert (rewards, info["masked"], info["samples"], info["solution"]) == ([0, 0, 0], True, 0, "")


def test_budget_may_count_rollouts():
    env = env_giving("Plan.", 1, "Plan.", 2, budget=2, budget_unit="rollouts")
    _, info = run(env, *[Action(0, "refine_thought")] * 2, STOP)
    assert (info["rollouts"], info["samples"], info["score"]) == (2, 4, 0.2)


def test_the_token_cap_ends_it():
    assert run(env_giving(1, 2, token_cap=50), EXPAND, EXPAND, STOP)[1]["ending"] == "tokens"


def test_a_shape_counts_tries_per_request_so_twins_share_them():
    env = env_giving(3, 3, 4, shape="expand=2/modify=1")
    env.step(EXPAND)
    env.step(EXPAND)
    assert [each for each in env.state.legal_actions if "@" in each.operator] == [
        (1, "modify@fake"),
        (2, "modify@fake"),
    ]
    assert run(env, Action(2, "modify"), STOP)[1]["ending"] == "no action"


def test_the_observation_of_a_tree_worked_out_on_paper():
    env = env_giving(2, fenced("def f(x):\n    return x // (x % 2)"), 2, 7, "No.", budget=8)
    for action in EXPAND, EXPAND, Action(1, "modify"), Action(1, "modify"), Action(4, "repair"):
        observation, *_ = env.step(action)
    assert not observation["nodes"][6:].any()
    columns = dict(zip(env.node_features, observation["nodes"][:6].T.tolist(), strict=True))
    for name, expected in {
        "exists": [1, 1, 1, 1, 1, 1],
        "depth": [0, 1 / 5, 1 / 5, 2 / 6, 2 / 6, 3 / 7],
        "score": [0, 0.2, 0.5, 0.2, 0.7, 0],
        "gain": [0, 0.2, 0.5, 0, 0.5, -0.7],
        "value": [0.7, 0.7, 0.5, 0.2, 0.7, 0],
        "visits": [5 / 9, 4 / 8, 1 / 5, 1 / 5, 2 / 6, 1 / 5],
        "wrong": [0, 0.8, 0, 0.8, 0.3, 0],
        "error": [0, 0, 0.5, 0, 0, 0],
        "no_code": [0, 0, 0, 0, 0, 1],
        "same_as_parent": [0, 0, 0, 1, 0, 0],
        "same_outputs": [0, 1 / 5, 0, 1 / 5, 0, 0],
        "is_newest": [0, 0, 0, 0, 0, 1],
        "made_by_modify": [0, 0, 0, 1, 1, 0],
        "tries_modify": [0, 2 / 6, 0, 0, 0, 0],
        "gain_modify": [0, 0.25, 0, 0, 0, 0],
    }.items():
        assert columns[name] == pytest.approx(expected), name
    whole = dict(zip(env.global_features, observation["global"].tolist(), strict=True))
    names = (
        "budget_share_left",
        "best_score",
        "steps_since_rise",
        "tries_expand",
        "gain_expand",
        "gain_repair",
    )
    assert [whole[name] for name in names] == pytest.approx([3 / 8, 0.7, 1 / 5, 2 / 6, 0.35, -0.7])
    assert whole["tokens_spent"] == pytest.approx(env.state.tokens / (env.state.tokens + 1000))


def test_render_draws_the_tree_and_keeps_control_characters_out():
    env = env_giving(2, "No.", fenced(passing(7) + "  # \x1b[2J"), budget=8, render_mode="ansi")
    for action in EXPAND, EXPAND, Action(1, "repair"):
        env.step(action)
    assert env.render().split("\n")[1:] == [
        "├─ 1 expand: 2/10 wrong",
        "│  └─ 3 repair: 7/10 wrong  *",
        "└─ 2 expand: no code",
        "",
        "Program of node 3:",
        *(passing(7) + r"  # \x1b[2J").split("\n"),
        "",
    ]


def test_it_refuses_to_step_before_reset_or_after_the_end():
    with pytest.raises(ResetNeeded):
        CodeGymV1Env([identity()], model=erratic_model()).step(0)
    env = env_giving(10)
    run(env, EXPAND)
    assert env.state.legal_actions == []
    with pytest.raises(ResetNeeded):
        env.step(EXPAND)


def test_an_outage_spends_nothing_and_the_step_can_be_tried_again():
    def flaky(request, draw):
        if draw == 0:
            raise ModelError("Down.")
        return fenced(passing(5))

    env = CodeGymV1Env([identity()], model=FakeModel(flaky), budget=1)
    env.reset()
    with pytest.raises(ModelError):
        env.step(EXPAND)
    assert run(env, EXPAND, STOP)[0] == [0, 0.5]


@pytest.mark.parametrize("fork", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_fork_goes_its_own_way_from_the_same_state(fork):
    env = CodeGymV1Env([identity()], model=erratic_model(), budget=5)
    env.reset(seed=0)
    env.step(EXPAND)
    forked = fork(env)
    ahead = forked.step(EXPAND)
    assert len(env.state.nodes) == 2
    assert data_equivalence(env.step(EXPAND), ahead, exact=True)


def test_every_action_number_means_one_action():
    env = env_giving(budget=3)
    assert [env.encode(env.decode(np.int64(n))) for n in range(env.action_space.n)] == list(range(4 * 7 + 1))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"budgt": 3}, "Did you mean 'budget'"),
        ({"budget": 0}, "budget is 0; it must be from 1 to 10000"),
        ({"budget": 2.5}, "must be of type int"),
        ({"visible": 50}, "visible is 50.0; it must be from 0 to 1"),
        ({"token_price": float("nan")}, "token_price is nan"),
        ({"style": "cot"}, "'direct' or 'plan'"),
        ({"shape": "expand:8"}, "OPERATOR=TRIES"),
        ({"shape": "expnad=8"}, "names 'expnad'"),
        ({"shape": "modify=8"}, "No action is legal"),
        ({"operators": ["mutate"]}, "Unknown operator 'mutate'"),
        ({"model": "gpt-4o"}, "openai:NAME"),
        ({"model": object()}, "is not a model"),
        ({"model": None}, "starter set only"),
        ({"problems": [identity(), identity()]}, "2 problems have the id"),
        ({"problems": [{"id": "a"}]}, "parse_problem"),
        ({"split": "test"}, "no split 'test'"),
    ],
)
def test_a_bad_argument_is_named_with_its_fix(arguments, message):
    with pytest.raises(CodegymError, match=message):
        CodeGymV1Env(**{"problems": [identity()], "model": erratic_model()} | arguments).reset()


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda env: env.reset(options={"problem": "nope"}), "no problem 'nope'"),
        (lambda env: env.reset(options={"task": "identity"}), "Unknown option 'task'"),
        (lambda env: env.reset(options={"repeat": -1}), "repeat is -1"),
        (lambda env: env.step(Action(0, "expand@gtp-4o")), "no move 'expand@gtp-4o'.*the models fake"),
        (lambda env: env.step(Action(0, "expnad")), "The operators are expand, append"),
        (lambda env: env.step(10**6), "integer up to"),
        (lambda env: env.step(None), "integer up to"),
    ],
)
def test_a_bad_call_is_named_with_its_fix(misuse, message):
    with pytest.raises(CodegymError, match=message):
        misuse(env_giving())
