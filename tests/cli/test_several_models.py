import json
import threading
import time
from dataclasses import replace
from pathlib import Path

import pytest

from codegym_agents import Learned
from tests.fakes import fenced
from tests.server import completion, failure, in_turn, serving
from tests.toy import passing


@pytest.fixture
def servers(codegym, monkeypatch):
    """A model that passes six tests and one that passes ten, each with its own server and key."""
    with (
        serving(lambda body: completion(*[fenced(passing(6))] * body.get("n", 1))) as small,
        serving(lambda body: completion(*[fenced(passing(10))] * body.get("n", 1))) as large,
    ):
        monkeypatch.setenv("OPENAI_API_KEY", "for-small")
        monkeypatch.setenv("OPENAI_BASE_URL", small.url)
        monkeypatch.setenv("OTHER_KEY", "for-large")
        models = [
            {"model": "openai:small", "base_url": small.url},
            {
                "model": "openai:large",
                "base_url": large.url,
                "key_variable": "OTHER_KEY",
                "fields": {"seed": 3},
            },
        ]
        Path("models.json").write_text(json.dumps(models))
        Path("prices.json").write_text('{"small": 1, "large": {"prompt": 100, "completion": 200}}')
        yield small, large


LIVE = ["--problems", "problems.jsonl", "--models", "models.json", "--prices", "prices.json", "--budget", "4"]
SMALL_DOLLARS, LARGE_DOLLARS = (11 + 7) / 1e6, (1100 + 1400) / 1e6


def test_bench_asks_each_model_at_its_own_server_and_counts_dollars(codegym, servers):
    result = codegym("bench", *LIVE, "--agents", "cascade,best-of-n@large", "--out", "run")
    assert result.status == 0, result.err
    assert [set(server.keys) for server in servers] == [{"Bearer for-small"}, {"Bearer for-large"}]
    assert [{body.get("seed") for body in server.bodies} for server in servers] == [{None}, {3}]
    row = json.loads(Path("run/episodes.jsonl").read_text().splitlines()[0])
    assert [step["model"] for step in row["steps"]] == ["small", "small", "large"]
    assert (row["submitted"], row["dollars"]) == (3, pytest.approx(2 * SMALL_DOLLARS + LARGE_DOLLARS))
    assert "$" in result.out
    assert codegym("report", "run").status == 0


@pytest.mark.parametrize(
    "command", ["bench --agents best-of-n@small,best-of-n@large", "record --tape a.tape --shape expand=1"]
)
def test_no_request_is_sent_again_once_another_model_has_stopped_the_run(codegym, servers, command):
    (small, large), asked = servers, threading.Event()
    answer = in_turn(failure(429, "Busy", {"Retry-After": 30}), completion(fenced(passing(10))))
    small.answer = lambda body: (asked.set(), answer(body))[1]
    large.answer = lambda body: (asked.wait(30), failure(401, "Wrong key"))[1]
    result = codegym(*command.split(), *LIVE, "--limit", 1)
    assert (result.status, len(small.bodies)) == (1, 1)
    assert "Wrong key" in result.err


def test_requests_that_wait_for_room_under_a_cap_are_not_sent_after_a_stop(codegym, servers):
    _, large = servers
    large.answer = lambda body: (time.sleep(0.5), failure(402, "No credit"))[1]  # so that the rest queue up
    options = "--agents", "best-of-n@large", "--repeats", 8, "--concurrency", 8, "--max-cost", 7
    assert codegym("bench", *LIVE, *options).status == 1
    assert len(large.bodies) <= 2  # the next may take the first one's room before its failure is known


def test_a_recording_replays_with_its_prices_and_no_server(codegym, servers):
    assert (
        codegym("record", *LIVE, "--tape", "a.tape", "--shape", "expand=2/repair@large~small=1").status == 0
    )
    asked = [len(server.bodies) for server in servers]
    result = codegym("bench", "--problems", "problems.jsonl", "--tape", "a.tape", "--dollar-price", 10)
    assert "no model was called" in result.out
    assert all(f"\n{name} " in result.out for name in ("best-of-n@small", "best-of-n@large", "cascade"))
    assert [len(server.bodies) for server in servers] == asked
    assert "$100.0 and $200.0" in codegym("tape", "info", "a.tape").out


def test_solve_moves_on_to_the_dearer_model_and_says_what_it_cost(codegym, servers):
    flags = "--description", "Return it.", "--test", "assert f(8) == 8", "--agent", "cascade"
    result = codegym("solve", *LIVE[2:], *flags)
    assert (result.status, result.out.strip()) == (0, passing(10))
    assert "$" in result.err


def test_a_policy_is_told_about_new_models_without_training(codegym, servers):
    result = codegym("measure", "learned", *LIVE, "--samples", 2, "--out", "mine.npz")
    assert result.status == 0, result.err
    profiles = Learned.load("mine.npz").profiles
    assert profiles["small"].solves < 0.1 < 0.9 < profiles["large"].solves
    for agents in "mine.npz@small", "cascade":  # the second resumes without it
        result = codegym("bench", *LIVE, "--agents", agents, "--out", "run")
        assert "mine.npz@small was trained on 4 of these" in result.out
        assert "cascade was trained" not in result.out
    assert codegym("report", "run").status == 0
    assert "was trained on 4 of these" in next(Path("run").rglob("tables.md")).read_text()


def test_a_run_does_not_resume_with_another_policy_under_the_same_name(codegym):
    policy, flags = Learned.load(), ["bench", "--limit", "1", "--agents", "mine.npz", "--out", "run"]
    policy.save("mine.npz")
    assert codegym(*flags).status == codegym(*flags).status == 0
    replace(policy, weights=policy.weights | {"rule": -policy.weights["rule"]}).save("mine.npz")
    result = codegym(*flags)
    assert (result.status, "mine.npz" in result.err) == (1, True)
