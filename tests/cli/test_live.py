"""Whole commands against the kinds of server that people use."""

import json
import re
import threading
from pathlib import Path

import pytest

from codegym.env import CodeGymV1Env
from codegym.models import Reply
from codegym.models.prices import Price, Tariff, list_price
from codegym.search import Action
from tests.server import KEY, billed, completion, failure, serving
from tests.toy import identity

RIGHT, WRONG = "```python\ndef f(x):\n    return x\n```", "No code."
BENCH = "bench", "--problems", "problems.jsonl", "--budget", 2, "--agents", "best-of-n"


@pytest.fixture
def bench(codegym):
    def run(server, *flags, model=("--model", "openai:m")):
        result = codegym(*BENCH, *model, "--base-url", server.url, *flags)
        return result._replace(out=" ".join(result.out.split()), err=" ".join(result.err.split()))

    return run


def prices(**by_model):
    Path("prices.json").write_text(json.dumps(by_model))
    return "--prices", "prices.json"


def episodes(folder="run"):
    return [json.loads(line) for line in Path(folder, "episodes.jsonl").read_text().splitlines()]


def reasoning(body):
    if (cap := body["max_tokens"]) < 5000:
        return completion("", usage=(11, cap), finish_reason="length", reasoning_content="Hm.")
    return completion(RIGHT, usage=(11, 5000), reasoning_content="Hm.")


def test_a_reasoning_model_needs_no_flags_and_its_temperature_is_only_requested(bench, codegym):
    with serving(reasoning) as server:
        live = bench(server, "--out", "run", "--tape", "a.tape")
    assert [row["score"] for row in episodes()] == [1] * 4
    assert {body["max_tokens"] for body in server.bodies} == {32768}
    for result in live, codegym(*BENCH, "--tape", "a.tape"):
        assert result.status == 0
        assert "may not apply" in " ".join(result.out.split())


def test_a_cap_that_all_first_replies_run_into_stops_the_run_each_time(bench):
    with serving(reasoning) as server:
        for _ in range(2):
            result = bench(server, "--max-tokens", 100, "--concurrency", 1)
            assert (result.status, len(server.bodies)) == (1, 4)
            assert re.search("first 4 replies of m all ran into the cap of 100 .*--max-tokens", result.err)
        assert bench(server).status == 0


def test_a_cap_in_the_fields_is_the_one_that_is_named(bench):
    with serving(reasoning) as server:
        result = bench(server, "--fields", '{"max_tokens": 100}')
    assert re.search("the cap of 100 .* Raise the field max_tokens", " ".join(result.err.split()))


def test_a_cap_that_a_reply_has_fitted_stops_no_later_run(bench):
    with serving(lambda body: reasoning(body) if server.bodies[1:] else completion(RIGHT)) as server:
        assert bench(server, "--max-tokens", 100, "--limit", 1).status == 0
        assert bench(server, "--max-tokens", 100, "--temperature", 1).status == 0
    assert len(server.bodies) > 4


def test_a_replay_says_that_every_reply_was_cut_off(bench, codegym):
    with serving(reasoning) as server:
        bench(server, "--max-tokens", 100, "--limit", 1, "--tape", "a.tape")
    assert "Every reply of m ran into --max-tokens" in codegym(*BENCH, "--limit", 1, "--tape", "a.tape").out


def test_each_model_has_its_own_token_cap_and_a_tape_keeps_it(tmp_path, monkeypatch):
    caps = []

    class Small:
        name, prefills = "small", False

        def sample(self, request, n):
            caps.append(request.max_tokens)
            return [Reply(WRONG, 1, 1)]

    def play(*moves, **more):
        models = [Small(), "openai:m", {"model": "openai:begun", "prefill": True}]
        with CodeGymV1Env(
            [identity()], models=models, base_url=server.url, tape=tmp_path / "t", **more
        ) as env:
            env.reset(options={"repeat": 0})
            for move in moves:
                env.step(Action(0, move))

    with serving(lambda body: caps.append(body["max_tokens"]) or completion(WRONG)) as server:
        play("expand@small", "expand@begun", "expand@m", "refine_thought@m")
        monkeypatch.setattr("codegym.models.openai.ROOM_TO_REASON", 7)
        play("expand@m", "expand@m")
        play("expand@m", "expand@small", "refine_thought@m", max_tokens=9)
    assert caps == [1024, 1024, 32768, 32768, 32768, 32768, 9, 9, 1024, 9]


def test_a_recording_says_that_replies_were_filtered_and_not_that_they_are_identical(codegym):
    with serving(lambda body: completion(None, finish_reason="content_filter")) as server:
        flags = "--model", "openai:m", "--base-url", server.url, "--shape", "expand=8", "--tape", "a.tape"
        result = codegym("record", "--problems", "problems.jsonl", *flags)
    assert (result.status, result.err.count("has filtered a reply"), "identical" in result.err) == (
        0,
        1,
        False,
    )


def test_filtered_replies_are_counted_and_the_run_goes_on(bench):
    def answer(body):
        is_recited = body["messages"] == server.bodies[0]["messages"]
        return (
            completion(None, finish_reason="content_filter: RECITATION") if is_recited else completion(RIGHT)
        )

    with serving(answer) as server:
        result = bench(server, "--out", "run")
    assert sorted(row["score"] for row in episodes()) == [0, 1, 1, 1]
    assert (result.status, "content filter ended 2 of 5 samples" in result.out) == (0, True)


@pytest.mark.parametrize(
    ("usage", "spent"),
    [({"prompt_tokens_details": {"cached_tokens": 900}}, 4 * 210e-6), ({"cost": 0.0001}, 4 * 0.0001)],
)
def test_money_spent_is_what_was_billed_and_rewards_keep_list_prices(bench, usage, spent):
    with serving(lambda body: billed(completion(RIGHT, usage=(1000, 20)), **usage)) as server:
        result = bench(
            server, "--out", "run", *prices(m={"prompt": 1, "completion": 1, "cached_prompt": 0.1})
        )
    assert f"4 new replies for ${spent:.3g}," in result.out
    assert [row["dollars"] for row in episodes()] == [pytest.approx(1020e-6)] * 4


@pytest.mark.parametrize(
    "command", [(*BENCH, "--budget", 64), ("record", *BENCH[1:3], "--shape", "expand=64")]
)
@pytest.mark.parametrize("is_priced", [True, False])
def test_a_cap_on_money_holds_with_many_in_flight_and_says_what_was_spent(codegym, command, is_priced):
    bills, lock = [], threading.Lock()

    def answer(body):
        n, written = body.get("n", 1), min(100, body["max_tokens"])
        with lock:
            bills.append(cost := (40 * 10 + n * written * 30) / 1e6)
        answered = completion(*[WRONG] * n, usage=(40, n * written))
        return answered if is_priced else billed(answered, cost=cost)

    with serving(answer) as server:
        flags = "--model", "openai:m", "--base-url", server.url, "--concurrency", 64, "--max-cost", 0.1
        result = codegym(*command, *flags, *prices(m=[10, 30]) * is_priced, "--max-tokens", 200)
    assert 0.05 < sum(bills) <= 0.1
    assert f"reached --max-cost 0.1. It has spent ${sum(bills):.4g}." in " ".join(result.err.split())


@pytest.mark.parametrize(("says", "message"), [(True, "reached --max-cost 0.01"), (False, "no known price")])
def test_a_cap_holds_from_the_first_reply_of_a_model_with_no_price(bench, says, message):
    bills = []

    def answer(body):
        bills.append(cost := (40 * 10 + body["max_tokens"] * 30) / 1e6)
        answered = completion(WRONG, usage=(40, body["max_tokens"]), finish_reason="length")
        return billed(answered, cost=cost) if says else answered

    with serving(answer) as server:
        result = bench(server, "--max-cost", 0.01)
    assert 0 < sum(bills) <= 0.01
    assert message in " ".join(result.err.split())


def test_a_completion_price_alone_replaces_that_rate(bench):
    with serving(lambda body: completion(WRONG, usage=(1000, 100))) as server:
        result = bench(server, *prices(m=10), "--max-cost", 0.5, "--completion-price", 1000)
    assert (result.status, len(server.bodies)) == (1, 4)
    assert "It has spent $0.44." in result.err


def test_a_misspelt_name_in_the_prices_is_refused_before_anything_is_paid(bench, codegym):
    with serving(lambda body: completion(RIGHT)) as server:
        assert "prices name 'n', but the models are m." in bench(server, *prices(n=1)).err
        assert not server.bodies
        shared = bench(server, *prices(m=1, n=1))
    assert (shared.status, "List prices from --prices, a million tokens in/out: m $1/$1." in shared.out) == (
        0,
        True,
    )
    replay = codegym("bench", "--limit", 1, *prices(**{"SmolLM2-135-Instruct": 100}))
    assert (replay.status, "SmolLM2-135M-Instruct" in replay.err) == (1, True)


def test_a_known_model_needs_no_prices_and_the_tape_remembers_them(bench, codegym, monkeypatch):
    def as_if_at_openai(model, address):
        return list_price(model, "https://api.openai.com/v1")

    monkeypatch.setattr("codegym.models.openai.list_price", as_if_at_openai)
    known, flags = ("--model", "openai:gpt-4o-2024-08-06"), ("--tape", "a.tape", "--max-cost", 1)
    with serving(lambda body: completion(RIGHT, usage=(1000, 100))) as server:
        first = bench(server, *flags, model=known)
        assert re.search(r"4 new replies for \$0.014,.*from genai-prices [\d.]+,.* \$2.5/\$10\.", first.out)
        assert bench(server, "--limit", 1, model=("--models", f"{known[1]},openai:unknown")).status == 0

        monkeypatch.setattr("codegym.models.openai.list_price", lambda *_: Tariff(Price(1, 1)))
        later = bench(server, *flags, "--temperature", 1, model=known)
        assert re.search(r"4 new replies for \$0.0044,.* \$2.5/\$10\.", later.out)
        assert "$7/$7" in bench(server, *flags, *prices(**{"gpt-4o-2024-08-06": 7}), model=known).out
    assert "$2.5/$10" in codegym(*BENCH, "--tape", "a.tape").out


def test_a_second_server_gets_neither_key_and_its_refusal_names_the_flag(bench, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("MY_KEY", "made-up-mine")
    with serving(lambda body: completion(WRONG)) as first, serving(lambda body: failure(401, "No")) as second:
        Path("m.json").write_text(json.dumps(["openai:a", {"model": "openai:b", "base_url": second.url}]))
        flags = "--key-variable", "MY_KEY", "--agents", "cascade", *prices(a=1, b=2), "--budget", 8
        result = bench(first, *flags, model=("--models", "m.json"))
    assert (set(first.keys), set(second.keys)) == ({"Bearer made-up-mine"}, {"Bearer none"})
    assert "--key-variable OPENAI_API_KEY" in result.err
