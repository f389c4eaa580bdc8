import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np
import pytest

from codegym import CodegymError
from codegym.env import CodeGymV1Env
from codegym.search import Action
from codegym.study.episodes import play
from codegym.study.recording import record
from codegym_agents import BestOfN, Learned, agent_factory
from codegym_agents.policy_files import PolicyError
from codegym_agents.training.hyperparameters import Hyperparameters
from codegym_agents.training.trainer import train
from tests.fakes import FakeModel, fenced
from tests.toy import identity, passing

FORMAT_1 = Path(__file__).parents[1] / "fixtures/v1/policy.npz"
CRASHES, MISLEADS = "def f(x):\n    return 1 / 0", "def f(x):\n    return -1"
HYPER = Hyperparameters(steps=90_000, round_steps=45_000)


def planted_reply(request, draw):
    """Only repair cures a program that crashes, and only modify one that is wrong. Half are of each kind."""
    prompt = request.messages[-1].content
    if "This code is wrong" not in prompt:
        return fenced(CRASHES if "(crash" in prompt else MISLEADS)
    return fenced(passing(10) if (CRASHES in prompt) == ("It fails" in prompt) else MISLEADS)


def planted(name, budget=2, operators=("expand", "modify", "repair"), **settings):
    problems = [identity(f"crash-{name}"), identity(f"mislead-{name}")]
    model = FakeModel(planted_reply)
    return CodeGymV1Env(
        problems, model=model, budget=budget, operators=operators, prices={"fake": 1}, **settings
    )


def recorded(name, **settings):
    env = planted(name, shape="expand=1/modify=1,repair=1", **settings)
    list(record(env.setup))
    return [env]


def mean_score(env, agent):
    return fmean(play(env, agent, "", problem).score for problem in env.problem_ids)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    assert len(list(train(recorded("train"), folder, HYPER))) == 2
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
    with pytest.raises(CodegymError, match="begins with"):
        mean_score(planted("test", operators=["append"]), policy)


def test_a_policy_of_format_1_keeps_to_the_moves_and_the_price_that_it_was_trained_with():
    policy = Learned.load(FORMAT_1)
    eager = policy.weights | {
        "tree_bias": policy.weights["tree_bias"] + 100,
        "stop_and_value": np.full_like(policy.weights["stop_and_value"], 100),
    }

    def moves(**trained_with):
        settings = policy.origin.settings | {"token_price": 0} | trained_with
        row = play(
            planted("test", sample_price=0.5),
            Learned(eager, replace(policy.origin, settings=settings)),
            "",
            "crash-test",
        )
        return [step.operator for step in row.steps]

    assert moves(sample_price=0.1) == []
    assert moves(shape="expand=1/repair=0") == ["expand", "expand"]


def test_training_resumes_and_refuses_a_changed_setting(folder):
    assert list(train(recorded("train"), folder, HYPER)) == []
    assert len(list(train(recorded("train"), folder, replace(HYPER, steps=100_000)))) == 1
    with pytest.raises(CodegymError, match="differs in settings"):
        list(train(recorded("train", budget=3), folder, HYPER))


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
def test_a_policy_that_does_not_fit_is_refused(tmp_path, spoil, message):
    with np.load(FORMAT_1) as file:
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
    policy = Learned.load(FORMAT_1)
    with (
        CodeGymV1Env(token_price=0.00015) as free,
        CodeGymV1Env(token_price=0.00015, token_cap=800) as capped,
    ):
        for problem in free.problem_ids[::4]:
            whole, cut = (play(env, policy, "", problem) for env in (free, capped))
            assert cut.steps == whole.steps[: len(cut.steps)]
            assert cut.tokens == next((each for each in whole.running("tokens") if each >= 800), whole.tokens)
