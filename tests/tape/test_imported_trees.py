"""Anyone's tree, with programs or with outcomes alone, becomes an env."""

import csv
import json
import random
from statistics import fmean

import gymnasium as gym
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st

from codegym import CodegymError
from codegym.cli import main
from codegym.env import CodeGymV1Env
from codegym.search import STOP, Action
from codegym.search.walk import walk
from codegym.study import bench, import_samples, pass_rates
from codegym.tape import default_problems, import_tape, livecodebench, tape_info
from codegym_agents import BestOfN, REx, agent_factory, measure
from codegym_agents.names import default_agents
from codegym_agents.training import cross_validate
from codegym_agents.training.folds import trade_off_table
from tests.fakes import FakeModel, fenced
from tests.toy import identity, identity_row, passing, play_randomly


def chain(task, *scores, **more):
    """A fresh program, and then a `debug` of each node in turn."""
    rows = [{"task_id": task, "id": n, "score": score} | more for n, score in enumerate(scores)]
    return rows[:1] + [row | {"parent": row["id"] - 1, "operator": "debug"} for row in rows[1:]]


LOG = [
    *chain("a", 0, 0.5, 1, dollars=0.25),
    *chain("b", 0.25, 0, 0, dollars=0.5),
    *chain("c", 1, dollars=0.25),
]


def test_a_log_of_outcomes_in_any_order_plays_to_any_depth_and_charges_what_was_billed(tmp_path):
    [done] = import_samples(LOG[::-1], tmp_path / "a.tape", model="m")
    assert done.card.shape == "expand=1/debug~m=1/debug~m=1"
    env = gym.make("CodeGym-v1", tape=tmp_path / "a.tape", budget=5, dollar_price=0.1)
    assert (env.problem_ids, env.moves) == (("c", "b", "a"), ("expand@m", "debug@m", "submit"))
    env.reset(options={"problem": "a"})
    steps = [env.step(action) for action in (Action(0, "expand"), Action(1, "debug"), Action(2, "debug"))]
    assert [(round(reward, 9), ended) for _, reward, ended, *_ in steps] == (
        [(-0.025, 0), (-0.025, 0), (0.975, 1)]
    )
    assert [node.program for node in env.state.nodes] == [""] * 4
    check_env(env)


def test_an_agent_sees_the_visible_score_and_is_paid_the_other(tmp_path):
    rows = [{"task_id": "a", "score": 0.2, "visible_score": 1}, {"task_id": "b", "passed": True}]
    import_samples(rows, tmp_path / "a.tape")
    env = CodeGymV1Env(tape=tmp_path / "a.tape")
    seen = []
    for problem, paid in ("a", 0.2), ("b", 1):
        env.reset(options={"problem": problem})
        seen.append(repr(env.step(Action(0, "expand"))[:4]))
        assert env.step(STOP)[1] == paid
    assert seen[0] == seen[1]


@pytest.mark.parametrize(("delimiter", "encoding"), [(",", "utf-8"), (";", "utf-8-sig"), ("\t", "utf-16")])
def test_a_spreadsheet_gives_the_same_tape_and_it_benchmarks_trains_and_reports(
    tmp_path, delimiter, encoding, capsys
):
    with (tmp_path / "m.csv").open("w", newline="", encoding=encoding) as file:
        writer = csv.DictWriter(
            file, ["task_id", "id", "parent", "operator", "score", "dollars"], delimiter=delimiter
        )
        writer.writeheader()
        writer.writerows(LOG)
    tape = str(tmp_path / "a.tape")
    assert main(["tape", "import", str(tmp_path / "m.csv"), tape]) == 0
    assert "at the shape expand=1/debug~m=1/debug~m=1" in capsys.readouterr().out
    assert import_samples(LOG, tape, model="m")[0].added == 0
    if delimiter == ",":
        assert main(["train", "--tape", tape, "--budget", "3", "--steps", "1", "--out", str(tmp_path)]) == 0
        agents = f"best-of-n,random,{tmp_path / 'policy.npz'}"
        assert main(["bench", "--tape", tape, "--agents", agents, "--out", str(tmp_path / "run")]) == 0
        assert main(["report", str(tmp_path / "run")]) == 0


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"id": "x", "parent": "y"}], "row 2: the parent 'y' in t is no id"),
        ([{"id": "x", "parent": "y"}, {"id": "y", "parent": "x"}], "row 3: the parent 'x' in t leads back"),
        ([{"id": "x", "parent": "x"}], "row 2: .* leads back"),
        ([{"id": "first"}], "row 2: the id 'first' is repeated"),
        ([{"score": 1.5}], 'row 2: "score" must be a number from 0 to 1'),
        ([{"score": float("nan")}], 'row 2: .* needs a "score"'),
        ([{"visible_score": -1}], 'row 2: "visible_score" must be'),
        ([{"score": None, "solution": "x = 1"}], "row 2: with no --problems"),
        ([{"task_id": "", "id": "x"}], 'row 2: "task_id" is missing'),
        ([{"seconds": "1,200"}], 'row 2: "seconds" must be'),
        ([{"operator": "stop"}], "row 2: an operator cannot be named"),
    ],
)
def test_a_bad_row_is_named_and_changes_nothing(tmp_path, rows, message):
    import_samples(LOG, tape := tmp_path / "a.tape")
    before = tape.read_bytes()
    with pytest.raises(CodegymError, match=message):
        import_samples([{"task_id": "t", "score": 0} | row for row in [{"id": "first"}, *rows]], tape)
    assert tape.read_bytes() == before


def test_every_row_is_kept_and_the_default_shape_is_the_largest_that_nearly_all_fill(tmp_path):
    sizes = [1, *[4] * 9, *[9] * 10]
    rows = [{"task_id": f"p{task}", "score": n / 10} for task, size in enumerate(sizes) for n in range(size)]
    [done] = import_samples(rows, tape := tmp_path / "a.tape")
    assert (done.card.shape, done.filled, tape_info(tape).replies) == ("expand=4", 19, len(rows))
    counts = [
        len(CodeGymV1Env(tape=tape, shape=shape).problem_ids) for shape in (None, "expand=1", "expand=9")
    ]
    assert counts == [19, 20, 10]
    for shape, samples, best in (None, 4, 0.3), ("expand=2", 2, 0.3), ("expand=9", 9, 0.8):
        run = bench({"best-of-n": BestOfN}, tape=tape, repeats=20, shape=shape)
        assert {row["samples"] for row in run.episodes} == {samples}
        assert max(row["score"] for row in run.episodes) == best


def test_a_log_that_tries_until_it_passes_keeps_its_first_tries_pass_rate(tmp_path):
    rows = [{"task_id": task, "passed": n == task % 4} for task in range(20) for n in range(task % 4 + 1)]
    import_samples(rows, tape := tmp_path / "a.tape", model="m")
    assert fmean(row["score"] for row in bench({"a": BestOfN}, tape=tape, repeats=10).episodes) == 0.25
    assert measure(CodeGymV1Env(tape=tape))["m"].solves == 5.5 / 21
    envs = gym.make_vec("CodeGym-v1", 200, tape=tape)
    problems = envs.reset(seed=0)[1]["problem"]
    assert envs.step([0] * 200)[1].tolist() == (problems % 4 == 0).tolist()


def test_a_live_model_goes_on_from_such_a_log_in_its_order(tmp_path):
    rows = [{"task_id": id, "solution": passing(n)} for id, n in (("a", 10), ("b", 0), ("b", 10))]
    import_samples(rows, tape := tmp_path / "a.tape", problems := [identity("a"), identity("b")], model="m")
    model = FakeModel(lambda *_: fenced(passing(5)), "m")
    for budget, scores in (1, {0}), (2, {1}):
        run = bench({"a": BestOfN}, tape=tape, problems=problems, model=model, budget=budget, repeats=10)
        assert {row["score"] for row in run.episodes if row["problem"] == "b"} == scores
    assert not model.samples


def test_another_runs_outcomes_are_added_and_a_copy_of_a_file_is_not(tmp_path):
    logs = {"mon": "a,0,\nb,0,", "copy": "a,0,\nb,0,", "tue": "a,0,\nb,1,", "wed": "a,0,x\nb,0,x"}
    for name, rows in logs.items():
        (tmp_path / f"{name}.csv").write_text(f"task_id,passed,id\n{rows}\n")
    done = [
        import_samples(tmp_path / f"{name}.csv", tmp_path / "a.tape", model="m")[0] for name in [*logs] * 2
    ]
    assert [each.added for each in done] == [2, 0, 2, 2, 0, 0, 0, 0]
    assert "2 were there already" in str(done[1])
    assert pass_rates(tmp_path / "a.tape")[0].at[1] == pytest.approx(1 / 6)


def test_an_import_says_what_is_not_played_and_what_is_not_held_out(tmp_path):
    rows = [{"task_id": "a", "id": n, "score": 0, "visible_score": 0.5} for n in range(3)]
    [done] = import_samples([*rows, {"task_id": "a", "parent": 0, "score": 0}], tmp_path / "a.tape")
    assert "1 are not played" in str(done) and "1 have no visible_score" in str(done)


@pytest.mark.parametrize("problems", [None, [identity()]])
def test_outcomes_are_not_shown_whole_to_one_who_asked_to_hold_tests_out(tmp_path, problems):
    import_samples([{"task_id": "identity", "score": 0.8}], tape := tmp_path / "a.tape", problems)
    with pytest.raises(CodegymError, match="import them with a visible_score"):
        CodeGymV1Env(problems, tape=tape, visible=0.5)


@pytest.mark.parametrize(
    ("first", "played", "rivals"), [("expand", "best-of-n@small", 3), ("draft", "random", 1)]
)
def test_the_default_agents_and_rivals_are_those_that_can_play(tmp_path, first, played, rivals):
    draft = {"id": 0, "operator": first, "model": "small", "score": 0}
    fix = {"parent": 0, "model": "big", "score": 1}
    rows = [{"task_id": task} | row for task in range(4) for row in (draft, fix)]
    import_samples(rows, tape := tmp_path / "a.tape", prices={"small": 1, "big": 2})
    assert default_agents(tape=tape)[0] == played
    run = cross_validate(tmp_path / "run", 2, tape=tape, budget=2, steps=1, dollar_prices=[1], repeats=1)
    assert sum("$" in agent for agent in run.comparison.agents) == rivals + 1
    assert {row.score for row in run.comparison.rows("plan $1")} == {1}
    assert "return vs plan" in trade_off_table(run).header


def test_models_that_are_short_on_different_problems_still_leave_nine_in_ten(tmp_path):
    sizes = {(model, task): 1 + (model != task) for model in range(4) for task in range(10)}
    rows = [{"task_id": t, "model": m, "score": 0} for (m, t), size in sizes.items() for _ in range(size)]
    done = import_samples(rows, tape := tmp_path / "a.tape")
    assert [(each.card.shape, each.filled) for each in done] == [("expand=2", 9), *[("expand=1", 9)] * 3]
    assert len(CodeGymV1Env(tape=tape).problem_ids) == 9


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.csv", ",task_id,id,parent,passed\n0,a,1,,False\n1,a,2,1.0,True\n"),
        ("m.csv", "task_id,id,parent_id,score\na,1,,0\na,2,1,1\n"),
        ("m.csv", "task_id,id,parent,score\na,1.0,,0\na,1,1.0,1\n"),
        (
            "m.jsonl",
            '{"task_id": "a", "id": 1, "parent": NaN, "score": 0, "dollars": NaN}\n'
            '{"task_id": "a", "id": 2, "parent": 1.0, "score": 1, "operator": NaN}',
        ),
    ],
)
def test_a_parent_is_found_as_a_data_frame_saves_it(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert import_samples(tmp_path / name, tmp_path / "a.tape")[0].card.shape == "expand=1/repair~m=1"


def test_a_spreadsheet_may_have_decimal_commas_and_blank_lines(tmp_path):
    (file := tmp_path / "m.csv").write_text("task_id;score;dollars\n  \na;0,125;1,5\n")
    import_samples(file, tape := tmp_path / "a.tape")
    [row] = bench({"one": BestOfN}, tape=tape).episodes
    assert (row["score"], row["dollars"]) == (0.125, 1.5)


@pytest.mark.parametrize(
    "agent", ["best-of-n@m", "cascade", "vote", "give-up", "rex", "ab-mcts", "learned", "mcts-modify"]
)
def test_an_agent_that_could_not_begin_is_refused_and_not_scored_0(tmp_path, agent):
    rows = [{"task_id": "a", "model": "m", "id": "1", "operator": "draft", "score": 0}]
    rows += [
        rows[0] | {"id": name, "parent": "1", "operator": name, "score": 1} for name in ("repair", "modify")
    ]
    import_samples(rows, tmp_path / "t.tape")
    with pytest.raises(CodegymError, match="expand"):
        bench({agent: agent_factory(agent)}, tape=tmp_path / "t.tape")


def test_any_row_may_describe_its_problem(tmp_path):
    first, second, third = chain("a", 0, 0, 1)
    rows = [third, second | {"difficulty": "hard"}, first | {"features": {"lines": 3}}, *chain("b", 1)]
    import_samples(rows, tape := tmp_path / "a.tape")
    assert [each.features for each in default_problems(tape)] == [{"difficulty": "hard", "lines": 3}, {}]
    import_samples([row | {"features": {"lines": 5}} for row in chain("b", 1)], tape)
    assert [each.features for each in default_problems(tape)][1] == {"lines": 5}
    assert gym.make("CodeGymText-v1", tape=tape).reset()[0].count("Python") == 0


def test_an_outcome_with_no_tokens_is_not_free(tmp_path):
    import_samples(chain("a", 1), tape := tmp_path / "a.tape", model="m", prices={"m": 10})
    assert bench({"one": BestOfN}, tape=tape).episodes[0]["dollars"] == 0.006


def test_a_later_file_is_for_the_tapes_problems_and_the_earlier_programs_count_in_its_shape(tmp_path):
    (problems := tmp_path / "p.jsonl").write_text(json.dumps(identity_row()))
    rows = [{"task_id": "identity", "solution": passing(3), "passed": True, "id": n} for n in range(4)]
    import_samples(rows[:2], tape := tmp_path / "a.tape", problems)
    assert import_samples([rows[2] | {"parent": 0}], tape)[0].card.shape == "expand=2"
    assert [row["score"] for row in bench({"one": BestOfN}, tape=tape).episodes] == [0.3]
    assert import_samples([rows[3] | {"parent": 1}], tape)[0].card.shape == "expand=2/repair~imported=1"


def test_merged_tapes_count_and_offer_the_samples_of_both_and_keep_their_problems(tmp_path):
    ours, theirs, other = (tmp_path / f"{name}.tape" for name in "abc")
    import_samples([{"task_id": task, "score": 0} for task in "aabbbb"], ours)
    import_samples([{"task_id": task, "score": 0} for task in "ccddeee"], theirs)
    import_tape(theirs, ours)
    assert tape_info(ours).models[0].imported == 13
    assert CodeGymV1Env(tape=ours, shape="expand=4").problem_ids == ("b",)
    import_samples([{"task_id": "hashtag", "score": 0}], other, "starter", model="other")
    import_tape(other, ours)
    assert [problem.id for problem in default_problems(ours)] == list("abcde")


@given(st.integers(0, 2**32))
def test_no_agent_misses_on_a_ragged_tree(tmp_path_factory, seed):
    dice, rows = random.Random(seed), []
    for task in range(4):
        for id in range(12):
            below = (
                {"parent": dice.randrange(id), "operator": dice.choice(["fix", "repair"])} if id > 1 else {}
            )
            rows.append(
                {"task_id": task, "id": id, "model": "ab"[id % 2], "score": dice.choice([0, 0.5, 1, 1])}
                | below
            )
    import_samples(rows, tape := tmp_path_factory.mktemp("ragged") / "a.tape")
    with CodeGymV1Env(tape=tape, budget=6) as env:
        assert len(env.problem_ids) == 4
        assert all(play_randomly(env, episode)[-1][2] for episode in range(8))


def test_programs_are_judged_to_find_the_shape_and_a_repair_is_not_played_with_tests_held_out(tmp_path):
    rows = [{"id": n, "solution": passing(tests)} for n, tests in enumerate((3, 10))]
    rows = [{"task_id": "identity"} | row for row in [*rows, {"parent": 0, "solution": passing(10, "_too")}]]
    [done] = import_samples(rows, tape := tmp_path / "a.tape", [identity()], model="m")
    assert done.card.shape == "expand=2/repair~m=1"
    for visible, allowed in (1.0, True), (0.5, False):
        env = CodeGymV1Env([identity()], tape=tape, visible=visible)
        env.reset(options={"repeat": 0})
        env.step(Action(0, "expand"))
        assert env.state.allows(1, "repair") == allowed


def test_livecodebenchs_output_is_judged_where_there_are_tests_and_else_goes_by_its_grades(tmp_path, capsys):
    row = {
        "question_id": "identity",
        "question_content": "Echo.",
        "difficulty": "easy",
        "graded_list": [False, True],
    }
    row |= {"code_list": [passing(10)] * 2, "output_list": [f"```python\n{passing(10)}\n```"] * 2}
    (file := tmp_path / "eval_all.json").write_text(json.dumps([row]))
    (problems := tmp_path / "p.jsonl").write_text(
        json.dumps({"id": "identity", "tests": ["assert f(1) == 1"]})
    )
    for given_problems, rate in (None, 0.5), (problems, 1):
        assert main(["judge", str(file), *["--problems", str(problems)] * bool(given_problems)]) == 0
        assert f"pass@1     {rate:.4f}" in capsys.readouterr().out
        import_samples(file, tape := tmp_path / f"{rate}.tape", given_problems)
        assert bench({"one": BestOfN}, tape=tape, problems=given_problems, budget=1).episodes[0][
            "score"
        ] == int(rate)
    assert CodeGymV1Env(tape=tmp_path / "0.5.tape").problem_features == ("difficulty=easy", "stdin")


def test_livecodebench_repair_has_the_published_pass_rates(data_dir, monkeypatch):
    monkeypatch.setenv("CODEGYM_DATA", str(data_dir))
    env = CodeGymV1Env(tape="livecodebench-repair")
    assert (len(env.problem_ids), len(env.models), env.settings.budget) == (392, 10, 10)
    assert env.problem_features == ("difficulty=easy", "difficulty=hard", "difficulty=medium", "stdin")
    before, after = map(livecodebench.passes, (livecodebench.GENERATION, livecodebench.REPAIR))
    for id, problem in env.problems.items():
        passed = [
            (child.model, child.depth) for _, child in walk(env.setup.sources.of(problem)) if child.score
        ]
        for model, (name, _) in livecodebench.MODELS.items():
            fresh, repaired = passed.count((model, 1)), passed.count((model, 2))
            assert (fresh, fresh + repaired) == (before[name][id], after[name][id])
    run = bench({"rex": REx}, env=env, limit=5)
    assert any("dollars are estimates" in note for note in run.notes())
