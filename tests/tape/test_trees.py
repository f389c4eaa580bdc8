"""A node is found by its place, so no change to a prompt, the extraction or the judge strands a tape."""

import gzip
import logging
from dataclasses import replace

import pytest

from codegym.env import CodeGymV1Env
from codegym.judge import Judge, Outcome, Verdict
from codegym.problems import CallTest
from codegym.search import Action, Prompter, prompts
from codegym.search.wording import Wording
from codegym.study import bench, record
from codegym.tape import TapeMissError, export_tape, import_tape, tape_info
from codegym_agents import BestOfN, REx, TreeOfThought, WithinPromptSearch
from tests.fakes import FakeModel, fenced
from tests.toy import erratic_model, identity, passing

SHAPE = "expand=2,append=2,refine_thought=1,bloat=1/append=1,modify=1,repair=1,refine_thought=1,bloat=1"
AGENTS = {"best-of-n": BestOfN, "rex": REx, "tot": TreeOfThought, "wps": WithinPromptSearch}
PROBLEMS = [identity("one"), identity("two")]


@pytest.fixture
def tape(tmp_path):
    path = tmp_path / "a.tape"
    record(
        problems=PROBLEMS,
        model=erratic_model(),
        tape=path,
        shape=SHAPE,
        budget=8,
        bloat_samples=2,
        visible=0.2,
    )
    return path


def episodes(tape, **arguments):
    return bench(AGENTS, problems=PROBLEMS, tape=tape, repeats=2, **arguments).episodes


def reword(monkeypatch):
    reworded = {name: f"Please! {text}" for name, text in vars(Wording()).items()}
    monkeypatch.setattr(Prompter, "wording", Wording(**reworded))


def stamp(monkeypatch, name, *modules):
    for module in modules:
        monkeypatch.setattr(f"codegym.{module}.{name}", "next")


def first_node(tape, problem=PROBLEMS[0], **arguments):
    env = CodeGymV1Env([problem], tape=tape, **arguments)
    env.reset(options={"repeat": 0})
    env.step(Action(0, "expand"))
    return env.state.nodes[1]


def test_a_reworded_prompt_strands_no_tape_and_a_node_keeps_what_was_really_sent(tape, monkeypatch):
    before = episodes(tape), episodes(tape, visible=0.5)
    reword(monkeypatch)
    assert (episodes(tape), episodes(tape, visible=0.5)) == before
    [(request, reply)] = first_node(tape).attempt.exchanges
    assert (request.messages[0].content, request.temperature) == ("You write concise Python.", 0.8)
    assert 0 <= reply.seconds < 60


def test_a_live_model_is_asked_again_after_a_rewording_and_the_command_says_so_first(
    tape, monkeypatch, caplog
):
    model, stored, before = erratic_model(), tape_info(tape).replies, episodes(tape)
    arguments = {"problems": PROBLEMS, "tape": tape, "model": model, "budget": 2}
    bench({"best-of-n": BestOfN}, **arguments)
    assert model.samples == 0
    assert "cannot use" not in caplog.text

    def told_first(request, draw):
        assert f"{stored} stored replies" in caplog.text
        return fenced(passing(10))

    reword(monkeypatch)
    model.reply = told_first
    with caplog.at_level(logging.WARNING):
        assert [row["score"] for row in bench({"best-of-n": BestOfN}, **arguments).episodes] == [1, 1]
    assert episodes(tape) == before  # the new pools are short of the shape, so the old ones still play


def unusable(tape, problems=PROBLEMS, **arguments):
    with CodeGymV1Env(problems, tape=tape, model=erratic_model(), **arguments) as env:
        return sum(map(env.setup.sources.unusable_replies, problems))


def test_an_edited_operator_is_counted_and_at_most_one_program_a_problem_is_judged_for_it(
    tmp_path, monkeypatch
):
    model = FakeModel(lambda request, draw: fenced(passing(3, f"_{abs(hash((request, draw)))}")))
    record(
        problems=PROBLEMS, model=model, tape=(path := tmp_path / "a.tape"), shape="expand=3/repair=1/modify=1"
    )
    export_tape(path, export := tmp_path / "a.jsonl.gz", replies_only=True)
    import_tape(export, unjudged := tmp_path / "b.tape")
    judged, run = [], Judge.run
    monkeypatch.setattr(Judge, "run", lambda *given: judged.append(given) or run(*given))
    assert (unusable(path), unusable(path, shape="expand=1"), unusable(path, temperature=0.1)) == (0, 0, 18)
    monkeypatch.setattr(Prompter, "wording", Wording(repair="Mend {code} {failure}"))
    assert (unusable(path), unusable(path, operators=["expand", "modify"]), judged) == (12, 0, [])
    assert (unusable(unjudged), len(judged)) == (4, 2)


def test_what_was_recorded_for_other_numbers_of_visible_tests_is_not_called_unusable(tape):
    assert [unusable(tape, visible=visible) for visible in (0.1, 0.2, 1.0)] == [0, 0, 0]


def test_a_reworded_follow_up_is_unusable_and_the_thought_before_it_is_not(tmp_path, monkeypatch):
    model, path = FakeModel(lambda request, draw: "Guess."), tmp_path / "a.tape"
    record(problems=PROBLEMS, model=model, tape=path, shape="refine_thought=3")
    monkeypatch.setattr(Prompter, "wording", Wording(follow_thought="Do so: {thought}"))
    assert (model.samples, unusable(path)) == (12, 6)


def test_a_new_extraction_reads_the_stored_replies_again(tape, monkeypatch):
    before = episodes(tape)
    extract = prompts.extract_program
    monkeypatch.setattr(prompts, "extract_program", lambda *given: extract(*given).replace("limit", "bound"))
    stamp(monkeypatch, "EXTRACTION_STAMP", "search.supplier", "search.marks")
    after = episodes(tape)
    assert [row["score"] for row in after] == [row["score"] for row in before]
    assert any("limit" in row["solution"] for row in before)
    assert not any("limit" in row["solution"] for row in after)


def test_a_new_judge_gives_new_verdicts_and_a_short_tree_is_filled_or_left_out(tmp_path, monkeypatch, caplog):
    def reply(request, draw):
        return fenced(passing(10 if "(one)" in request.messages[-1].content else 3))

    arguments = {"problems": PROBLEMS, "tape": tmp_path / "a.tape", "shape": "expand=1/repair=1"}
    record(model=(model := FakeModel(reply)), **arguments)
    run = Judge.run
    monkeypatch.setattr(Judge, "run", lambda *given: (Outcome(Verdict.WRONG, "stricter"), *run(*given)[1:]))
    stamp(monkeypatch, "JUDGE_STAMP", "tape.executions", "search.marks")

    def scores():
        return {
            row["problem"]: (row["score"], row["samples"])
            for row in bench({"rex": REx}, **arguments).episodes
        }

    assert scores() == {"two": (0.2, 2)}
    assert "Leaving out 1 of 2 problems" in caplog.text
    assert (
        record(
            model=model, problems=PROBLEMS[:1], tape=arguments["tape"], shape=arguments["shape"]
        ).paid.samples
        == 1
    )
    assert scores() == {"one": (0.9, 2), "two": (0.2, 2)}


@pytest.mark.parametrize(
    "edit",
    [
        {"description": "Return it."},
        {"starter": "def f(x):"},
        {"tests": (CallTest(("50",), "50"), *PROBLEMS[0].tests[1:])},
    ],
)
def test_an_edited_statement_never_meets_old_replies(tape, edit):
    with pytest.raises(TapeMissError):
        first_node(tape, replace(PROBLEMS[0], **edit))


def test_a_replay_heeds_the_settings_that_shaped_its_replies_and_no_others(tape):
    fresh = {"shape": "expand=2"}
    assert first_node(tape, **fresh, append_lines=9, bloat_samples=7).program == first_node(tape).program
    for other in {"temperature": 0.2}, {"style": "plan"}, {"visible": 0}:
        with pytest.raises(TapeMissError):
            first_node(tape, **fresh, **other)


def test_a_repair_is_not_played_where_the_test_that_it_showed_is_held_out(tmp_path, monkeypatch):
    path, model = tmp_path / "a.tape", FakeModel(lambda request, draw: fenced(passing(7)))
    bench({"rex": REx}, problems=PROBLEMS[:1], tape=path, model=model, shape="expand=1/repair=1")
    run = Judge.run  # under this judge the program fails the first test, so a repair applies at any `visible`
    monkeypatch.setattr(Judge, "run", lambda *given: (Outcome(Verdict.WRONG), *run(*given)[1:]))
    stamp(monkeypatch, "JUDGE_STAMP", "tape.executions")
    assert bench({"rex": REx}, problems=PROBLEMS[:1], tape=path, visible=0.8).episodes[0]["samples"] == 2
    with pytest.raises(TapeMissError):
        bench({"rex": REx}, problems=PROBLEMS[:1], tape=path, visible=0.7)


def test_a_replies_only_export_replays_and_quotes_no_prompt(tape, tmp_path):
    export_tape(tape, export := tmp_path / "a.jsonl.gz", replies_only=True)
    assert b"Return the number" not in gzip.decompress(export.read_bytes())
    assert [row["solution"] for row in episodes(export)] == [row["solution"] for row in episodes(tape)]
