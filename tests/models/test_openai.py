import pickle
import time
from contextlib import contextmanager
from dataclasses import replace
from email.utils import formatdate
from types import SimpleNamespace

import pytest

from codegym.models import Message, ModelError, PromptTooLongError, Reply, Request, endpoint, open_model
from codegym.models.probe import probe
from codegym.tape import ModelCard, Replies, Tape
from tests.server import HANG_UP, completion, failure, free_port, in_turn, serving

REQUEST = Request((Message("user", "Write f."),), max_tokens=50)
PREFILLED = replace(REQUEST, prefill="```python\ndef f(", stop=("\n```",))
KEY = "sk-made-up-for-this-test"


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    waits = []
    monkeypatch.setattr(endpoint, "time", SimpleNamespace(sleep=waits.append, time=time.time))
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    return waits


@contextmanager
def talking_to(answer, prefill=False):
    with serving(answer) as server:
        yield open_model("openai:m", server.url, prefill), server


def refusing(parameter, complaint, status=400):
    return lambda body: failure(status, complaint) if parameter in body else completion("text")


def test_a_reply_carries_its_text_and_usage():
    with talking_to(in_turn(completion("text"))) as (model, server):
        assert model.sample(REQUEST, 1) == [Reply("text", 11, 7)]
    assert server.keys == [f"Bearer {KEY}"]
    assert server.bodies == [
        {
            "model": "m",
            "messages": [{"role": "user", "content": "Write f."}],
            "temperature": 0.8,
            "max_tokens": 50,
        }
    ]


def test_choices_share_the_completion_tokens_by_length():
    with talking_to(in_turn(completion("a" * 35, "b" * 70, "c" * 35, usage=(11, 41)))) as (model, _):
        assert [reply.completion_tokens for reply in model.sample(REQUEST, 3)] == [10, 21, 10]


@pytest.mark.parametrize(
    "answer",
    [
        in_turn(completion("text")),
        refusing("n", "'n' must be 1"),
        refusing("n", "Bad request", status=422),
        refusing("n", "Only one completion choice is allowed", status=500),
    ],
)
def test_n_asked_is_n_returned(answer):
    with talking_to(answer) as (model, _):
        assert len(Replies(Tape(), ModelCard.of(model), model).draw(REQUEST, 0, range(5))) == 5


@pytest.mark.parametrize(
    ("parameter", "complaint"),
    [
        ("max_tokens", "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
        ("stop", "Unsupported parameter: 'stop' is not supported with this model."),
        ("temperature", "Unsupported value: 'temperature' does not support 0.8 with this model."),
    ],
)
def test_a_refused_parameter_is_adapted_once_and_said(parameter, complaint, caplog):
    with talking_to(refusing(parameter, complaint)) as (model, server):
        model.sample(PREFILLED, 1)
        model.sample(PREFILLED, 1)
    assert [parameter in body for body in server.bodies] == [True, False, False]
    assert server.bodies[-1].get("max_tokens", server.bodies[-1].get("max_completion_tokens")) == 50
    assert [f"`{parameter}`" in message for message in caplog.messages] == [True]


def test_a_refused_system_message_begins_the_users():
    def answer(body):
        return failure(400, "System role not supported") if len(body["messages"]) > 1 else completion("text")

    with talking_to(answer) as (model, server):
        model.sample(Request((Message("system", "Be brief."), *REQUEST.messages)), 1)
    assert server.bodies[-1]["messages"] == [{"role": "user", "content": "Be brief.\n\nWrite f."}]


def test_an_ignored_token_cap_is_sent_under_its_other_name():
    with talking_to(in_turn(completion("long", usage=(11, 900)))) as (model, server):
        assert model.sample(REQUEST, 1)[0].completion_tokens == 900
        model.sample(REQUEST, 1)
    assert server.bodies[1]["max_completion_tokens"] == 50


@pytest.mark.parametrize("field", ["reasoning", "reasoning_content"])
def test_reasoning_is_paid_for_and_is_no_part_of_the_text(field):
    answers = (
        completion("code", usage=None, **{field: "x" * 346}),
        completion("code", usage=(11, 2, 53), **{field: "Hm."}),
        completion(None, usage=(11, 50), finish_reason="length", **{field: "Hm."}),
    )
    with talking_to(in_turn(*answers)) as (model, _):
        assert model.sample(REQUEST, 1) == [Reply("code", 3, 100, estimated=True)]
        assert model.sample(REQUEST, 1) == [Reply("code", 11, 42)]
        assert model.sample(REQUEST, 1) == [Reply("", 11, 50, cut_off=True)]


def test_a_stop_string_that_fires_in_the_reasoning_is_dropped():
    def answer(body):
        return completion(None if "stop" in body else "x): pass\n```\nDone.", reasoning="Try")

    with talking_to(answer, prefill=True) as (model, _):
        assert model.sample(PREFILLED, 1)[0].text == "x): pass"


@pytest.mark.parametrize(
    "empty",
    [
        completion(None),
        completion("def", finish_reason="abort"),
        (200, {"choices": None}),
        (200, {"choices": [None]}),
    ],
)
def test_an_empty_answer_gets_a_bounded_retry(empty):
    with talking_to(in_turn(empty, completion("text"), empty)) as (model, server):
        assert model.sample(REQUEST, 1)[0].text == "text"
        with pytest.raises(ModelError, match="no reply"):
            model.sample(REQUEST, 1)
    assert len(server.bodies) == 2 + 3


@pytest.mark.parametrize("usage", [None, (0, 0, 0), (None, None)])
def test_missing_usage_is_estimated_and_never_free(usage):
    with talking_to(in_turn(completion("", usage=usage))) as (model, _):
        assert model.sample(REQUEST, 1) == [Reply("", 3, 1, estimated=True)]


@pytest.mark.parametrize(
    "answer",
    [
        failure(400, "This model's maximum context length is 2048 tokens."),
        failure(500, "the request exceeds the available context size, try increasing it"),
        failure(413, "Too large"),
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
        ((200, "<html>Welcome</html>"), "usually ends in /v1"),
    ],
)
def test_a_lasting_fault_is_explained_at_once_and_without_the_key(answer, advice, waits):
    with talking_to(in_turn(answer)) as (model, _), pytest.raises(ModelError, match=advice) as raised:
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


def test_a_missing_key_is_named_before_any_connection(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.setattr(endpoint.openai, "OpenAI", lambda **_: pytest.fail("a client was made"))
    with pytest.raises(ModelError, match="OPENAI_API_KEY is not set"):
        open_model("openai:m").sample(REQUEST, 1)


@pytest.mark.parametrize("content", ["x): pass", "```python\ndef f(x): pass\n```\nDone."])
def test_a_prefill_is_continued_whether_or_not_it_is_echoed(content):
    with talking_to(in_turn(completion(content)), prefill=True) as (model, server):
        assert model.sample(PREFILLED, 1)[0].text == "x): pass"
    assert server.bodies[0]["messages"][-1] == {"role": "assistant", "content": PREFILLED.prefill}
    assert server.bodies[0]["continue_final_message"] is True


def test_a_server_that_refuses_prefill_says_to_go_without():
    answer = refusing("continue_final_message", "Unrecognized request argument: continue_final_message")
    with talking_to(answer, prefill=True) as (model, _), pytest.raises(ModelError, match="without prefill"):
        model.sample(PREFILLED, 1)


@pytest.mark.parametrize(
    ("texts", "temperature", "warnings"), [("a" * 12, 0.8, 1), ("a" * 12, 0, 0), ("aaab" * 3, 1, 0)]
)
def test_identical_samples_are_warned_of_once(texts, temperature, warnings, caplog):
    with talking_to(in_turn(*map(completion, texts))) as (model, _):
        for _ in texts:
            model.sample(replace(REQUEST, temperature=temperature), 1)
    assert sum("identical samples" in message for message in caplog.messages) == warnings


def test_a_used_model_pickles_without_its_key():
    with talking_to(in_turn(completion("text"))) as (model, _):
        model.sample(REQUEST, 1)
        pickled = pickle.dumps(model)
        assert pickle.loads(pickled).sample(REQUEST, 1)[0].text == "text"
    assert KEY.encode() not in pickled


def test_the_probe_tells_a_full_server_from_a_bare_one():
    def full(body):
        text = " 6, 7" if body.get("continue_final_message") else f"Story {body.get('seed')}"
        return completion(*[text] * body.get("n", 1))

    def bare(body):
        if "max_completion_tokens" in body:
            return failure(400, "Unknown field")
        return completion(f"{len(server.bodies)} " + "word " * 99, usage=None)

    with talking_to(full) as (model, _):
        assert {behaviour.split(",")[0] for _, behaviour in probe(model)} == {
            "reported",
            "honoured",
            "continued",
        }
    with talking_to(bare) as (model, server):
        assert {subject: behaviour[:7] for subject, behaviour in probe(model)} == {
            "usage": "missing",
            "max_tokens": "ignored",
            "max_completion_tokens": "refused",
            "n": "ignored",
            "seed": "ignored",
            "prefill": "not con",
        }
