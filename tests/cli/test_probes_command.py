import json
from pathlib import Path

import pytest

from tests.fakes import fenced
from tests.server import completion, serving
from tests.toy import identity_row


@pytest.fixture
def asked(codegym):
    Path("problems.jsonl").write_text(json.dumps(identity_row("p", public=2)))
    Path("prices.json").write_text('{"m": {"prompt": 1000, "completion": 2000}}')

    def answer(body):
        wants_probes = "Do not solve" in body["messages"][-1]["content"]
        return completion(fenced("f(40)\nf((1, 2))\nf(40)" if wants_probes else "def f(x):\n    return x"))

    with serving(answer) as server:
        flags = "--problems", "problems.jsonl", "--model", "openai:m", "--base-url", server.url
        yield lambda *words: codegym(*words, *flags), server


def test_a_model_writes_probes_once_and_a_benchmark_uses_them(asked):
    run, server = asked
    words = "probes", "--out", "probes.jsonl", "--prices", "prices.json"
    first, again = (" ".join(run(*words).out.split()) for _ in range(2))
    assert "2 probes, for 1 of 1 problems" in first
    assert "11 prompt and 7 completion tokens, $0.025. 1 of the replies were new, for $0.025" in first
    assert "$0.025. 0 of the replies were new" in again
    assert len(server.bodies) == 1
    rows = list(map(json.loads, Path("probes.jsonl").read_text().splitlines()))
    assert rows == [{"task_id": "p", "args": [40]}, {"task_id": "p", "call": "f((1, 2))"}]

    words = "bench", "--agents", "vote", "--probes", "probes.jsonl", "--visible", "public", "--out", "run"
    assert run(*words).status == 0
    assert json.loads(Path("run/episodes.jsonl").read_text().splitlines()[0])["samples"] == 3


@pytest.mark.parametrize(("flags", "shown"), [((), [0, 1]), (("--no-examples",), [])])
def test_the_model_is_shown_no_test_that_could_be_held_out(asked, flags, shown):
    run, server = asked
    run("probes", "--out", "probes.jsonl", *flags)
    assert [n for n in range(10) if f"f({n})" in json.dumps(server.bodies)] == shown
    assert server.bodies


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("probes", "--out", "problems.jsonl"), "input files"),
        (("probes", "--out", "a.tape", "--tape", "a.tape"), "is the tape"),
        (("probes", "--out", "p.jsonl", "--samples", "0"), "from 1 to 100"),
        (("bench", "--probes", "absent.jsonl"), "absent.jsonl"),
    ],
)
def test_a_mistake_is_explained_before_any_request(asked, words, message):
    run, server = asked
    result = run(*words)
    assert (result.status, server.bodies) == (1, [])
    assert message in " ".join(result.err.split())
