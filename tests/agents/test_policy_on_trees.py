"""Planted logs, on which the right choice between deeper, wider and giving up is known."""

from dataclasses import replace
from statistics import fmean

import numpy as np
import pytest

from codegym.env import CodeGymV1Env
from codegym.study import bench, import_samples
from codegym_agents import PricedPolicy, measure
from codegym_agents.priced.curves import EASES, LOG_SHARES, fitted, sigmoid
from codegym_agents.training import Rivals, train

SAMPLE = {"prompt_tokens": 500, "completion_tokens": 500}
"""It costs $0.001."""


def logged(path, rows, **settings):
    import_samples([SAMPLE | row for row in rows], path, model="m", prices={"m": 1})
    return CodeGymV1Env(tape=path, **settings)


def trees(path, **settings):
    """Nothing fresh passes. `rethink` cures the problems of kind x, `patch` those of y, and nothing z."""
    rows = []
    for task, kind in enumerate("xyz" * 22):
        shared = {"task_id": task, "features": {"kind": kind}}
        for id in range(3):
            rows.append(shared | {"id": id, "score": 0})
            rows += [
                shared | {"parent": id, "operator": name, "passed": kind == cured}
                for name, cured in (("rethink", "x"), ("patch", "y"))
            ]
    return logged(path, rows, budget=4, **settings)


def courses(agent, env):
    rows = bench({"it": agent}, env=env).episodes
    return {
        (env.problems[row["problem"]].features["kind"], *(step["operator"] for step in row["steps"]))
        for row in rows
    }


def test_it_picks_any_operator_by_the_features_and_plays_on_without_them(tmp_path):
    env = trees(tmp_path / "a.tape", dollar_price=100)
    policy = train(tmp_path, env=env.on(env.problem_ids[:60]))
    unseen = env.problem_ids[60:]
    assert not any(policy.has_seen(env.problems[id]) for id in unseen)
    assert courses(policy, env.on(unseen)) == {("x", "expand", "rethink"), ("y", "expand", "patch"), ("z",)}
    blind = trees(tmp_path / "a.tape", features="none").on(unseen)
    assert fmean(row["score"] for row in bench({"it": policy}, env=blind).episodes) == pytest.approx(2 / 3)


def test_a_plan_is_climbed_over_all_operators(tmp_path):
    env = trees(tmp_path / "a.tape")
    rivals = Rivals(env)
    assert sorted(rivals.best_plan(10).steps) == [(0, "expand@m"), (1, "patch@m"), (1, "rethink@m")]
    assert rivals.best_cascade(10).stages == []
    assert ("x", "expand", "rethink") in courses(rivals.on(env.problem_ids[::3]).best_plan(10), env)


@pytest.mark.parametrize("dollar_price", [10, 30, 100])
def test_failures_lower_its_hopes_however_easy_the_measured_problems_were(tmp_path, dollar_price):
    rows = [{"task_id": task, "passed": task < 20} for task in range(21) for _ in range(100)]
    env = logged(tmp_path / "a.tape", rows, budget=100, dollar_price=dollar_price)
    policy = PricedPolicy.load().knowing(measure(env.on(env.problem_ids[:20])))
    *easy, hopeless = bench({"it": policy}, env=env).episodes
    assert {(row["samples"], row["score"]) for row in easy} == {(1, 1)}
    assert 0 < dollar_price * hopeless["dollars"] < 0.5


def test_a_fit_finds_the_curves_that_made_the_counts():
    rng, abilities, independences = np.random.default_rng(0), np.array([-2, 0, 1]), np.array([0.5, 2, 8])
    eases = rng.choice(EASES, 2000, p=np.exp(LOG_SHARES) / np.exp(LOG_SHARES).sum())
    flags = rng.integers(2, size=(2000, 1))
    means = sigmoid(abilities + 2 * eases[:, None] + 1.5 * (flags - 0.5))
    passes = rng.binomial(10, rng.beta(means * independences, (1 - means) * independences))
    curves = fitted(passes, np.full_like(passes, 10), flags, ["flag"])
    assert [curve.ability for curve in curves] == pytest.approx(abilities, abs=0.4)
    assert [curve.independence for curve in curves] == pytest.approx(independences, rel=0.5)
    assert [curve.effects["flag"][0] for curve in curves] == pytest.approx([1.5] * 3, abs=0.5)


@pytest.mark.parametrize(("more", "follows"), [({}, False), ({"features": {"lines": 3}}, True)])
def test_with_held_out_scores_it_gives_up_whether_or_not_its_hopes_follow_curves(tmp_path, more, follows):
    def env_of(name, tasks, score):
        row = {"visible_score": score or 0.5, "score": score} | more
        rows = [{"task_id": f"{name}{task}"} | row for task in range(tasks) for _ in range(100)]
        rows[-1]["visible_score"] = 0.5
        return logged(tmp_path / name, rows, budget=100, dollar_price=30)

    policy = train(tmp_path / "out", env=env_of("easy", 5, 1), steps=1)
    assert (policy.weights["curves"][0] == 1) == follows
    eager = replace(policy, weights=policy.weights | {"stop_out": 0 * policy.weights["stop_out"] - 1e3})
    [row] = bench({"eager": lambda: eager}, env=env_of("hard", 1, 0)).episodes
    assert 0 < row["samples"] < 33  # any more would cost over the 1 that it could win


@pytest.mark.parametrize("is_trained", [False, True])
def test_it_goes_for_partial_credit_where_that_is_paid_and_nothing_is_ever_solved(tmp_path, is_trained):
    def mean(name, **settings):
        played = CodeGymV1Env(tape=tmp_path / "a.tape", budget=8, dollar_price=30, **settings)
        return fmean(row[name] for row in bench({"it": policy}, env=played.on(env.problem_ids[30:])).episodes)

    scores = np.random.default_rng(0).uniform(0.2, 0.9, (60, 8)).round(2).tolist()
    rows = [{"task_id": task, "score": score} for task, own in enumerate(scores) for score in own]
    env = logged(tmp_path / "a.tape", rows, budget=8)
    seen = env.on(env.problem_ids[:30])
    policy = (
        train(tmp_path, env=seen, steps=60_000) if is_trained else PricedPolicy.load().knowing(measure(seen))
    )
    assert mean("return") > 0.6  # one try: 0.52
    assert mean("samples", all_or_nothing=True) == 0


@pytest.mark.parametrize("scores", [(0, 0.8), (0, 0, 0.8), (0.2, 0.4, 0.6, 0.8)])
def test_it_goes_as_deep_as_partial_credit_pays(tmp_path, scores):
    rows = [
        {"task_id": task, "id": depth + 1, "parent": depth or None, "score": score}
        for task in range(8)
        for depth, score in enumerate(scores)
    ]
    env = logged(tmp_path / "a.tape", rows, budget=4, dollar_price=50)
    policy = train(tmp_path, env=env)
    assert {row["score"] for row in bench({"it": policy}, env=env).episodes} == {0.8}


def test_partial_credit_that_never_comes_costs_less_than_it_could_win(tmp_path):
    rows = [{"task_id": task, "score": 0.9 * (task < 20)} for task in range(21) for _ in range(100)]
    env = logged(tmp_path / "a.tape", rows, budget=100, dollar_price=30)
    policy = PricedPolicy.load().knowing(measure(env.on(env.problem_ids[:20])))
    eager = replace(policy, weights=policy.weights | {"stop_out": 0 * policy.weights["stop_out"] - 1e3})
    [row] = bench({"it": eager}, env=env.on(env.problem_ids[20:])).episodes
    assert 0 < 30 * row["dollars"] < 1
