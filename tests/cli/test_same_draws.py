"""What identifies a model, a tape and a run, against two servers that give one name to other weights."""

import json
import os
import shutil
from itertools import count
from pathlib import Path

import pytest

from codegym.study import load_run
from codegym.tape import Tape, digest
from tests.fakes import fenced
from tests.server import completion, serving
from tests.toy import passing

BENCH = "bench", "--problems", "problems.jsonl", "--limit", 1, "--budget", 2


def server_passing(tests):
    """Each of its replies has a new text."""
    tags = count()
    return serving(lambda body: completion(fenced(passing(tests, next(tags)))))


@pytest.fixture
def wrong():
    with server_passing(3) as server:
        yield server


@pytest.fixture
def right():
    with server_passing(10) as server:
        yield server


def on(server, *names, ending=""):
    return "--models", ",".join(f"openai:{name}" for name in names), "--base-url", server.url + ending


def asked(server, name):
    return sum(body["model"] == name for body in server.bodies)


def cached():
    return Path(os.environ["CODEGYM_CACHE"], "tapes")


def test_a_reply_is_found_again_whichever_models_are_added(codegym, wrong, right):
    Path("two-servers.json").write_text(
        json.dumps(
            [{"model": "openai:c", "base_url": right.url}, {"model": "openai:a", "base_url": wrong.url}]
        )
    )
    spellings = [
        on(wrong, "a", "b"),
        on(wrong, "a"),
        ("--model", "openai:a", "--base-url", wrong.url + "/"),
        on(wrong, "d", "b", "a"),
        ("--models", "two-servers.json"),
    ]
    for place, flags in enumerate(spellings):
        assert codegym(*BENCH, *flags, "--agents", "best-of-n@a", "--out", place).status == 0
        assert asked(wrong, "a") == 2
        assert load_run(str(place)).rows == load_run("0").rows
    assert codegym(*BENCH, *on(right, "c"), "--agents", "best-of-n", "--out", "c").status == 0
    assert "no model was called" in codegym(*BENCH, *spellings[-1], "--agents", "best-of-n@c").out


def test_a_groups_tape_replays_and_resumes_by_itself(codegym, wrong):
    flags = *BENCH, *on(wrong, "a", "b"), "--agents", "best-of-n@a,best-of-n@b", "--out", "live"
    codegym(*flags)
    [group] = cached().glob("group-*.tape")
    assert (
        codegym(*BENCH, "--tape", group, "--agents", "best-of-n@a,best-of-n@b", "--out", "replay").status == 0
    )
    assert load_run("replay").rows == load_run("live").rows
    group.unlink()
    assert "2 of the 2 episodes are from before" in codegym(*flags).out
    assert len(wrong.bodies) == 4


def test_two_servers_models_of_one_name_never_mix(codegym, wrong, right):
    for server, names in (wrong, "a"), (right, "a"), (wrong, "ab"), (right, "ab"):
        codegym(
            *BENCH,
            *on(server, *names),
            "--agents",
            "best-of-n@a",
            "--out",
            out := f"{server.server_port}{names}",
        )
        assert load_run(out).rows[0].score == (1 if server is right else 0.3)


@pytest.mark.parametrize("name", ["one model, with a slash", "several models"])
def test_replies_in_the_first_releases_cache_are_found(codegym, wrong, name):
    earlier = {
        "one model, with a slash": f"openai-a-{digest('openai:a', False, wrong.url + '/')[:8]}.tape",
        "several models": f"models-{digest([(wrong.url, False)], [])[:8]}.tape",
    }
    flags = "--agents", "best-of-n", "--max-tokens", 1024, "--tape", cached() / earlier[name]
    codegym(*BENCH, *on(wrong, "a"), *flags)
    with Tape(cached() / earlier[name]) as tape:  # whose cards name no cap, as it was always this one
        card = tape.get("meta", "model/a")
        tape.replace("meta", "model/a", {key: value for key, value in card.items() if key != "max_tokens"})
    for names in "ab", "a":
        assert "no model was called" in codegym(*BENCH, *on(wrong, *names), "--agents", "best-of-n@a").out


@pytest.mark.parametrize("tape", [(), ("--tape", "a.tape")])
def test_a_run_does_not_resume_at_another_server(codegym, wrong, right, tape):
    codegym(*BENCH, *on(wrong, "a"), *tape, "--agents", "best-of-n", "--out", "run")
    before = {file: file.read_bytes() for file in Path("run").iterdir()}
    result = codegym(*BENCH, *on(right, "a"), *tape, "--agents", "best-of-n,rex", "--out", "run")
    assert (result.status, "of a at another server" in result.err, right.bodies) == (1, True, [])
    assert {file: file.read_bytes() for file in Path("run").iterdir()} == before
    assert str(wrong.server_port).encode() + b"/" not in b"".join(before.values())


def test_nor_after_the_cache_was_cleared(codegym, wrong):
    flags = *BENCH, *on(wrong, "a"), "--out", "run", "--agents"
    codegym(*flags, "best-of-n")
    shutil.rmtree(cached())
    assert "met other draws than this tape has, as of a on p" in codegym(*flags, "best-of-n,rex").err
    assert len(wrong.bodies) == 2


def test_a_copy_of_the_tape_will_do_until_it_has_grown_apart(codegym, wrong):
    def play(tape, out, agents="best-of-n", *flags):
        return codegym(*BENCH, *on(wrong, "a"), "--tape", tape, "--agents", agents, "--out", out, *flags)

    play("a.tape", "first reply", "best-of-n", "--budget", 1)
    shutil.copy("a.tape", "apart.tape")
    play("a.tape", "run"), play("apart.tape", "apart")
    assert "met other draws" in play("apart.tape", "run", "rex").err
    assert "cannot be paired: they met other draws of a" in codegym("report", "run", "apart").err
    assert play(shutil.copy("a.tape", "copy.tape"), "run", "rex").status == 0


@pytest.mark.parametrize("agent", ["mcts-append", "tot"])
def test_runs_at_two_servers_are_not_merged_whatever_they_begin_with(codegym, wrong, right, agent):
    codegym(*BENCH, *on(wrong, "a"), "--agents", "best-of-n", "--out", "one")
    codegym(*BENCH, *on(right, "a"), "--agents", agent, "--out", "two")
    assert "one and two cannot be paired" in codegym("report", "one", "two", "--out", "both").err
    assert not Path("both").exists()
