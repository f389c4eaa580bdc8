import gzip
import pickle
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from codegym.tape import ModelCard, Tape, TapeError
from codegym.tape.cards import cards_on
from codegym.tape.merging import merge

TEXT = "'); DROP TABLE replies; -- \x00 \ud800 é\n"


@pytest.fixture
def tape(tmp_path):
    with Tape(tmp_path / "a.tape", create=True) as tape:
        tape.add("meta", *ModelCard("m", "m").row)
        tape.add("replies", "key", {"text": TEXT})
        tape.add("executions", "key", [["wrong", "42"]])
        yield tape


def test_the_first_writer_wins(tape):
    assert tape.add("replies", "key", {"text": "later"}) == {"text": TEXT}


def test_an_export_holds_everything_and_is_the_same_each_time(tape, tmp_path):
    first, second = tmp_path / "1.jsonl.gz", tmp_path / "2.jsonl.gz"
    tape.export(first)
    with Tape(tmp_path / "b.tape", create=True) as imported:
        merge(imported, Tape(first))
        assert imported.get("replies", "key") == {"text": TEXT}
        imported.export(second)
    assert first.read_bytes() == second.read_bytes()


def test_a_replies_only_export_gives_no_answer_away(tape, tmp_path):
    tape.export(tmp_path / "1.jsonl.gz", replies_only=True)
    export = Tape(tmp_path / "1.jsonl.gz")
    assert (export.count("replies"), export.count("executions")) == (1, 0)


def test_an_export_never_replaces_another_kind_of_file(tape, tmp_path):
    problems = tmp_path / "problems.jsonl.gz"
    problems.write_bytes(content := gzip.compress(b'{"id": "a"}\n'))
    with pytest.raises(TapeError, match="not a tape"):
        tape.export(problems)
    assert problems.read_bytes() == content


def test_tapes_of_two_models_merge_unless_one_label_means_both(tape):
    other, clashing = Tape(), Tape()
    other.add("meta", *ModelCard("other", "openai:other", prefills=True).row)
    merge(tape, other)
    assert [(card.label, card.prefills) for card in cards_on(tape)] == [("m", False), ("other", True)]
    clashing.add("meta", *ModelCard("m", "local:m").row)
    clashing.add("replies", "new", {})
    with pytest.raises(TapeError, match="local:m"):
        merge(tape, clashing)
    assert tape.count("replies") == 1


def execute(path, statement):
    with closing(sqlite3.connect(path)) as database:
        database.execute(statement)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_text("my notes " * 100), "not a tape"),
        (lambda path: path.write_bytes(path.read_bytes()[:5000]), "damaged"),
        (lambda path: execute(path, "PRAGMA application_id = 1"), "another program's"),
        (lambda path: execute(path, "PRAGMA user_version = 99"), "format 99.*Upgrade"),
    ],
)
def test_a_spoiled_tape_is_reported_and_left_untouched(tape, spoil, message):
    tape.close()
    spoil(tape.path)
    before = tape.path.read_bytes()
    with pytest.raises(TapeError, match=message):
        Tape(tape.path, create=True).add("replies", "new", {})
    assert tape.path.read_bytes() == before


def test_a_cut_export_is_reported(tape, tmp_path):
    export = tmp_path / "1.jsonl.gz"
    tape.export(export)
    export.write_bytes(export.read_bytes()[:-12])
    with pytest.raises(TapeError, match="damaged"):
        Tape(export).count("replies")


@pytest.mark.parametrize(("byte", "count"), [(b"a", 2**27 + 2**24), (b"[", 200_000)])
def test_an_export_past_a_limit_is_refused(tmp_path, byte, count):
    header = b'{"format": "codegym-tape", "version": 3}\n["replies", "k", '
    (export := tmp_path / "1.jsonl.gz").write_bytes(gzip.compress(header + byte * count, 6))
    with pytest.raises(TapeError, match=r"more than 200 times|recursion"):
        Tape(export).count("replies")


def test_an_export_keeps_the_mode_of_the_file_that_it_replaces(tape, tmp_path):
    tape.export(export := tmp_path / "1.jsonl.gz")
    export.chmod(0o600)
    tape.export(export)
    assert export.stat().st_mode & 0o777 == 0o600


def test_a_mistyped_path_creates_nothing(tmp_path):
    with pytest.raises(TapeError, match="no tape at"):
        Tape(tmp_path / "typo.tape")
    assert not list(tmp_path.iterdir())


def test_tapes_pickle_on_disk_and_in_memory(tape):
    in_memory = Tape()
    merge(in_memory, tape)
    for each in tape, in_memory:
        assert pickle.loads(pickle.dumps(each)).get("replies", "key") == {"text": TEXT}


def test_processes_that_create_and_write_one_tape_agree_on_every_key(tmp_path):
    script = (
        "import os, sys; from codegym.tape import Tape; tape = Tape(sys.argv[1], create=True);"
        "print([tape.add('replies', str(key), os.getpid()) for key in range(100)])"
    )
    command = [sys.executable, "-c", script, tmp_path / "shared.tape"]
    writers = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    assert {writer.communicate()[0] for writer in writers} == {
        f"{[*Tape(command[-1]).items('replies').values()]}\n"
    }


def test_threads_that_add_together_all_get_the_value_that_stands(tape):
    def add(number):
        table, key = ("replies", "executions")[number % 2], f"key {number % 200}"
        return table, key, tape.add(table, key, number)

    with ThreadPoolExecutor(32) as pool:
        added = list(pool.map(add, sorted(range(600), key=lambda number: number % 200)))
    assert all(tape.get(table, key) == value for table, key, value in added)
    assert tape.count("replies") == tape.count("executions") == 101


def test_a_tape_that_cannot_grow_is_found_out_before_a_reply_is_paid_for(tmp_path):
    with Tape(path := tmp_path / "a.tape", create=True) as tape:
        tape.add("meta", "begun", True)
    script = f"""
import resource
from codegym.models import Request
from codegym.tape import ModelCard, Replies, Tape, TapeError
from tests.toy import erratic_model
replies = Replies(Tape({str(path)!r}), ModelCard.of(model := erratic_model()), model)
resource.setrlimit(resource.RLIMIT_FSIZE, [{path.stat().st_size}] * 2)
try:
    replies.draw(Request(()), 0, [0])
except TapeError as error:
    print(len(model.calls), error)
"""
    ran = subprocess.run(
        [sys.executable, "-B", "-c", script],  # the limit would cut cached bytecode short
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
        check=True,
    )
    assert ran.stdout.startswith("0 Cannot use the tape") and "free space" in ran.stdout
