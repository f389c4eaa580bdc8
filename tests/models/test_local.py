"""A tiny untrained network, which converts in a moment."""

import json
from dataclasses import replace

import pytest

from codegym.models import Message, ModelError, Request, open_model

WORDS = ["<unk>", "<s>", "</s>", *(f"w{number}" for number in range(61))]
GREEDY = Request((Message("user", "w1 w2 w3"),), temperature=0, max_tokens=12)
HOT = replace(GREEDY, temperature=2)


@pytest.fixture(scope="module")
def network():
    import torch
    from transformers import LlamaConfig, LlamaForCausalLM

    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 1, "num_attention_heads": 2}
    network = LlamaForCausalLM(LlamaConfig(vocab_size=len(WORDS), tie_word_embeddings=True, **sizes))
    for weights in network.parameters():
        torch.nn.init.normal_(weights, std=0.1)  # CTranslate2 would store equal tensors once
    return network


@pytest.fixture
def source(network, tmp_path, monkeypatch):
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import PreTrainedTokenizerFast

    monkeypatch.setenv("CODEGYM_CACHE", str(tmp_path / "cache"))
    words = Tokenizer(models.WordLevel({word: index for index, word in enumerate(WORDS)}, "<unk>"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    PreTrainedTokenizerFast(
        tokenizer_object=words,
        unk_token="<unk>",
        bos_token="<s>",
        eos_token="</s>",
        chat_template="{{ messages[0].content }}",
    ).save_pretrained(tmp_path / "toy")
    network.save_pretrained(tmp_path / "toy")
    return tmp_path / "toy"


def texts(source, request, **fields):
    return {reply.text for reply in open_model(f"local:{source}", fields=fields).sample(request, 6)}


def test_weights_are_counted_as_torch_counts_them(network, source):
    assert open_model(f"local:{source}").parameters == network.num_parameters()


def test_each_sampling_field_is_honoured(source):
    greedy = texts(source, GREEDY)
    assert len(texts(source, HOT)) > 1
    assert len(texts(source, HOT, top_k=10**6)) > 1
    assert len(texts(source, replace(HOT, top_p=1e-6), top_p=None)) > 1
    assert texts(source, replace(HOT, top_p=1e-6)) == greedy
    assert texts(source, HOT, top_p=1e-6) == greedy
    assert texts(source, HOT, top_k=1) == greedy
    assert texts(source, HOT, temperature=0) == greedy
    assert len(texts(source, replace(HOT, max_tokens=1), top_k=2)) <= 2
    assert texts(source, GREEDY, repetition_penalty=100) != greedy


@pytest.mark.parametrize(
    "fields", [{"reasoning_effort": "low"}, {"top_p": 0}, {"top_k": 1.5}, {"temperature": "hot"}], ids=str
)
def test_other_fields_are_refused_by_name(fields):
    with pytest.raises(ModelError, match=f"`{min(fields)}`"):
        open_model("local:any", fields=fields)


@pytest.mark.parametrize("is_old_conversion", [False, True])
def test_a_turn_ends_at_any_token_of_the_generation_config(source, is_old_conversion):
    (source / "generation_config.json").write_text(json.dumps({"eos_token_id": list(range(len(WORDS)))}))
    model = open_model(f"local:{source}")
    if is_old_conversion:
        (model.folder / "generation_config.json").unlink()
    [reply] = model.sample(GREEDY, 1)
    assert (reply.completion_tokens, reply.cut_off) == (1, False)


def test_a_prompt_may_hold_a_lone_surrogate(source):
    assert (
        open_model(f"local:{source}")
        .sample(Request((Message("user", "w1 \ud800"),), max_tokens=1), 1)[0]
        .prompt_tokens
        == 2
    )
