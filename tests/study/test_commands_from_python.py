"""What the commands print is tested with them. These are the values that Python gets."""

import json

import pytest

from codegym.env import CodeGymV1Env
from codegym.judge import judge_samples
from codegym.models import ModelError, check_model
from codegym.problems import parse_problem
from codegym.stability import stability_of_model
from codegym.study import Caps, bench, import_samples, solve
from codegym.tape import imported_samples
from codegym_agents import BestOfN
from tests.fakes import FakeModel, fenced
from tests.toy import identity_row

RIGHT = "def f(x):\n    return x"


@pytest.fixture
def model():
    return FakeModel(lambda request, draw: fenced(RIGHT))


@pytest.fixture
def problems(tmp_path):
    (path := tmp_path / "problems.jsonl").write_text(json.dumps(identity_row("p")))
    return str(path)


def test_an_agent_object_solves_an_own_problem_with_an_own_model(model):
    solved = solve(BestOfN(), parse_problem(identity_row("p")), model=model)
    assert (solved.program, solved.passed, solved.row.samples) == (RIGHT, True, 1)
    assert "1 expand" in solved.tree


def test_judged_samples_give_their_rows_and_pass_at_k(problems, tmp_path):
    rows = [{"task_id": "p", "solution": program} for program in (RIGHT, "f = None")]
    (samples := tmp_path / "samples.jsonl").write_text("\n".join(map(json.dumps, rows)))
    judged = judge_samples(str(samples), problems)
    assert [row["passed"] for row in judged.rows] == [True, False]
    assert (judged.pass_at(1), judged.pass_at(2)) == (0.5, 1)


def test_imported_samples_come_back_as_they_went_in(tmp_path):
    shared = {"task_id": "p", "model": "org/m", "prompt_tokens": 3, "completion_tokens": 4}
    rows, problems = (
        [shared | {"solution": RIGHT}, shared | {"reply": "No."}],
        [parse_problem(identity_row("p"))],
    )
    import_samples(rows, tmp_path / "a.tape", problems)
    assert list(imported_samples(tmp_path / "a.tape", problems)) == rows


def test_the_stability_study_takes_an_own_model(model, problems, tmp_path):
    study = stability_of_model(model, problems, tape=tmp_path / "a.tape", answers=2)
    assert [(row["style"], row["oer"]) for row in study.rows] == [("direct", 1), ("plan", 1)]


def test_a_model_that_is_no_server_is_greeted(model):
    assert list(check_model(model)) == [("answers a greeting with", repr(fenced(RIGHT)))]


def test_one_cap_holds_for_several_envs_together(problems):
    model = FakeModel(lambda request, draw: fenced(RIGHT) + " word" * 1900)
    first, second = (CodeGymV1Env(problems, model=model) for _ in range(2))
    Caps(max_total_tokens=2000).limit(first, second)
    bench({"best-of-n": BestOfN}, env=first)
    with pytest.raises(ModelError, match="--max-total-tokens"):
        bench({"best-of-n": BestOfN}, env=second)
    assert (first.paid.samples, second.paid.samples) == (1, 0)
