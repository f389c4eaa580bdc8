import json
from contextlib import suppress
from dataclasses import replace
from statistics import fmean

import numpy as np
import pytest

from codegym import CodegymError
from codegym.env import CodeGymEnv
from codegym.search import Action
from codegym.study.episodes import play
from codegym_agents import BestOfN, Learned, agent_factory
from codegym_agents.policy_files import PolicyError
from codegym_agents.training.hyperparameters import Hyperparameters
from codegym_agents.training.trainer import train
from tests.fakes import FakeModel, fenced
from tests.toy import identity, passing

CRASHES, MISLEADS = "def f(x):\n    return 1 / 0", "def f(x):\n    return -1"
HYPER = Hyperparameters(steps=6144, round_steps=2048, validation_repeats=1)


def planted_reply(request, draw):
    """Only repair cures a program that crashes, and only modify one that is wrong. Half are of each kind."""
    prompt = request.messages[-1].content
    if "This code is wrong" not in prompt:
        return fenced(CRASHES if "(crash" in prompt else MISLEADS)
    return fenced(passing(10) if (CRASHES in prompt) == ("It fails" in prompt) else MISLEADS)


def planted(name, budget=2, operators=("expand", "modify", "repair"), **settings):
    problems = [identity(f"crash-{name}"), identity(f"mislead-{name}")]
    return CodeGymEnv(
        problems, model=FakeModel(planted_reply), budget=budget, operators=operators, **settings
    )


def mean_score(env, agent):
    return fmean(play(env, agent, "", problem).score for problem in env.problem_ids)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    rounds = list(train(planted("train"), planted("validation"), folder, HYPER))
    assert [each.steps for each in rounds] == [2048, 4096, 6144]
    return folder


class Always(BestOfN):
    def __init__(self, operator):
        self.operator = operator

    def act(self, state):
        return Action(1, self.operator) if len(state.nodes) > 1 else Action(0, "expand")


def test_it_finds_the_planted_optimum_that_no_fixed_choice_reaches(folder):
    unseen = planted("test")
    assert [mean_score(unseen, Always(operator)) for operator in unseen.operators] == [0, 0.5, 0.5]
    assert mean_score(unseen, agent_factory(str(folder / "policy.npz"))()) == 1


def test_a_policy_runs_at_another_budget_and_with_other_operators(folder):
    policy = Learned.load(folder / "policy.npz")
    assert play(planted("test", budget=100), policy, "", "crash-test").masked_actions == 0
    assert mean_score(planted("test", operators=("bloat", "repair", "modify", "expand")), policy) == 1
    with pytest.raises(CodegymError, match="knows the operators"):
        mean_score(planted("test", operators=["append"]), policy)


def test_a_policy_keeps_to_the_moves_and_the_price_that_it_was_trained_with(folder):
    policy = Learned.load(folder / "policy.npz")
    eager = policy.weights | {
        "tree_bias": policy.weights["tree_bias"] + 100,
        "stop_and_value": np.full_like(policy.weights["stop_and_value"], 100),
    }

    def moves(weights, **trained_with):
        agent = Learned(weights, replace(policy.origin, settings=policy.origin.settings | trained_with))
        row = play(planted("test", sample_price=0.5), agent, "", "crash-test")
        return [step.operator for step in row.steps]

    assert moves(eager, sample_price=0.1) == []
    assert len(moves(eager)) == 2
    assert moves(policy.weights) == ["expand", "repair"]
    assert "repair" not in moves(policy.weights, shape="expand=1/modify=1,repair=0")


def test_training_resumes_and_refuses_a_changed_setting(folder):
    envs = planted("train"), planted("validation")
    assert list(train(*envs, folder, HYPER)) == []
    assert list(train(*envs, folder, replace(HYPER, steps=7168))) == [(7168, 1, False)]
    assert list((folder / "tensorboard").glob("events.*"))
    with pytest.raises(CodegymError, match="differs in budget"):
        list(train(planted("train", budget=3), envs[1], folder, HYPER))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda header, arrays: header.update(version=99), "Upgrade codegym"),
        (lambda header, arrays: header["origin"]["features"].reverse(), "other features"),
        (lambda header, arrays: arrays.update(mix=np.array([print], dtype=object)), "Cannot load"),
        (lambda header, arrays: arrays.update(tree_context=arrays["tree_context"][:1]), "Cannot load"),
        (lambda header, arrays: arrays.update(mix=arrays["mix"][:1]), "do not fit"),
        (lambda header, arrays: arrays.update(mix=arrays["mix"] * np.nan), "not finite"),
    ],
)
def test_a_policy_that_does_not_fit_is_refused(folder, tmp_path, spoil, message):
    with np.load(folder / "policy.npz") as file:
        arrays = dict(file)
    header = json.loads(str(arrays.pop("header")))
    spoil(header, arrays)
    np.savez(tmp_path / "spoiled.npz", header=json.dumps(header), **arrays)
    with pytest.raises(CodegymError, match=message):
        Learned.load(tmp_path / "spoiled.npz")


def test_a_policy_with_a_damaged_byte_is_refused_or_loads_unchanged(folder, tmp_path):
    whole, sound = (folder / "policy.npz").read_bytes(), Learned.load(folder / "policy.npz")
    for at in [*range(200), *range(200, len(whole) - 600, 199), *range(len(whole) - 600, len(whole), 3)]:
        (tmp_path / "damaged.npz").write_bytes(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :])
        with suppress(PolicyError):
            np.testing.assert_equal(Learned.load(tmp_path / "damaged.npz").weights, sound.weights)


def test_a_token_cap_only_cuts_short_a_policy_that_was_trained_without_one():
    policy = Learned.load()
    with CodeGymEnv(token_price=0.00015) as free, CodeGymEnv(token_price=0.00015, token_cap=800) as capped:
        for problem in free.problem_ids:
            whole, cut = (play(env, policy, "", problem) for env in (free, capped))
            assert cut.steps == whole.steps[: len(cut.steps)]
            assert cut.tokens == whole.tokens_under_cap(800)
