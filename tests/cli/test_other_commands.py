import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from codegym.cli import COMMANDS
from tests.fakes import fenced
from tests.server import completion, in_turn

PROBLEMS = "--problems", "problems.jsonl"


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_is_listed_and_has_help(codegym, command):
    assert command in codegym("--help").out
    assert f"usage: codegym {command}" in codegym(*command.split(), "--help").out


def test_a_mistyped_command_gets_a_suggestion(codegym):
    assert "Did you mean 'bench'?" in codegym("bnech").err


def test_solve_takes_a_description_and_asserts_and_prints_only_the_program(codegym, server):
    right = "def add(a, b):\n\treturn a + b  # [bold]"
    server.answer = in_turn(completion(fenced("def add(a, b): return 3")), completion(fenced(right)))
    tests = "--test", "assert add(1, 2) == 3", "--test", "assert add(2, 2) == 4"
    result = codegym("solve", *server.flags, "--description", "Add them.", *tests)
    assert result.out == right + "\n"
    assert "1 expand: 1/2 wrong" in result.err
    assert "passes 100% of the visible tests, after 2 samples" in result.err
    assert "Add them." in str(server.bodies[0])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "Give either"),
        (["nope"], "no problem 'nope'"),
        (["--test", "assert f(1) == 1"], "needs a model"),
        (["--test", "assert f(", "--tape", "a.tape"], "test 1"),
    ],
)
def test_solve_explains_bad_input(codegym, words, message):
    assert message in codegym("solve", *words).err


def test_record_export_import_and_rejudge(codegym, server):
    shape = "--shape", "expand=3/repair=1", "--budget", 4
    recorded = codegym(
        "record", *PROBLEMS, *server.flags, "--tape", "a.tape", *shape, "--export", "a.jsonl.gz"
    )
    assert f"It holds {len(server.bodies)} replies" in recorded.out
    replay = codegym("bench", *PROBLEMS, "--tape", "a.jsonl.gz", "--repeats", 3)
    assert "budget 4 samples" in replay.out

    codegym("tape", "export", "a.tape", "small.jsonl.gz", "--replies-only")
    codegym("tape", "import", "small.jsonl.gz", "b.tape")
    facts = {line[:20].strip(): line[20:] for line in codegym("tape", "info", "b.tape").out.splitlines()}
    assert (facts["model"], facts["executions"], facts["complete"][0]) == ("openai:m", "0", "4")
    assert codegym("bench", *PROBLEMS, "--tape", "b.tape", "--repeats", 3).out == replay.out

    with closing(sqlite3.connect("a.tape", isolation_level=None)) as database:
        verdict = "SELECT rowid FROM executions WHERE value LIKE '[_%]' LIMIT 1"
        database.execute(f"UPDATE executions SET value = '[]' WHERE rowid = ({verdict})")
    assert "the outcomes of 1 changed" in codegym("tape", "rejudge", "a.tape", *PROBLEMS).out


def test_record_needs_a_shape(codegym, server):
    assert "--shape" in codegym("record", *PROBLEMS, *server.flags).err
    assert not server.bodies


def test_a_failed_import_leaves_no_tape(codegym):
    assert "a sample needs" in codegym("tape", "import", "problems.jsonl", "new.tape").err
    assert not Path("new.tape").exists()


def test_doctor_shows_the_sandbox_and_the_server(codegym, server):
    lines = [" ".join(line.split()) for line in codegym("doctor", *server.flags).out.splitlines()]
    assert any(line.startswith("ok cannot open a connection") for line in lines)
    assert "n ignored, so each sample is a request" in lines
