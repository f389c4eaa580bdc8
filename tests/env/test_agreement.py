import json
import random
from dataclasses import replace

import pytest
from gymnasium.utils.env_checker import data_equivalence

from codegym.env import CodeGymFlatV1Env, CodeGymV1Env
from codegym.judge import Judge, JudgeError
from codegym.problems import CallTest, CodeTest
from codegym.search import ROOT, STOP, Action
from codegym.search.attempt import Attempt
from codegym.search.submitting import vote
from codegym.study import bench, record
from codegym.study.episodes import play
from codegym_agents import BestOfN, Vote, agent_factory
from tests.fakes import FakeModel, fenced, scripted
from tests.toy import erratic_model, identity


def returning(expression):
    return fenced(f"def f(x):\n    return {expression}")


RIGHT, ALSO_RIGHT, FAILING = returning("x"), returning("x + 0"), returning("-1")
WRONG, NEARLY, CRASHING = returning("min(x, 2)"), returning("x % 9"), returning("[0, 1, 2][x]")


def env_giving(*replies, visible=0.3, **arguments):
    """The visible tests give 0, 1 and 2."""
    model = scripted(*replies)
    return CodeGymV1Env([identity()], model=model, visible=visible, budget=len(replies), **arguments)


def drawn(*replies, **arguments):
    env = env_giving(*replies, **arguments)
    env.reset(seed=0)
    for _ in replies:
        env.step(Action(ROOT, "expand"))
    return env


@pytest.mark.parametrize(
    ("ours", "theirs", "share"),
    [("abc", "abc", 1), ("abcd", "abxy", 0.5), ("ab--", "ab--", 1), ("abc-", "ab--", 2 / 3), ("--", "--", 0)],
)
def test_errors_agree_with_nothing_and_a_probe_that_both_reject_does_not_count(ours, theirs, share):
    one, other = (Attempt(_probed=tuple(each.strip("-") or None for each in text)) for text in (ours, theirs))
    assert one.agreement(other) == other.agreement(one) == share
    assert one.agreement(Attempt()) == 0


def test_the_observation_counts_the_programs_and_the_models_that_agree():
    models = [scripted(RIGHT, RIGHT, NEARLY, name="a"), scripted(ALSO_RIGHT, "No code.", name="b")]
    with CodeGymV1Env([identity()], models=models, visible=0.3, budget=5) as env:
        env.reset(seed=0)

        def column(name):
            return env.state.observation["nodes"][1:, env.node_features.index(name)].tolist()

        for model in "aaa":
            env.step(Action(ROOT, f"expand@{model}"))
        before = column("agreeing")[0], column("agreeing_models")[0]
        for model in "bb":
            env.step(Action(ROOT, f"expand@{model}"))
        assert [env.state.agreeing(node) for node in range(6)] == [[], [2, 4], [1, 4], [], [1, 2], []]
        assert column("agreeing")[0] > before[0] > column("agreeing")[2] == 0
        assert column("agreeing_models")[0] > before[1]
        assert column("agreement")[0] > column("agreement")[2] > column("agreement")[4] == 0


@pytest.mark.parametrize(
    ("replies", "chosen"),
    [
        ((WRONG, RIGHT, CRASHING, ALSO_RIGHT), 2),
        ((FAILING, FAILING, FAILING, WRONG), 4),
        ((WRONG, returning("abs(x) % 11"), returning("x if x < 11 else 0")), 2),
        (("No code.",), ROOT),
    ],
    ids=["the largest group", "visible tests come first", "partial agreement", "no program"],
)
def test_the_vote_rule(replies, chosen):
    with drawn(*replies, submit="vote") as env:
        assert env.step(STOP)[4]["submitted"] == chosen


@pytest.mark.parametrize(("agent", "samples", "score"), [(Vote(2), 4, 1), (Vote(), 5, 1), (Vote(9), 6, 1)])
def test_the_vote_agent_draws_until_enough_agree(agent, samples, score):
    with env_giving(WRONG, RIGHT, FAILING, ALSO_RIGHT, RIGHT, FAILING) as env:
        row = play(env, agent, "vote", "identity")
        assert (row.samples, row.score, row.masked_actions) == (samples, score, 0)
        assert play(env, BestOfN(), "first", "identity").score == 0
        assert play(env, Vote(patience=2), "impatient", "identity").samples == 2


def test_the_vote_agent_asks_each_model_in_turn_and_needs_no_visible_test():
    models = [FakeModel(lambda *_, reply=reply: reply, name) for name, reply in (("a", WRONG), ("b", RIGHT))]
    with CodeGymV1Env([identity(starter="def f(x: int):")], models=models, visible=0, budget=9) as env:
        row = play(env, agent_factory("vote:2")(), "vote", "identity")
        assert [step.model for step in row.steps] == ["a", "b", "a"]
        assert play(env, agent_factory("vote:2@b")(), "vote", "identity").score == 1


def test_probes_from_a_file_take_the_place_of_ours_and_replay_with_no_sandbox(tmp_path, monkeypatch):
    (path := tmp_path / "probes.jsonl").write_text(json.dumps({"task_id": "identity", "args": [1]}))
    arguments = {"probes": path, "tape": tmp_path / "a.tape", "visible": 0.3}
    with env_giving(WRONG, RIGHT, **arguments) as env:
        live = play(env, Vote(), "vote", "identity")
        assert env.state.agreeing(1) == [2]
    monkeypatch.delattr(Judge, "_pool")
    with CodeGymV1Env([identity()], **arguments) as env:
        assert play(env, Vote(), "vote", "identity") == live


def test_probes_run_for_an_agent_that_reads_them_and_for_a_recording(tmp_path, monkeypatch):
    probed, outputs = [], Judge.outputs
    monkeypatch.setattr(Judge, "outputs", lambda *given: probed.append(given[2]) or outputs(*given))
    env = env_giving(WRONG, RIGHT, FAILING, tape=tmp_path / "a.tape", shape="expand=3")
    assert bench({"wide": BestOfN}, env=env).rows[0].samples == 1
    assert probed == []
    record(env=env)
    assert len(set(probed)) == 3
    probed.clear()
    bench({"vote": Vote(2)}, env=env_giving(RIGHT, ALSO_RIGHT, FAILING))
    assert len(probed) == 2


def test_a_step_whose_probes_fail_spends_nothing_and_can_be_tried_again(monkeypatch):
    def fail(*_):
        raise JudgeError("The sandbox is gone.")

    (env := env_giving(RIGHT, ALSO_RIGHT)).reset(seed=0)
    with monkeypatch.context() as patch, pytest.raises(JudgeError):
        patch.setattr(Judge, "outputs", fail)
        env.step(Action(ROOT, "expand"))
    assert env.step(Action(ROOT, "expand"))[4]["samples"] == env.paid.samples == 1


HELD_OUT = [
    tuple(CallTest((str(n * 1000),), "-1") for n in range(1, 9)),
    (CodeTest("assert f(5) > 99"), *(CallTest((f"'secret{n}'", "2"), "None") for n in range(7))),
]


@pytest.mark.parametrize("kind", [CodeGymV1Env, CodeGymFlatV1Env])
@pytest.mark.parametrize("visible", [0, 0.2, "public"])
def test_held_out_tests_change_no_probe_and_nothing_else_before_the_last_step(kind, visible):
    def seen(env, seed):
        dice, steps = random.Random(seed), [env.reset(seed=seed)]
        while calls := [a for a in env.action_masks().nonzero()[0] if "@" in env.decode(a).operator]:
            steps.append(env.step(dice.choice(calls)))
        attempts = [node.attempt for node in env.state.nodes]
        assert all(attempt.probed for attempt in attempts if attempt.draft.program)
        nodes = [(each.draft, each.outcomes, each.exchanges, each.probed) for each in attempts]
        assert len(nodes) == 7
        return repr((env.state.problem, nodes)), steps, vote(env.state)

    def episodes(held_out):
        tests = (identity().tests if visible else held_out)[:2] + held_out
        problem = replace(identity(starter="def f(x: int):"), tests=tests, public=2 * (visible == "public"))
        arguments = {"budget": 6, "operators": ["expand", "repair"], "dense": True, "submit": "vote"}
        with kind([problem], model=erratic_model(), visible=visible, **arguments) as env:
            return [seen(env, seed) for seed in range(2)]

    usual = episodes(identity().tests[2:])
    assert all(data_equivalence(episodes(tests), usual, exact=True) for tests in HELD_OUT)
