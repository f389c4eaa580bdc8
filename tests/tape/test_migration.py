"""Tapes of format 2, and the episodes that the release which wrote them played."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from codegym.env import CodeGymV1Env
from codegym.search import Prompter, prompts
from codegym.search.migration import Wording3
from codegym.search.wording import Wording
from codegym.study import record
from codegym.tape import Tape, TapeError, export_tape, import_tape, tape_info
from tests.fakes import scripted
from tests.golden import replay
from tests.tape.test_replies import read_only  # noqa: F401
from tests.toy import identity, named_model, passing

GOLDEN = Path(__file__).parents[1] / "fixtures/v2/golden"
EPISODES = list(map(json.loads, (GOLDEN / "episodes.jsonl").read_text().splitlines()))


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(GOLDEN, tmp_path / "golden"))


def assert_replays(tape, instead=None):
    for visible in 1.0, 0.5:
        own = [
            each
            for each in EPISODES
            if (each["arguments"]["tape"], each["arguments"]["visible"]) == (tape, visible)
        ]
        with CodeGymV1Env("problems.jsonl", **own[0]["arguments"] | {"tape": instead or tape}) as env:
            assert [replay(env, each) for each in own] == own


def texts(path):
    with closing(sqlite3.connect(path)) as database:
        rows = [json.loads(value) for (value,) in database.execute("SELECT value FROM replies")]
    return sorted(row.get("reply", row)["text"] for row in rows)


@pytest.mark.parametrize("tape", ["complete.tape", "half-finished.tape", "imported.tape"])
def test_every_reply_is_kept_and_placed_and_the_episodes_are_the_same_under_any_wording(tape, monkeypatch):
    monkeypatch.setattr(Prompter, "wording", Wording(system="Other words."))
    before = texts(tape)
    assert_replays(tape)
    assert (texts(tape), tape_info(tape).unplaced) == (before, 0)
    export_tape(tape, "new.jsonl.gz")
    assert_replays(tape, instead="new.jsonl.gz")


def test_a_reply_whose_problem_was_not_opened_stays_and_is_counted():
    assert tape_info("complete.tape")[1:3] == (56, 48)


def test_an_older_tape_that_is_added_to_a_migrated_one_is_placed_too():
    with CodeGymV1Env("problems.jsonl", tape="half-finished.tape", models="small") as env:
        for problem in env.problem_ids:
            env.reset(options={"problem": problem})
    import_tape("complete.tape", "half-finished.tape")
    before = tape_info("half-finished.tape").unplaced
    with CodeGymV1Env("problems.jsonl", tape="half-finished.tape", models="small") as env:
        env.reset(options={"problem": "one"})
    assert tape_info("half-finished.tape").unplaced < before


def test_an_export_migrates_in_memory():
    before = Path("replies-only.jsonl.gz").read_bytes()
    assert_replays("replies-only.jsonl.gz")
    assert Path("replies-only.jsonl.gz").read_bytes() == before


def test_a_read_only_file_migrates_in_memory_and_takes_no_reply(read_only):  # noqa: F811
    before, model = Path("complete.tape").read_bytes(), named_model("small")
    read_only()
    assert_replays("complete.tape")
    with pytest.raises(TapeError, match="readonly"):
        record(problems="problems.jsonl", tape="complete.tape", model=model, shape="expand=4")
    assert (Path("complete.tape").read_bytes(), model.samples) == (before, 0)


def test_a_live_model_pays_for_no_reply_that_was_migrated():
    model = named_model("small")
    record(problems="problems.jsonl", tape="complete.tape", model=model, shape="expand=4/modify=1")
    new = tape_info("complete.tape").replies - 56
    assert model.samples == new <= 4


@pytest.mark.parametrize("dropped_then", ["", "\nprint(f(x))"])
def test_a_program_that_is_read_otherwise_today_keeps_its_own_children(monkeypatch, dropped_then):
    """The second root differs from the first by a line that only today's extraction drops."""
    programs = [passing(1), f"{passing(1)}\n\nx = 5{dropped_then}", passing(2), passing(3), passing(4)]
    model = scripted(*(each.removeprefix("def f(") for each in programs))
    model.prefills = True

    def played(**arguments):
        with CodeGymV1Env([identity()], tape="old.tape", **arguments) as env:
            env.reset(options={"repeat": 0})
            for action in (0, "expand"), (0, "expand"), (1, "modify"), (1, "modify"), (2, "modify"):
                env.step(action)
            return [node.score for node in env.state.nodes[1:]]

    with monkeypatch.context() as then:
        then.setattr(Prompter, "wording", Wording3.wording)
        then.setattr(prompts, "extract_program", lambda text, *_: text[10:].partition("\nprint")[0])
        assert played(model=model) == [0.1, 0.1, 0.2, 0.3, 0.4]
    with closing(sqlite3.connect("old.tape")) as database:
        database.executescript(
            "DROP TABLE trees; DELETE FROM executions; DELETE FROM meta WHERE key = 'id';"
            "PRAGMA user_version = 2"
        )
    monkeypatch.setattr(Prompter, "wording", Wording(system="Other words."))
    assert (played(), tape_info("old.tape").unplaced) == ([0.1, 0.1, 0.2, 0.3, 0.4], 0)


KILLED = """
import os, sqlite3, sys
from codegym.env import CodeGymV1Env

def connect(*given, connect=sqlite3.connect, **options):
    def trace(statement):
        if sys.argv[1] in statement:
            os._exit(9)

    (database := connect(*given, **options)).set_trace_callback(trace)
    return database

sqlite3.connect = connect
CodeGymV1Env("problems.jsonl", tape="complete.tape")
"""


@pytest.mark.parametrize("at", ["DELETE FROM complete", "/migrated/"])
def test_a_kill_during_the_migration_loses_nothing(at):
    before = texts("complete.tape")
    assert subprocess.run([sys.executable, "-c", KILLED, at]).returncode == 9
    assert texts("complete.tape") == before
    with Tape("complete.tape") as tape:
        assert not [key for key in tape.keys("trees") if "/sent/" in key]
    assert_replays("complete.tape")
