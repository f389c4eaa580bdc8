import itertools
import json
import time
from dataclasses import replace

import pytest

from codegym.models import Message, ModelError, Reply, Request, endpoint
from codegym.models.protocol import LONGEST_REPLY
from tests.server import SSE, completion, delta, events, failure, in_turn, talking_to

REQUEST = Request((Message("user", "Write f."),), max_tokens=50)
USAGE = {"choices": [], "usage": {"prompt_tokens": 11, "completion_tokens": 7}}
HALF = delta("def f(x):")


def slowly(pieces, seconds):
    for piece in pieces:
        time.sleep(seconds)
        yield piece


def test_choices_that_arrive_mixed_are_put_together():
    chunks = [
        {"choices": [], "prompt_filter_results": []},
        delta("", role="assistant"),
        delta(None, index=1, reasoning_content="Hm"),
        delta("a\u2028"),
        delta("é", "length", index=1),
        delta("b", "stop"),
    ]
    with talking_to(in_turn(events(*chunks, USAGE))) as (model, _):
        replies = model.sample(REQUEST, 2)
    assert [(reply.text, reply.cut_off) for reply in replies] == [("a\u2028b", False), ("é", True)]
    assert sum(reply.completion_tokens for reply in replies) == 7


@pytest.mark.parametrize(
    "cannot",
    [
        failure(400, "Your organization must be verified to stream this model.", param="stream"),
        failure(422, "stream_options: Extra inputs are not permitted"),
        failure(400, "Bad request"),
        failure(500, "Streaming is not supported"),
        failure(501, "Not implemented"),
        events(HALF),
        events(delta("text", "stop"))[:2],
    ],
)
def test_a_server_that_cannot_stream_is_asked_without(cannot, caplog):
    with talking_to(lambda body: cannot if "stream" in body else completion("text")) as (model, server):
        assert [model.sample(REQUEST, 1) for _ in range(2)] == [[Reply("text", 11, 7)]] * 2
    assert [len(body.keys() & {"stream", "stream_options"}) for body in server.bodies] == [2, 0, 0]
    assert caplog.messages == [f"{server.url} refuses `stream`, so replies are asked for whole."]


def test_a_server_that_counts_no_tokens_in_a_stream_is_then_asked_without():
    with talking_to(lambda body: events(delta("a", "stop")) if "stream" in body else completion("b")) as (
        model,
        _,
    ):
        assert [model.sample(REQUEST, 1)[0].estimated for _ in range(2)] == [True, False]


@pytest.mark.parametrize(
    "broken",
    [
        *(completion("def f(x):", finish_reason=why) for why in ("aborted", "abort", "error")),
        completion("def f(x):", finish_reason="insufficient_system_resource"),
        events(HALF, done=False),
        events(HALF),
        events(HALF, {"error": {"message": "Lost"}}),
        events(HALF, {"error": {"message": "Lost", "code": 502}}),
        (200, events(HALF, done=False)[1] + 'data: {"choi\n\n' + events(delta("", "stop"), USAGE)[1], SSE),
        (200, events(HALF, done=False)[1], SSE | {"Content-Length": 9999}),
    ],
)
@pytest.mark.parametrize("streams", [True, False])
def test_an_interrupted_reply_is_asked_for_again_after_a_wait(broken, streams, waits):
    whole = events(delta("whole", "stop"), USAGE)
    with talking_to(in_turn(whole, broken, whole, broken), streams=streams) as (model, _):
        assert [model.sample(REQUEST, 1) for _ in range(2)] == [[Reply("whole", 11, 7)]] * 2
        with pytest.raises(ModelError, match="later to resume"):
            model.sample(REQUEST, 1)
    assert len(waits) == 1 + endpoint.RETRIES


def test_the_whole_choices_of_an_interrupted_answer_are_kept():
    with talking_to(in_turn(events(delta("a", "stop"), delta("b", index=1), done=False))) as (model, _):
        assert [reply.text for reply in model.sample(REQUEST, 2)] == ["a"]


def test_an_error_that_filters_a_begun_reply_is_a_filtered_reply():
    stopped = events(HALF, {"error": {"message": "No", "code": "content_filter"}})
    with talking_to(in_turn(stopped)) as (model, _):
        assert [(reply.text, reply.filtered) for reply in model.sample(REQUEST, 1)] == [("", True)]


def test_a_begun_reply_that_is_ended_at_once_is_a_reply():
    with talking_to(in_turn(events(delta(None, "stop"), USAGE)), prefill=True) as (model, _):
        assert model.sample(replace(REQUEST, prefill="x = 1"), 1) == [Reply("", 11, 7)]


@pytest.mark.parametrize(
    ("status", "blank", "headers"),
    [
        (200, " ", {}),
        (500, " ", {}),
        (200, ": waiting\n\n", SSE),
        (200, events(delta(""), done=False)[1], SSE),
    ],
)
def test_blanks_do_not_put_off_the_timeout(status, blank, headers):
    with (
        talking_to(lambda body: (status, slowly([blank] * 500, 0.01), headers), timeout=0.05) as (
            model,
            server,
        ),
        pytest.raises(ModelError, match=r"no part of a reply for 0\.05 s"),
    ):
        model.sample(REQUEST, 1)
    assert len(server.bodies) <= 3


def test_a_reply_that_keeps_coming_may_take_longer_than_the_timeout():
    pieces = [events(delta(reasoning="Hm"), done=False)[1]] * 60 + [events(delta("a", "stop"), USAGE)[1]]
    with talking_to(lambda body: (200, slowly(pieces, 0.02), SSE), timeout=1) as (model, _):
        assert model.sample(REQUEST, 1)[0].text == "a"


@pytest.mark.parametrize(
    "answer",
    [
        lambda: (200, itertools.repeat(events(delta("a" * 50_000), done=False)[1]), SSE),
        lambda: (200, itertools.chain(["data: "], itertools.repeat("a" * 50_000)), SSE),
        lambda: (200, itertools.repeat("a" * 50_000)),
        lambda: (500, itertools.repeat("a" * 50_000)),
        lambda: (200, json.dumps(completion("a" * (LONGEST_REPLY + 1))[1])),
    ],
)
def test_a_reply_past_the_limit_is_refused_without_reading_it_all(answer):
    with (
        talking_to(lambda body: answer()) as (model, server),
        pytest.raises(ModelError, match="limit of 1,000,000 characters"),
    ):
        model.sample(REQUEST, 1)
    assert len(server.bodies) == 1
