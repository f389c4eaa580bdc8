"""SmolLM2-135M-Instruct, behind `transformers serve` and on CTranslate2."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from urllib.request import urlopen

import pytest

from codegym.env import CodeGymV1Env
from codegym.models import Message, ModelError, PromptTooLongError, Request, open_model
from codegym.search import Action
from tests.server import free_port
from tests.toy import identity

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
COUNT = Request((Message("user", "Count to ten."),), prefill="1, 2, 3,", temperature=0, max_tokens=9)


@pytest.fixture(scope="module")
def weights():
    from huggingface_hub import snapshot_download

    try:
        return snapshot_download(
            NAME, allow_patterns=["*.json", "*.txt", "model.safetensors"], ignore_patterns="*/*"
        )
    except Exception as error:
        pytest.skip(f"{NAME} cannot be downloaded: {error}")


@pytest.fixture(scope="module")
def server_url(weights, tmp_path_factory):
    port, log = free_port(), tmp_path_factory.mktemp("server") / "log"
    command = [Path(sys.executable).with_name("transformers"), "serve", NAME, "--dtype", "float32"]
    with log.open("w") as output:
        server = subprocess.Popen(
            [*command, "--host", "127.0.0.1", "--port", str(port)], stdout=output, stderr=output
        )
    try:
        for _ in range(600):
            assert server.poll() is None, log.read_text()
            try:
                urlopen(f"http://127.0.0.1:{port}/health", timeout=5).close()
                break
            except OSError:
                time.sleep(0.3)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.kill()
        server.wait()


@pytest.fixture(scope="module")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("models")


@pytest.fixture
def local(weights, shared_cache, monkeypatch):
    monkeypatch.setenv("CODEGYM_CACHE", str(shared_cache))
    return open_model(f"local:{NAME}")


def test_a_real_server_that_ignores_n_fills_a_step_that_then_replays(server_url, tmp_path):
    def step(**model):
        with CodeGymV1Env(
            [identity()], tape=tmp_path / "t.tape", max_tokens=12, bloat_samples=2, **model
        ) as env:
            env.reset(seed=0)
            env.step(Action(0, "bloat"))
            return env.state.nodes[1].attempt.exchanges

    live = step(model=f"openai:{NAME}", base_url=server_url)
    assert len(live) == 2
    for _, reply in live:
        assert reply.text.strip()
        assert reply.prompt_tokens > 30
        assert 0 < reply.completion_tokens <= 12
        assert not reply.estimated
    assert step() == live


def test_a_wrong_path_on_a_real_server_is_explained(server_url):
    with pytest.raises(ModelError, match="usually ends in /v1"):
        open_model(f"openai:{NAME}", server_url.removesuffix("/v1")).sample(replace(COUNT, prefill=""), 1)


def test_a_local_model_continues_stops_and_counts(local):
    [whole] = local.sample(COUNT, 1)
    assert (whole.text, whole.completion_tokens, whole.cut_off) == (" 4, 5, 6,", 9, True)
    [stopped] = local.sample(replace(COUNT, stop=(" 5",)), 1)
    assert (stopped.text, stopped.completion_tokens, stopped.cut_off) == (" 4,", 5, False)
    assert local.name in (f"local:{NAME} (int8)", f"local:{NAME} (float32)")


def test_requests_in_one_batch_each_get_their_own_reply(local):
    requests = [
        replace(COUNT, prefill=prefill, max_tokens=2) for prefill in ("1, 2, 3,", "1, 2, 3, 4, 5,", "1, 2,")
    ]
    with ThreadPoolExecutor(3) as pool:
        assert [replies[0].text for replies in pool.map(local.sample, requests, [1] * 3)] == [
            " 4",
            " 6",
            " 3",
        ]


def test_local_samples_differ(local):
    story = Request((Message("user", "Tell a story."),), temperature=1.5, max_tokens=8)
    assert len({reply.text for reply in local.sample(story, 4) + local.sample(story, 4)}) > 4


def test_a_local_model_refuses_a_prompt_past_its_context(local):
    with pytest.raises(PromptTooLongError, match="8192"):
        local.sample(Request((Message("user", "word " * 9000),)), 1)


def test_a_conversion_that_int8_spoils_stays_in_full_precision(weights, tmp_path, monkeypatch):
    from codegym.models import conversion

    monkeypatch.setattr(conversion, "TOLERATED_LOSS", -1)
    assert conversion.convert(weights, tmp_path).name == "float32"


def test_a_folder_without_a_model_is_explained(tmp_path):
    with pytest.raises(ModelError, match="Cannot load the model"):
        open_model(f"local:{tmp_path}").sample(COUNT, 1)
