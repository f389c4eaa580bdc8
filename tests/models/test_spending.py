import pickle
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import pytest

from codegym.models import Message, ModelError, Reply, Request, open_model
from codegym.models.allowance import CapReachedError, Dollars, Tokens
from codegym.models.meter import Meter
from codegym.models.prices import Price, Tariff
from tests.server import billed, completion, delta, events, in_turn, talking_to

REQUEST = Request((Message("user", "Write f."),), max_tokens=1000)
A_DOLLAR_A_TOKEN = Tariff(Price(1e6, 1e6))


def capped(cap, *tariffs, unit=Dollars):
    meters = [Meter(tariff) for tariff in tariffs]
    allowance = unit(cap, meters)
    for meter in meters:
        meter.gates, meter.needs_price = [partial(allowance.admitting, meter)], unit is Dollars
    return meters


def writing(tokens):
    """A server that heeds the cap."""

    def answer(body):
        n, written = body.get("n", 1), min(tokens, body["max_tokens"])
        ending = "length" if written < tokens else "stop"
        return completion(*["text"] * n, usage=(10, n * written), finish_reason=ending)

    return answer


def until_stopped(meter, model, n=1, request=REQUEST):
    replies = []
    with pytest.raises(CapReachedError) as raised:
        for _ in range(1000):
            replies += meter.sample(model, request, n)
    return replies, str(raised.value)


class Rambler:
    name, prefills = "rambler", False

    def __init__(self, seed):
        self.random, self.used = random.Random(seed), []

    def sample(self, request, n):
        time.sleep(self.random.random() / 1000)
        wanted = [self.random.randrange(1, 1000) for _ in range(n)]
        replies = [Reply("", 10, min(each, request.max_tokens), each > request.max_tokens) for each in wanted]
        self.used += replies
        return replies


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("unit", [Dollars, Tokens])
def test_a_cap_holds_and_is_nearly_used_whatever_is_in_flight(unit, seed):
    cap, rates = random.Random(seed).randrange(100, 40_000), (1, 0.25 if unit is Dollars else 1)
    meters = capped(cap, *(Tariff(Price(rate * 1e6, rate * 1e6)) for rate in rates), unit=unit)
    models = Rambler(seed), Rambler(seed + 100)
    with ThreadPoolExecutor(16) as pool:
        ends = list(pool.map(lambda job: until_stopped(meters[job % 2], models[job % 2], 1 + job), range(16)))
    spent = sum(
        rate * (10 + r.completion_tokens) for rate, m in zip(rates, models, strict=True) for r in m.used
    )
    assert cap - 1100 < spent <= cap
    assert not any(reply.cut_off for replies, _ in ends for reply in replies)


def test_requests_that_fit_are_in_flight_together():
    together = threading.Barrier(4, timeout=20)
    [meter] = capped(4200, A_DOLLAR_A_TOKEN)
    with (
        talking_to(lambda body: (together.wait(), completion("a"))[1]) as (model, _),
        ThreadPoolExecutor(4) as pool,
    ):
        assert len(list(pool.map(lambda _: meter.sample(model, REQUEST, 1), range(4)))) == 4


def test_a_call_gets_fewer_samples_then_a_lower_cap_and_then_is_not_made():
    [meter] = capped(2200, A_DOLLAR_A_TOKEN)
    with talking_to(writing(400)) as (model, server):
        replies, error = until_stopped(meter, model, n=64)
    asked = [(body["n"], body["max_tokens"]) for body in server.bodies]
    assert asked == [(2, 1000), (1, 1000), (1, 948), (1, 538)]
    assert len(replies) == 5
    assert "reached --max-cost 2200. It has spent $2040. Run the same command" in error


def test_a_reply_that_a_lowered_cap_cut_is_paid_for_and_not_returned():
    [meter] = capped(332, A_DOLLAR_A_TOKEN)
    with talking_to(writing(400), fields={"max_tokens": 500}) as (model, server):
        replies, error = until_stopped(meter, model)
    assert (replies, [body["max_tokens"] for body in server.bodies]) == ([], [300])
    assert "It has spent $310." in error


def test_a_cap_that_pays_for_nothing_makes_no_call_and_says_what_one_takes():
    [meter] = capped(40, A_DOLLAR_A_TOKEN)
    with talking_to(writing(1)) as (model, server):
        assert "One reply may take $1032, so raise the cap" in until_stopped(meter, model)[1]
    assert not server.bodies


@pytest.mark.parametrize("tariff", [None, Tariff(Price(1, 1)), Tariff(Price(0, 0))])
def test_the_servers_own_figure_is_what_a_cap_counts(tariff):
    [meter] = capped(1, tariff)
    with talking_to(in_turn(billed(completion("a", usage=(10, 100)), cost=0.03))) as (model, server):
        until_stopped(meter, model)
    assert 0.85 < 0.03 * len(server.bodies) <= 1
    assert meter.bill.dollars == pytest.approx(0.03 * len(server.bodies))


def test_a_server_with_no_price_and_no_figure_is_asked_once():
    [meter] = capped(1, None)
    with talking_to(in_turn(completion("a"))) as (model, server), ThreadPoolExecutor(8) as pool:
        ends = [pool.submit(meter.sample, model, REQUEST, 4) for _ in range(8)]
        assert sum("--prompt-price" in str(end.exception()) for end in ends) == 8
    assert [body["max_tokens"] for body in server.bodies] == [16]


def billing(tokens, reasoning=0):
    """A dollar a token of a prompt, and five for one that is written."""

    def answer(body):
        written = min(tokens, body.get("max_tokens") or body["max_completion_tokens"]) + reasoning
        return billed(completion("text", usage=(10, written)), cost=10 + 5 * written)

    return answer


def test_the_request_that_asks_the_price_takes_no_field_and_teaches_nothing(caplog):
    [meter] = capped(10_000, None)
    with talking_to(billing(400, reasoning=20), fields={"seed": 1}) as (model, server):
        meter.sample(model, REQUEST, 1)
    assert [(body["max_tokens"], body.get("seed")) for body in server.bodies] == [(16, None), (1000, 1)]
    assert not caplog.text


def test_a_price_is_learned_through_faults_and_then_bills_what_is_broken_off():
    [meter], healthy = capped(10_000, None), billing(400)
    broken = events(delta("x" * 350), done=False)
    answers = in_turn((524, ""), None, broken, None)
    with talking_to(lambda body: answers(body) or healthy(body)) as (model, _):
        meter.sample(model, REQUEST, 1)
    assert 90 + 500 + 2010 <= meter.bill.dollars < 90 + 600 + 2010


@pytest.mark.parametrize(("cap", "asked", "advice"), [(0, 0, "It has spent $0"), (150, 1, "raise the cap")])
def test_a_cap_that_pays_for_no_more_than_asking_the_price_says_so(cap, asked, advice):
    [meter] = capped(cap, None)
    with talking_to(billing(400)) as (model, server):
        assert advice in until_stopped(meter, model)[1]
    assert len(server.bodies) == asked


def test_what_was_spent_includes_the_calls_that_ended_after_the_refusal():
    dear, cheap = capped(1000, Tariff(Price(1e9, 1e9)), Tariff(Price(1e5, 1e5)))
    with talking_to(writing(400)) as (model, _):
        with pytest.raises(CapReachedError) as raised:
            dear.sample(model, REQUEST, 1)
        cheap.sample(model, REQUEST, 1)
    assert "It has spent $41." in str(pickle.loads(pickle.dumps(raised.value)))


def test_a_prompt_that_the_server_lengthens_is_allowed_for():
    [meter] = capped(5500, A_DOLLAR_A_TOKEN)
    with talking_to(in_turn(completion("a", usage=(1000, 10)))) as (model, _):
        assert len(until_stopped(meter, model)[0]) == 5


def test_cached_tokens_are_billed_lower_and_a_prompt_once_for_all_its_samples():
    meter = Meter(Tariff(Price(1, 2), cached_prompt=0.1))
    answer = billed(completion("a", "b", usage=(1000, 20)), prompt_tokens_details={"cached_tokens": 900})
    with talking_to(in_turn(answer)) as (model, _):
        assert [reply.prompt_tokens for reply in meter.sample(model, REQUEST, 2)] == [1000, 1000]
    assert meter.bill.dollars == pytest.approx((100 * 1 + 900 * 0.1 + 20 * 2) / 1e6)


def test_replies_that_were_broken_off_are_billed():
    meter = Meter(A_DOLLAR_A_TOKEN)
    broken = completion("def", finish_reason="aborted"), events(delta("x" * 35), done=False)
    with talking_to(in_turn(*broken, completion("a"))) as (model, _):
        meter.sample(model, REQUEST, 1)
    assert meter.bill.dollars == 18 + (3 + 10) + 18


def test_a_request_that_timed_out_keeps_its_share_of_the_cap():
    [meter] = capped(2064, A_DOLLAR_A_TOKEN)
    with talking_to(in_turn((524, ""))) as (model, server):
        assert "timed out may be billed up to $2064" in until_stopped(meter, model)[1]
    assert len(server.bodies) == 2


def test_a_model_of_the_users_may_not_pass_the_limit_on_size():
    model = Rambler(0)
    model.sample = lambda request, n: [Reply("a" * 1_000_001, 1, 1)]
    with pytest.raises(ModelError, match="limit of 1,000,000 characters"):
        Meter().sample(model, replace(REQUEST, max_tokens=1), 1)


def test_list_prices_are_known_only_at_a_providers_own_address():
    tariff = open_model("openai:gpt-4o-2024-08-06").tariff  # no request is made
    assert tariff[:2] == ((2.5, 10), 1.25)
    assert tariff.source.startswith("genai-prices ")
    assert open_model("openai:claude-sonnet-4-5", "https://api.anthropic.com/v1").tariff[:2] == ((3, 15), 0.3)
    assert open_model("openai:gpt-4o", "http://127.0.0.1:8000/v1").tariff is None
    assert open_model("openai:no-such-model").tariff is None
