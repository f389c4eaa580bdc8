import pickle
from dataclasses import replace

import pytest

from codegym import CodegymError
from codegym.cli.options import fields_from_json
from codegym.models import Message, ModelError, PromptTooLongError, Reply, Request, open_model
from codegym.models.probe import probe
from codegym.tape import ModelCard, Replies, Tape
from tests.server import KEY, billed, completion, failure, in_turn, talking_to

REQUEST = Request((Message("user", "Write f."),), max_tokens=50)
STREAM = {"stream": True, "stream_options": {"include_usage": True}}
PREFILLED = replace(REQUEST, prefill="```python\ndef f(", stop=("\n```",))
CAP_SPENT = failure(400, "Could not finish the message because max_tokens or model output limit was reached.")


def refusing(parameter, complaint, status=400):
    return lambda body: failure(status, complaint) if parameter in body else completion("text")


def test_a_reply_carries_its_text_and_usage():
    with talking_to(in_turn(completion("text"))) as (model, server):
        assert model.sample(REQUEST, 1) == [Reply("text", 11, 7)]
    assert server.bodies == [
        {
            "model": "m",
            "messages": [{"role": "user", "content": "Write f."}],
            "temperature": 0.8,
            "max_tokens": 50,
            **STREAM,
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
        assert model.sample(REQUEST, 1) == [Reply("code", 3, 100, estimated=True, reasoned=True)]
        assert model.sample(REQUEST, 1) == [Reply("code", 11, 42, reasoned=True)]
        assert model.sample(REQUEST, 1) == [Reply("", 11, 50, cut_off=True, reasoned=True)]


def test_a_stop_string_that_fires_in_the_reasoning_is_dropped():
    def answer(body):
        return completion(None if "stop" in body else "x): pass\n```\nDone.", reasoning="Try")

    with talking_to(answer, prefill=True) as (model, _):
        assert model.sample(PREFILLED, 1)[0].text == "x): pass"


@pytest.mark.parametrize(
    "empty",
    [
        completion(None),
        (200, {"choices": None}),
        (200, {"choices": [None]}),
        completion("", usage=(11, 0)),
    ],
)
def test_an_empty_answer_gets_a_bounded_retry(empty):
    with talking_to(in_turn(empty, completion("text"), empty)) as (model, server):
        assert model.sample(REQUEST, 1)[0].text == "text"
        with pytest.raises(ModelError, match="no reply"):
            model.sample(REQUEST, 1)
    assert len(server.bodies) == 2 + 3


@pytest.mark.parametrize("usage", [None, (0, 0, 0), (None, None), (10**400, -1), (float("nan"), "7")])
def test_missing_usage_is_estimated_and_never_free(usage):
    with talking_to(in_turn(completion("a", usage=usage))) as (model, _):
        assert model.sample(REQUEST, 1) == [Reply("a", 3, 1, estimated=True)]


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
    with talking_to(in_turn(completion("text")), key_variable="OPENAI_API_KEY") as (model, _):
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
            "none seen",
            "not known: --prices gives one",
        }
    with talking_to(bare, streams=False) as (model, server):
        assert {subject: behaviour[:7] for subject, behaviour in probe(model)} == {
            "streaming": "ignored",
            "reasoning": "none se",
            "usage": "missing",
            "price": "not kno",
            "max_tokens": "ignored",
            "max_completion_tokens": "refused",
            "n": "ignored",
            "seed": "ignored",
            "prefill": "not con",
        }


@pytest.mark.parametrize(
    ("answer", "refused"),
    [
        (in_turn(completion("text")), ()),
        (refusing("temperature", "Unsupported value: 'temperature'"), ("temperature",)),
        (refusing("top_p", "`temperature` and `top_p` cannot both be specified"), ("top_p",)),
        (
            lambda body: failure(400, "Only 1", param="top_p") if "top_p" in body else completion("a"),
            ("top_p",),
        ),
    ],
)
def test_every_reply_names_the_sampling_fields_that_were_not_in_force(answer, refused):
    with talking_to(answer) as (model, server):
        replies = [model.sample(replace(REQUEST, top_p=1), 1)[0] for _ in range(2)]
    assert server.bodies[0]["top_p"] == 1
    assert [reply.refused for reply in replies] == [refused, refused]
    assert {"temperature", "top_p"} - server.bodies[-1].keys() == set(refused)


def test_a_reply_reads_back_from_json_as_it_was():
    assert Reply("a", 1, 2, refused=["top_p"]) == Reply("a", 1, 2, refused=("top_p",))


def test_a_temperature_that_anthropic_would_cap_silently_is_refused():
    with talking_to(in_turn(completion("text"))) as (model, _):
        model.endpoint.address = "https://api.anthropic.com/v1"  # only its label
        assert model.sample(replace(REQUEST, temperature=1), 1)
        with pytest.raises(ModelError, match="above 1"):
            model.sample(replace(REQUEST, temperature=1.5), 1)


def test_fields_override_ours_and_null_leaves_one_out():
    given = {"top_p": 0.9, "max_completion_tokens": 9, "chat_template_kwargs": {"enable_thinking": None}}
    with talking_to(in_turn(completion("text")), fields=given | {"temperature": None}) as (model, server):
        [reply] = pickle.loads(pickle.dumps(model)).sample(replace(REQUEST, top_p=1), 1)
    assert server.bodies == [
        {"model": "m", "messages": [{"role": "user", "content": "Write f."}], **STREAM, **given}
    ]
    assert reply.refused == ()


@pytest.mark.parametrize(
    ("field", "complaint"),
    [
        ("top_k", "Unknown parameter: 'top_k'."),
        ("top_k", "Bad request"),
        ("temperature", "Unsupported value: 'temperature'"),
        ("top_p", "`temperature` and `top_p` cannot both be specified"),
        ("max_tokens", "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
    ],
)
def test_a_given_field_is_never_dropped(field, complaint):
    with (
        talking_to(refusing(field, complaint), fields={field: 1}) as (model, server),
        pytest.raises(ModelError, match=f"field.* `?{field}"),
    ):
        model.sample(REQUEST, 2)
    assert all(field in body for body in server.bodies)


def test_our_top_p_gives_way_to_a_given_temperature():
    both = refusing("top_p", "`temperature` and `top_p` cannot both be specified")
    with talking_to(both, fields={"temperature": 0.5}) as (model, _):
        assert model.sample(replace(REQUEST, top_p=1), 1)[0].refused == ("top_p",)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"stream": true}', "`stream`"),
        ('{"n": null}', "`n`"),
        ("[1]", "as an object"),
        ('{"top_p": NaN}', "plain JSON"),
        ('{"user": "\\ud800"}', "plain JSON"),
        ("{top_k: 1}", "not JSON"),
    ],
)
def test_unusable_fields_are_refused(text, cause):
    with pytest.raises(CodegymError, match=cause):
        open_model("openai:m", fields=fields_from_json(text))


def test_a_named_key_is_the_only_one_sent(monkeypatch):
    monkeypatch.setenv("OTHER_KEY", "other-key")
    with talking_to(in_turn(failure(401, "Bad: other-key")), key_variable="OTHER_KEY") as (model, server):
        with pytest.raises(ModelError, match=r"Bad: <key>.*Set OTHER_KEY"):
            pickle.loads(pickle.dumps(model)).sample(REQUEST, 1)
        monkeypatch.delenv("OTHER_KEY")
        with pytest.raises(ModelError, match="OTHER_KEY is not set"):
            model.sample(REQUEST, 1)
        with pytest.raises(ModelError, match="OTHER_KEY is not set"):
            open_model("openai:m", server.url, key_variable="OTHER_KEY")
        with pytest.raises(ModelError, match="name of an environment variable") as raised:
            open_model("openai:m", server.url, key_variable=KEY)
    assert KEY not in str(raised.value)
    assert server.keys == ["Bearer other-key"]


def test_a_count_of_the_first_choice_alone_is_not_spread_over_several():
    def like_llama_cpp(body):
        status, answer = completion(*["text"] * body.get("n", 1), usage=(11, 4))
        return status, answer | {"timings": {"predicted_n": 4}}

    with talking_to(like_llama_cpp) as (model, server):
        assert (
            Replies(Tape(), ModelCard.of(model), model).draw(REQUEST, 0, range(3))
            == [Reply("text", 11, 4)] * 3
        )
    assert [body.get("n") for body in server.bodies] == [3, None, None]


@pytest.mark.parametrize(
    "answer",
    [
        CAP_SPENT,
        completion("", usage=(3, 50), finish_reason="length"),
        completion("Maybe x\n", usage=(3, 50), finish_reason="length", reasoning_content="Maybe x"),
    ],
)
def test_reasoning_that_uses_the_cap_is_an_empty_reply_with_one_warning(answer, caplog):
    with talking_to(in_turn(answer)) as (model, _):
        replies = [model.sample(REQUEST, 1)[0] for _ in range(8)]
    assert {(reply.text, reply.completion_tokens, reply.cut_off) for reply in replies} == {("", 50, True)}
    [warning] = caplog.messages
    assert "--max-tokens" in warning
    assert """--fields '{"reasoning_effort": "low"}'""" in warning


def test_a_cut_off_answer_that_quotes_its_reasoning_is_kept():
    with talking_to(in_turn(completion("code", finish_reason="length", reasoning="Try code"))) as (model, _):
        assert model.sample(REQUEST, 1)[0].text == "code"


@pytest.mark.parametrize("content", [None, "", PREFILLED.prefill])
@pytest.mark.parametrize("finish_reason", ["stop", "length"])
def test_a_prefill_that_lands_in_the_reasoning_stops_the_run(content, finish_reason, caplog):
    answer = completion(content, finish_reason=finish_reason, reasoning_content="x): pass")
    with (
        talking_to(in_turn(answer), True) as (model, _),
        pytest.raises(ModelError, match="without --prefill"),
    ):
        model.sample(PREFILLED, 1)
    assert caplog.messages == []


def test_a_long_problem_that_was_dropped_before_a_prefill_is_noticed():
    long = (Message("user", "word " * 6000),)
    with talking_to(in_turn(completion("text", usage=(30, 5))), prefill=True) as (model, _):
        assert model.sample(Request(long), 1)  # a server that counts only what it had not cached
        with pytest.raises(PromptTooLongError, match="only 30 tokens"):
            model.sample(replace(PREFILLED, messages=long), 1)


def test_a_lone_surrogate_in_a_prompt_is_spelled_out():
    request = Request((Message("user", "é '\ud800'"),), prefill="\udfff")
    with talking_to(in_turn(completion("\\udfff + 1")), prefill=True) as (model, server):
        assert model.sample(request, 1)[0].text == " + 1"
    assert [message["content"] for message in server.bodies[0]["messages"]] == ["é '\\ud800'", "\\udfff"]


def test_the_probe_does_not_take_reasoning_for_a_continued_prefill():
    with talking_to(in_turn(completion(None, reasoning=" 6, 7"))) as (model, _):
        assert dict(probe(model))["prefill"].startswith("not continued")


def test_the_probe_gets_through_a_reasoning_model():
    def answer(body):
        if refused := body.keys() & {"max_tokens", "top_p", "temperature"}:
            return failure(400, f"Unsupported parameter: '{min(refused)}'")
        return CAP_SPENT if body["max_completion_tokens"] < 100 else completion("1, 2")

    with talking_to(answer) as (model, _):
        found = {subject: behaviour.split()[0].strip(",") for subject, behaviour in probe(model)}
    assert found == {
        "temperature": "refused",
        "top_p": "refused",
        "streaming": "honoured",
        "reasoning": "comes",
        "usage": "reported",
        "price": "not",
        "max_tokens": "refused",
        "max_completion_tokens": "honoured",
        "n": "cannot",
        "seed": "cannot",
        "prefill": "not",
    }


def test_the_probe_sees_reasoning_that_is_only_counted():
    answer = billed(completion("text"), completion_tokens_details={"reasoning_tokens": 5})
    with talking_to(in_turn(answer)) as (model, _):
        assert dict(probe(model))["reasoning"].startswith("comes first")


@pytest.mark.parametrize(
    ("status", "complaint"),
    [
        (400, "max_tokens is too large: 32768. This model supports at most 8192 completion tokens."),
        (400, "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]"),
        (400, "'max_tokens' or 'max_completion_tokens' is too large: 32768"),
        (400, "This model's maximum context length is 9000 tokens."),
        (422, "`inputs` tokens + `max_new_tokens` must be <= 9000"),
        (429, "Request too large for m on tokens per min (TPM): Limit 10000"),
    ],
)
def test_a_token_cap_past_the_servers_limit_is_halved_until_it_passes(status, complaint, caplog):
    def answer(body):
        return failure(status, complaint) if body["max_tokens"] > 8192 else completion("a", "b")

    with talking_to(answer) as (model, server):
        for _ in range(2):
            assert len(model.sample(replace(REQUEST, max_tokens=model.default_max_tokens), 2)) == 2
    assert [body["max_tokens"] for body in server.bodies] == [32768, 16384, 8192, 8192]
    assert caplog.messages == [f"{server.url} refuses a token cap of 32768, so 8192 is sent."]


def test_the_low_cap_that_a_long_prompt_needed_is_not_given_to_a_short_one():
    def answer(body):
        fits = len(body["messages"][0]["content"]) + body["max_tokens"] <= 9000
        return (
            completion(str(body["max_tokens"]))
            if fits
            else failure(400, "No", code="context_length_exceeded")
        )

    def cap_for(length):
        return model.sample(Request((Message("user", "x" * length),), max_tokens=32768), 1)[0].text

    with talking_to(answer) as (model, server):
        assert [cap_for(6000), cap_for(10)] == ["2048", "8192"]
        with pytest.raises(PromptTooLongError):
            cap_for(8500)
    assert server.bodies[-1]["max_tokens"] == 1024


def test_a_guess_that_cured_nothing_is_not_kept(caplog):
    with talking_to(in_turn(*[failure(400, "Bad request")] * 3, completion("a", "b"))) as (model, server):
        with pytest.raises(ModelError, match="Bad request"):
            model.sample(REQUEST, 2)
        model.sample(REQUEST, 2)
    assert server.bodies[-1] == server.bodies[0]
    assert caplog.messages == []


@pytest.mark.parametrize("streams", [True, False])
@pytest.mark.parametrize("reason", ["content_filter", "content_filter: RECITATION"])
def test_a_filtered_reply_is_an_empty_one_that_says_so(reason, streams):
    with talking_to(in_turn(completion(None, finish_reason=reason)), streams=streams) as (model, server):
        assert model.sample(REQUEST, 1) == [Reply("", 11, 7, filtered=True)]
    assert len(server.bodies) == 1


@pytest.mark.parametrize("streams", [True, False])
@pytest.mark.parametrize(
    ("usage", "cached", "dollars"),
    [
        ({"prompt_tokens_details": {"cached_tokens": 9}}, 9, None),
        ({"prompt_cache_hit_tokens": 9}, 9, None),
        ({"prompt_cache_hit_tokens": 900, "cost": -1}, 11, None),
        ({"cost": 0.5, "cost_details": {"upstream_inference_cost": 2}}, 0, 0.25),
        ({"cost": 0.5, "is_byok": True, "cost_details": {"upstream_inference_cost": 2}}, 0, 1.25),
        ({"cost": 0}, 0, 0),
    ],
)
def test_replies_keep_cached_tokens_and_share_the_servers_figure(usage, cached, dollars, streams):
    with talking_to(in_turn(billed(completion("a", "b"), **usage)), streams=streams) as (model, _):
        assert [(each.cached_tokens, each.dollars) for each in model.sample(REQUEST, 2)] == [
            (cached, dollars)
        ] * 2
