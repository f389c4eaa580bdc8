import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from codegym.models import Message, ModelError, PromptTooLongError, Request, endpoint, open_model
from codegym.models.completions import Answer
from codegym.models.faults import Fault
from codegym.models.streams import Assembly
from tests.server import HANG_UP, KEY, completion, failure, free_port, in_turn, talking_to

REQUEST = Request((Message("user", "Write f."),), max_tokens=50)
FULL_CACHE = failure(500, "Context size has been exceeded.", code=500, type="server_error")


def gemini(status, message, /, **fields):
    return status, [{"error": {"code": status, "message": message, **fields}}]


def over_quota(quota):
    details = [{"violations": [{"quotaId": quota}]}, {"retryDelay": "41.5s"}]
    return gemini(429, "You exceeded your current quota", status="RESOURCE_EXHAUSTED", details=details)


@pytest.mark.parametrize(
    "answer",
    [
        failure(400, "This model's maximum context length is 2048 tokens."),
        failure(500, "the request exceeds the available context size, try increasing it"),
        failure(413, "Too large"),
        failure(400, "No", type="exceed_context_size_error"),
        failure(200, "No", code=400, metadata={"error_type": "context_length_exceeded"}),
        failure(400, "Provider returned error", metadata={"raw": "prompt is too long"}),
        gemini(400, "The input token count (9) exceeds the maximum number of tokens allowed (8)."),
        failure(403, "No", metadata={"reasons": ["violence"], "flagged_input": "kill"}),
        completion("text", usage=(2048, 5)),
    ],
)
def test_a_prompt_that_is_refused_or_cut_is_one_typed_error(answer):
    with talking_to(in_turn(answer)) as (model, server), pytest.raises(PromptTooLongError):
        model.sample(Request((Message("user", "word " * 3000),)), 2)
    assert len(server.bodies) == 1


def test_retry_after_is_honoured(waits):
    later = formatdate(time.time() + 100, usegmt=True)
    limited = [failure(429, "Slow down", {"Retry-After": value}) for value in ("7", later)]
    with talking_to(in_turn(*limited, completion("text"))) as (model, _):
        assert model.sample(REQUEST, 1)[0].text == "text"
    assert waits[0] == 7
    assert 60 < waits[1] <= 100


def test_a_wait_in_milliseconds_comes_before_one_in_seconds(waits):
    limited = failure(429, "Slow down", {"retry-after-ms": "3500", "Retry-After": "4"})
    with talking_to(in_turn(limited, completion("text"))) as (model, _):
        model.sample(REQUEST, 1)
    assert waits == [3.5]


@pytest.mark.parametrize("status", [504, 524])
@pytest.mark.parametrize("earlier", [0, 1])
def test_a_gateways_timeout_is_named_and_sent_three_times(status, earlier):
    with talking_to(in_turn(*[completion("a")] * earlier, (status, "<html>"))) as (model, server):
        for _ in range(earlier):
            model.sample(REQUEST, 1)
        with pytest.raises(ModelError, match="A gateway timed out") as raised:
            model.sample(REQUEST, 1)
    assert len(server.bodies) == earlier + 3
    assert "base URL" not in str(raised.value)


def test_an_outage_is_waited_out_for_a_bounded_time(waits):
    down = failure(503, "Loading")
    with talking_to(in_turn(completion("a"), HANG_UP, down, HANG_UP, completion("b"), down)) as (model, _):
        assert [model.sample(REQUEST, 1)[0].text for _ in "ab"] == ["a", "b"]
        with pytest.raises(ModelError, match="same command later to resume"):
            model.sample(REQUEST, 1)
    assert len(waits) == 3 + endpoint.RETRIES


@pytest.mark.parametrize(
    ("answer", "advice"),
    [
        (failure(401, f"Incorrect API key provided: {KEY}"), "Set OPENAI_API_KEY"),
        (failure(404, "The model does not exist"), "Check the model name 'm'"),
        (failure(400, "Unknown model"), "Check the model name 'm'"),
        (failure(429, "You ran out", code="insufficient_quota"), "quota is spent"),
        (failure(429, "Slow down", {"Retry-After": "86400"}), "asks to wait 86400 s"),
        (failure(200, "The provider is gone"), "The provider is gone"),
        (failure(200, "No", code=401), "Set OPENAI_API_KEY"),
        (failure(403, "This key may not use that context length"), "Set OPENAI_API_KEY"),
        (gemini(400, "Please pass a valid API key"), "Set OPENAI_API_KEY"),
        (failure(402, "Insufficient credits"), "quota is spent"),
        (failure(400, "Your credit balance is too low"), "quota is spent"),
        (over_quota("GenerateRequestsPerDayPerProjectPerModel"), "quota is spent"),
        (failure(500, "Never", {"x-should-retry": "false", "x-request-id": "r7"}), r"request r7 \(Never"),
        ((200, "<html>Welcome</html>"), "usually ends in /v1"),
    ],
)
def test_a_lasting_fault_is_explained_at_once_and_without_the_key(answer, advice, waits):
    with (
        talking_to(in_turn(answer), key_variable="OPENAI_API_KEY") as (model, _),
        pytest.raises(ModelError, match=advice) as raised,
    ):
        model.sample(REQUEST, 1)
    assert KEY not in str(raised.value)
    assert waits == []


def test_a_dead_address_fails_quickly_and_keeps_its_password(waits):
    model = open_model("openai:m", f"http://me:hunter2@127.0.0.1:{free_port()}/v1")
    with pytest.raises(ModelError, match=r"Cannot reach http://127\.0\.0\.1") as raised:
        model.sample(REQUEST, 1)
    assert "hunter2" not in str(raised.value)
    assert sum(waits) < 1


@pytest.mark.parametrize("url", ["127.0.0.1:8000", "ftp://127.0.0.1", "http://", "http://127.0.0.1:port/v1"])
def test_a_malformed_address_is_refused(url):
    with pytest.raises(ModelError, match="not a web address"):
        open_model("openai:m", url)


def test_an_echoed_prefill_has_no_part_in_the_split_of_the_tokens():
    request = Request(REQUEST.messages, prefill="p" * 700)
    _, answer = completion(request.prefill + "a" * 7, request.prefill + "b" * 63, usage=(300, 20))
    assert [reply.completion_tokens for reply in Answer.read(answer).replies(request)] == [2, 18]


def test_an_answer_is_read_as_utf_8_with_or_without_a_mark():
    answer = "\ufeff" + json.dumps(completion("é")[1], ensure_ascii=False)
    with talking_to(in_turn((200, answer, {"Content-Type": "text/plain; charset=utf-16"}))) as (model, _):
        assert model.sample(REQUEST, 1)[0].text == "é"


@pytest.mark.parametrize(
    "fault",
    [
        FULL_CACHE,
        failure(400, "Context size has been exceeded."),
        failure(503, "Loading model"),
        failure(400, "Not yet", {"x-should-retry": "true"}),
        failure(402, "Too much in flight", {"Retry-After": "1"}),
        failure(429, "Too many tokens for the context window this minute"),
        over_quota("GenerateRequestsPerMinutePerProjectPerModel"),
        failure(200, "Too many requests", code=429),
        failure(200, "The provider is down", code="502"),
        failure(200, "Sorry", type="server_error"),
        (200, {"choices": [{"message": {"content": "def"}, "error": {"code": 502, "message": "Lost"}}]}),
        (200, {"object": "error", "code": 503, "message": "Not ready"}),
    ],
)
def test_a_passing_fault_is_waited_out_from_the_first_request(fault, waits):
    with talking_to(in_turn(*[fault] * 4, completion("text"))) as (model, server):
        assert model.sample(REQUEST, 2)[0].text == "text"
    assert len(waits) == 4
    assert server.bodies == server.bodies[:1] * 5


@pytest.mark.parametrize("body", ['{"choices": [{"mess', "", "<html>Bad gateway", "[" * 100_000], ids=len)
@pytest.mark.parametrize("status", [200, 502])
def test_a_broken_answer_is_asked_for_again(status, body):
    with talking_to(in_turn(completion("a"), (status, body), (status, body), completion("b"))) as (model, _):
        assert [model.sample(REQUEST, 1)[0].text for _ in "ab"] == ["a", "b"]


def test_a_delay_in_the_body_is_honoured(waits):
    with talking_to(in_turn(over_quota("TokensPerMinute"), completion("text"))) as (model, _):
        model.sample(REQUEST, 1)
    assert waits == [41.5]


def test_a_retry_after_of_nothing_still_backs_off(waits):
    limited = in_turn(failure(429, "Slow down", {"Retry-After": "0"}))
    with talking_to(limited) as (model, _), pytest.raises(ModelError, match="later to resume"):
        model.sample(REQUEST, 1)
    assert [0.75 <= wait / (0.5 * 2**retry) <= 1.25 for retry, wait in enumerate(waits)] == [True] * 7


def test_a_cache_that_stays_full_names_the_concurrency_and_drops_no_problem():
    with (
        talking_to(in_turn(FULL_CACHE)) as (model, _),
        pytest.raises(ModelError, match="--concurrency") as raised,
    ):
        model.sample(REQUEST, 1)
    assert not isinstance(raised.value, PromptTooLongError)


def test_requests_that_filled_the_cache_together_go_again_one_at_a_time():
    together, room = threading.Barrier(4, timeout=20), threading.Lock()

    arrivals = iter(range(100))

    def answer(body):
        if next(arrivals) < 4:
            together.wait()
            return FULL_CACHE
        if not room.acquire(blocking=False):
            return failure(401, "Two at once")
        time.sleep(0.02)
        room.release()
        return completion("text")

    with talking_to(answer) as (model, _), ThreadPoolExecutor(4) as pool:
        assert [replies[0].text for replies in pool.map(model.sample, [REQUEST] * 4, [1] * 4)] == ["text"] * 4


def test_a_hung_request_is_spoken_of_and_given_up(monkeypatch, caplog):
    monkeypatch.setattr("codegym.models.waits.SLOW_SECONDS", 0.01)
    released = threading.Event()
    with talking_to(lambda body: released.wait() and HANG_UP, timeout=0.15) as (model, _):
        with pytest.raises(ModelError, match=r"sent no part of a reply for 0\.15 s\. Raise --timeout"):
            model.sample(REQUEST, 1)
        released.set()
    assert sum("has waited 0.01 s" in message for message in caplog.messages) == 1
    assert sum("Trying again" in message for message in caplog.messages) == endpoint.TIMEOUT_RETRIES


@pytest.mark.parametrize("timeout", [0, -1, float("nan"), float("inf"), "9"])
def test_a_timeout_must_be_some_seconds(timeout):
    with pytest.raises(ModelError, match="seconds above 0"):
        open_model("openai:m", timeout=timeout)


NAMES = [
    "choices",
    "message",
    "content",
    "reasoning",
    "finish_reason",
    "usage",
    "prompt_tokens",
    "completion_tokens",
    "total_tokens",
    "error",
    "code",
    "type",
    "text",
    "metadata",
    "details",
    "violations",
    "retryDelay",
    "param",
    "delta",
    "index",
    "cost",
]
LEAVES = st.sampled_from(
    [None, True, 0, 7, 429, 10**400, -1.5, float("inf"), "", "text", "length", "9s", "\ud800"]
)
OBJECTS = st.recursive(
    LEAVES,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(NAMES), inner, max_size=4),
)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(OBJECTS, OBJECTS, OBJECTS)
def test_no_answer_can_raise_anything_unforeseen(message, usage, error):
    answer = {"choices": [{"message": message}, message], "usage": usage, "error": error}
    assert Fault.read(200, Answer.read(answer).error).meaning.advice
    assembly = Assembly({"messages": [{"role": "user"}]})
    assembly.add({"choices": [{"delta": message}, message, {"finish_reason": error}], "usage": usage})
    for reply in Answer.read(answer).replies(REQUEST) + assembly.answer.replies(REQUEST):
        assert isinstance(reply.text, str)
        assert 0 <= reply.completion_tokens < 10**9
