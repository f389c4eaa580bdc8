import pytest

from codegym.cli import main
from codegym.study import bench, import_samples, make_env, pass_rates
from codegym.study.run_folder import RunFolder
from codegym_agents import BestOfN, agent_factory
from tests.fakes import FakeModel, fenced
from tests.toy import identity, passing


def test_it_is_the_unbiased_estimate_in_tape_info_and_in_a_run(tmp_path, capsys):
    passes = {"a": 0, "b": 2, "c": 6}
    rows = [{"task_id": id, "score": float(n < count)} for id, count in passes.items() for n in range(6)]
    import_samples(rows, tape := tmp_path / "a.tape", model="m")
    # Five of b's six always hold one of its two.
    expected = [("m", 3, 6, pytest.approx({1: 8 / 18, 5: 2 / 3, 6: 2 / 3}))]
    assert pass_rates(tape) == expected
    bench({"a": BestOfN}, tmp_path / "run", tape=tape, budget=1)
    assert RunFolder(tmp_path / "run").pass_rates() == expected
    main(["tape", "info", str(tape)])
    assert "pass@1 0.444, pass@5 0.667, pass@6 0.667 (6 samples of each of 3" in capsys.readouterr().out


def test_a_program_must_pass_every_test_and_is_run_only_when_asked(tmp_path):
    late = "def f(x):\n    return x if x else -1"
    rows = [
        {"task_id": "identity", "solution": each}
        for each in (passing(10), passing(5), late, passing(10, "b"))
    ]
    import_samples(rows, tape := tmp_path / "a.tape", [identity()], model="m")
    assert pass_rates(tape, problems=[identity()]) == []
    for judge in True, False:
        assert pass_rates(tape, problems=[identity()], visible=0.5, judge=judge) == [
            ("m", 1, 4, {1: 0.5, 4: 1})
        ]


def test_draws_that_a_search_made_because_it_had_failed_do_not_count(tmp_path):
    def model(name):
        return FakeModel(
            lambda request, draw: fenced(passing(10 if "easy" in str(request) or draw else 0)), name
        )

    problems, agents = [identity("easy"), identity("hard")], {"a": agent_factory("cascade:small=1+large=3")}
    bench(
        agents | {"b": agent_factory("best-of-n@small")},
        tmp_path,
        problems=problems,
        models=[model("small"), model("large")],
        prices={"small": 1, "large": 2},
        budget=4,
    )
    assert RunFolder(tmp_path).pass_rates() == [("small", 2, 1, {1: 0.5})]


def test_problems_that_the_env_leaves_out_count(tmp_path):
    rows = [{"task_id": n, "id": "first", "score": float(n >= 12)} for n in range(20)]
    rows += [{"task_id": n, "id": "second", "parent": "first", "score": 0} for n in range(1, 12)]
    import_samples(rows, tape := tmp_path / "a.tape", model="m")
    assert len(make_env(tape=tape).problems) == 19
    assert pass_rates(tape) == [("m", 20, 1, {1: 0.4})]


@pytest.mark.parametrize(("asked", "own"), [(10, []), (19, [("large", 19, 1, {1: 1})])])
def test_a_model_that_lacks_some_problems_takes_none_from_another(tmp_path, asked, own):
    rows = [{"task_id": n, "model": "small", "score": float(n >= asked)} for n in range(20)]
    rows += [{"task_id": n, "model": "large", "score": 1} for n in range(asked)]
    import_samples(rows, tape := tmp_path / "a.tape")
    assert sorted(pass_rates(tape)) == [*own, ("small", 20, 1, {1: (20 - asked) / 20})]


def test_replies_with_no_code_are_not_a_figure_for_programs_that_were_never_run(tmp_path):
    rows = [{"task_id": "a", "reply": "I cannot."}, {"task_id": "b", "solution": passing(10)}]
    import_samples(rows, tape := tmp_path / "a.tape", problems := [identity("a"), identity("b")], model="m")
    assert pass_rates(tape, problems=problems) == []
    assert pass_rates(tape, problems=problems, judge=True) == [("m", 2, 1, {1: 0.5})]
