import json
import subprocess
import sys
from dataclasses import replace
from statistics import fmean

import numpy as np
import pytest

from codegym import CodegymError
from codegym.env import CodeGymV1Env
from codegym.problems.samples import Sample
from codegym.study import load_run
from codegym.study.episodes import play
from codegym.tape import Tape
from codegym.tape.imports import import_samples
from codegym_agents import Cascade, Learned, PricedPolicy, measure
from codegym_agents.priced.profiles import Profile, with_guesses
from codegym_agents.training import Rivals, cross_validate, train
from codegym_agents.training.trainer import held
from tests.toy import erratic_model, identity, passing

# Policies know a problem by its fingerprint, so each has a time limit of its own.
PROBLEMS = [identity(f"p{n}", probes=[{"args": [8]}], time_limit=2 + n) for n in range(8)]
CHEAP, DEAR = 1e-5, 1e-3
"""The dollars of a sample."""
SETTINGS = {"problems": PROBLEMS, "budget": 3, "all_or_nothing": True}
BRIEF = {"steps": 1, "hidden": 4}


def planted(path, cheap="cheap", useless="useless", dear="dear"):
    """The cheap model solves every other problem, the dear one all, and the one between them none."""
    samples = [
        Sample({}, problem, passing(tests), model=model, prompt_tokens=5, completion_tokens=5)
        for place, problem in enumerate(PROBLEMS)
        for model, tests in ((dear, 10), (useless, 1), (cheap, 10 if place % 2 else 1))
        for _ in range(2)
    ]
    with Tape(path, create=True) as tape:
        import_samples(tape, samples, "", {cheap: (1, 1), useless: (20, 20), dear: (100, 100)})
    return path


@pytest.fixture(scope="module")
def tape(tmp_path_factory):
    return planted(tmp_path_factory.mktemp("planted") / "planted.tape")


@pytest.fixture(scope="module")
def policy(tape, tmp_path_factory):
    return train(tmp_path_factory.mktemp("priced"), tape=tape, steps=60_000, **SETTINGS)


def outcome(policy, tape, dollar_price, **changes):
    """The share solved, and the models that were asked."""
    env = CodeGymV1Env(tape=tape, dollar_price=dollar_price, **SETTINGS | changes)
    rows = [play(env, policy, "", problem) for problem in env.problem_ids]
    assert not any(row.masked_actions for row in rows)
    return fmean(row.score == 1 for row in rows), {step.model for row in rows for step in row.steps}


def test_one_policy_finds_the_planted_optimum_at_each_price(policy, tape):
    assert outcome(policy, tape, 0.3 / DEAR) == (1, {"cheap", "dear"})
    assert outcome(policy, tape, 1.5 / DEAR) == (0.5, {"cheap"})
    assert outcome(policy.at(1.5 / DEAR), tape, 0) == (0.5, {"cheap"})


def test_it_starts_out_keeping_its_last_sample_for_the_likeliest_model_and_not_the_best_buy(tape, tmp_path):
    untaught = train(tmp_path, tape=tape, learning_rate=1e-9, **BRIEF, **SETTINGS)
    assert outcome(untaught, tape, 0.1 / DEAR, budget=1) == (1, {"dear"})
    assert "cheap" in outcome(untaught, tape, 0.1 / DEAR, budget=6)[1]


def test_it_plays_new_models_by_their_prices_and_then_by_their_measures(policy, tmp_path):
    renamed = planted(tmp_path / "renamed.tape", "a", "b", "c")
    assert outcome(policy, renamed, 0.1 / DEAR)[0] == 1
    informed = policy.knowing(measure(CodeGymV1Env(PROBLEMS[:2], tape=renamed)))
    assert outcome(informed, renamed, 0.3 / DEAR) == (1, {"a", "c"})


def test_a_new_model_is_taken_for_the_best_known_one_on_offer_that_costs_no_more():
    known = {
        "good": Profile(100, 200, 0.6, 0.9, 0.5),
        "poor": Profile(300, 400, 0.2, 0.9, 0.1),
        "best": Profile(200, 300, 0.9, 0.9, 0.8),
    }
    prices = {"cheapest": (1, 1), "good": (2, 2), "poor": (3, 3), "new": (4, 4), "best": (5, 5)}
    profiles = with_guesses(known | {"not on offer": Profile(1, 1, 0.99, 0.99, 0.99)}, prices)
    assert profiles == known | {"new": Profile(200, 300, 0.6, 0.9, 0.5)}


def test_what_it_pays_a_new_model_depends_on_how_good_a_cheaper_one_is(policy, tape):
    def asked(solves):
        knowing_one = replace(policy, profiles={"cheap": Profile(5, 5, solves, 0.9, solves)})
        return outcome(knowing_one, tape, 0.1 / DEAR, models=["cheap", "dear"], budget=4)[1]

    assert "dear" in asked(0.5) - asked(0.02)


def test_it_runs_without_pytorch_on_a_live_model_and_at_another_budget(policy, tmp_path):
    policy.save(tmp_path / "policy.npz")
    script = (
        "import sys; from codegym.study import bench; from codegym_agents import agent_factory;"
        "from tests.toy import identity, erratic_model;"
        "agents = {'policy': agent_factory(sys.argv[1])};"
        "run = bench(agents, problems=[identity()], model=erratic_model(), budget=20);"
        "assert run.episodes[0]['samples'] and 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "policy.npz"], check=True)


def test_the_rivals_are_tuned_to_the_same_optimum(tape):
    draws = Rivals(CodeGymV1Env(tape=tape, **SETTINGS))
    assert draws.best_cascade(0.3 / DEAR) == Cascade([("cheap", 1), ("dear", 1)])
    assert draws.best_cascade(1.5 / DEAR) == draws.best_single(0.9 / DEAR) == Cascade([("cheap", 1)])
    assert draws.best_single(0.1 / DEAR) == Cascade([("dear", 1)])
    assert draws.ceiling(0.3 / DEAR) == pytest.approx((1, (CHEAP + DEAR) / 2))


def test_folds_play_each_problem_with_a_policy_that_never_saw_it(tape, tmp_path):
    run = cross_validate(tmp_path, 2, tape=tape, dollar_prices=[300], repeats=1, **SETTINGS, **BRIEF)
    assert {"learned $300", "plan $300", "cascade $300", "best single $300"} < {
        row["agent"] for row in run.episodes
    }
    assert load_run(tmp_path).episodes == run.episodes
    policies = [PricedPolicy.load(tmp_path / f"fold-{fold}" / "policy.npz") for fold in range(2)]
    env = CodeGymV1Env(tape=tape, **SETTINGS)
    for row in (row for row in run.episodes if row["agent"] == "learned $300"):
        [unseen] = [each for each in policies if not each.has_seen(env.setup.problem(row["problem"]))]
        assert play(env, unseen.at(300), "", row["problem"]).dollars == row["dollars"]


def test_training_resumes_from_whatever_a_fault_left_of_its_folder(tape, tmp_path):
    def trained(**changes):
        return train(tmp_path, tape=tape, **SETTINGS | BRIEF | changes)

    first = trained()
    (tmp_path / "policy.npz").unlink()
    np.testing.assert_equal(trained().weights, first.weights)
    assert trained(steps=first.origin.steps + 1).origin.steps > first.origin.steps
    with pytest.raises(CodegymError, match="differs in seed"):
        trained(seed=1)
    with held(tmp_path), pytest.raises(CodegymError, match="Another run is training"):
        trained()
    (tmp_path / "checkpoint.pt").write_bytes((tmp_path / "checkpoint.pt").read_bytes()[:3000])
    with pytest.raises(CodegymError, match=r"checkpoint\.pt is damaged"):
        trained()


def test_a_full_disk_at_the_first_checkpoint_leaves_a_folder_that_resumes(tmp_path):
    # With no -B, Python would cache bytecode that the limit has cut short, and later imports would fail.
    command = f"{sys.executable} -B -m codegym train --limit 2 --steps 1 --out {tmp_path}"
    full = subprocess.run(f"ulimit -f 20; {command}", shell=True, capture_output=True, text=True)
    assert (full.returncode, "checkpoint.pt" in full.stderr) == (1, True)
    assert train(tmp_path, limit=2, steps=1).origin.steps


def test_it_learns_on_trees_with_repairs(mixed_tape, tmp_path):
    policy = train(tmp_path, **mixed_tape, visible=0.5, **BRIEF)
    assert policy.origin.practised == [["append", "expand", "refine_thought"], ["modify", "repair"]]
    assert not play(CodeGymV1Env(**mixed_tape), policy, "", "one").masked_actions


def test_misuse_is_explained(tape, tmp_path):
    with pytest.raises(CodegymError, match="complete tape"):
        train(tmp_path, problems=PROBLEMS, model=erratic_model())
    with pytest.raises(CodegymError, match="from 2 to 8"):
        cross_validate(tmp_path, 9, tape=tape, **SETTINGS)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (
            lambda header, arrays: header["origin"]["features"]["nodes"].__setitem__(0, "colour"),
            "other features",
        ),
        (lambda header, arrays: header["profiles"].update(dear=[1, 1, 2, 0, 0]), "out of range"),
        (lambda header, arrays: arrays.update(model=arrays["model"][:, :1]), "do not fit"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(policy, tmp_path, spoil, message):
    policy.save(path := tmp_path / "policy.npz")
    with np.load(path) as file:
        arrays = dict(file)
    spoil(header := json.loads(str(arrays.pop("header"))), arrays)
    np.savez(path, header=json.dumps(header), **arrays)
    with pytest.raises(CodegymError, match=message):
        Learned.load(path)
