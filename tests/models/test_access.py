import base64
import subprocess
import sys

import pytest

from codegym.models import Message, ModelError, Request, open_model
from codegym.models.access import Access
from tests.server import KEY, completion, failure, in_turn, serving, talking_to

REQUEST = Request((Message("user", "Write f."),), max_tokens=50)
HEADERS = {"OpenAI-Organization": "org-1", "OpenAI-Project": "proj-2", "X-Title": "a: b"}


@pytest.fixture
def ambient(monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "org-1")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "proj-2")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Title: a: b\nnothing\n")
    monkeypatch.setenv("OPENAI_ADMIN_KEY", "made-up-admin")
    monkeypatch.setenv("MY_KEY", "made-up-mine")


def got(server):
    _, head = server.heads[-1]
    return {name: head[name] for name in ("Authorization", "api-key", *HEADERS) if name in head}


@pytest.mark.parametrize(
    ("is_default", "named", "key", "headers"),
    [
        (False, None, "none", {}),
        (False, "MY_KEY", "made-up-mine", {}),
        (False, "OPENAI_API_KEY", KEY, HEADERS),
        (True, None, KEY, HEADERS),
        (True, "MY_KEY", "made-up-mine", HEADERS),
    ],
)
def test_a_server_gets_only_what_is_meant_for_it(ambient, monkeypatch, is_default, named, key, headers):
    with serving(in_turn(completion("x"))) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url + ("/" if is_default else "/other"))
        open_model("openai:m", server.url, key_variable=named).sample(REQUEST, 1)
    assert got(server) == {"Authorization": f"Bearer {key}", **headers}
    assert not [name for name in server.heads[-1][1] if "stainless" in name.lower()]


@pytest.mark.parametrize(
    ("url", "variable"),
    [
        (None, "OPENAI_API_KEY"),
        ("https://eu.api.openai.com/v1", "OPENAI_API_KEY"),
        ("http://api.openai.com/v1", None),
        ("https://api.openai.com.example/v1", None),
        ("https://api.openai.com@example.invalid/v1", None),
    ],
)
def test_only_openais_own_address_is_openai(url, variable):
    assert Access(url, None).key_variable == variable  # no request is made


def test_a_server_that_wanted_the_key_is_told_the_one_flag():
    with (
        talking_to(in_turn(failure(401, "No key"))) as (model, _),
        pytest.raises(ModelError, match=r"sent no key.*--key-variable OPENAI_API_KEY"),
    ):
        model.sample(REQUEST, 1)


def test_a_redirect_takes_the_key_and_headers_to_no_other_server(ambient):
    with serving(in_turn(completion("x"))) as other:
        moves = [(307, {}, {"Location": place}) for place in ("/moved", f"{other.url}/chat/completions")]
        with serving(in_turn(*moves)) as server:
            model = open_model("openai:m", f"{server.url}/a%2Fb/?v=1", key_variable="OPENAI_API_KEY")
            assert model.sample(REQUEST, 1)[0].text == "x"
    assert [path for path, _ in server.heads] == ["/v1/a%2Fb/chat/completions?v=1", "/moved"]
    assert got(server) == {"Authorization": f"Bearer {KEY}", **HEADERS}
    assert got(other) == {}


@pytest.mark.parametrize(
    ("named", "sent"), [(None, "Basic made-up-secret"), ("MY_KEY", "Bearer made-up-mine")]
)
def test_a_custom_authorization_replaces_only_a_key_that_was_not_named(ambient, monkeypatch, named, sent):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "AUTHORIZATION: Basic made-up-secret")
    with serving(lambda body: failure(401, f"Bad {server.keys[-1]}")) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        with pytest.raises(ModelError, match=r"Bad \w+ <key>"):
            open_model("openai:m", key_variable=named).sample(REQUEST, 1)
    assert server.heads[0][1].get_all("Authorization") == [sent]


def test_a_refusal_shows_no_password_or_key_of_the_base_url():
    with serving(lambda body: failure(401, f"{server.keys[-1]} me:p@ss at {server.heads[-1][0]}")) as server:
        url = server.url.replace("//", "//me:p%40ss@") + "?key=made-up-query"
        with pytest.raises(ModelError, match="user and password") as raised:
            open_model("openai:m", url).sample(REQUEST, 1)
    assert server.keys == [f"Basic {base64.b64encode(b'me:p@ss').decode()}"]
    assert "(Basic <key> <key> at /v1/chat/completions?key=<key>)" in str(raised.value)


@pytest.mark.parametrize(
    ("url", "address"),
    [
        (None, "https://api.openai.com/v1"),
        ("HTTPS://me:secret@Example.invalid:443/v1//?key=1#top", "https://example.invalid/v1"),
        ("http://127.0.0.1:8000/", "http://127.0.0.1:8000"),
        ("http://[::1]:8000/v1", "http://[::1]:8000/v1"),
    ],
)
def test_the_address_is_the_same_however_it_is_spelled(url, address):
    assert open_model("openai:m", url).address == address


@pytest.mark.parametrize(
    ("variable", "version", "path", "sent"),
    [
        ("API_KEY", "1", "/openai/deployments/m/chat/completions?api-version=1", {"api-key": "made-up"}),
        (
            "AD_TOKEN",
            "1",
            "/openai/deployments/m/chat/completions?api-version=1",
            {"Authorization": "Bearer made-up"},
        ),
        ("API_KEY", "", "/openai/v1/chat/completions", {"api-key": "made-up"}),
    ],
)
def test_azure_needs_only_its_own_variables(ambient, monkeypatch, variable, version, path, sent):
    with serving(in_turn(completion("x"))) as server:
        monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", endpoint := server.url.removesuffix("v1"))
        monkeypatch.setenv(f"AZURE_OPENAI_{variable}", "made-up")
        monkeypatch.setenv("OPENAI_API_VERSION", version)
        assert open_model("openai:m", endpoint).sample(REQUEST, 1)[0].text == "x"
    assert (server.heads[0][0], got(server)) == (path, sent)
    monkeypatch.delenv("OPENAI_API_KEY")
    assert open_model("openai:m").address == endpoint.rstrip("/")


def test_a_key_that_changes_is_read_anew(monkeypatch):
    with talking_to(in_turn(completion("x")), key_variable="OPENAI_API_KEY") as (model, server):
        model.sample(REQUEST, 1)
        monkeypatch.setenv("OPENAI_API_KEY", "made-up-later")
        model.sample(REQUEST, 1)
    assert server.keys == [f"Bearer {KEY}", "Bearer made-up-later"]


@pytest.mark.parametrize(("name", "value"), [("OPENAI_ORG_ID", "org-é"), ("all_proxy", "odd://127.0.0.1")])
def test_a_variable_that_cannot_be_used_is_named(monkeypatch, name, value):
    for each in "no_proxy", "NO_PROXY":
        monkeypatch.delenv(each, raising=False)
    monkeypatch.setenv(name, value)
    with (
        talking_to(in_turn(completion("x")), key_variable="OPENAI_API_KEY") as (model, _),
        pytest.raises(ModelError, match=name.upper()),
    ):
        model.sample(REQUEST, 1)


def test_a_missing_key_is_named_before_any_request(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.setattr("httpx2.Client.send", lambda *_, **__: pytest.fail("a request was made"))
    with pytest.raises(ModelError, match="OPENAI_API_KEY is not set"):
        open_model("openai:m").sample(REQUEST, 1)


def test_a_replay_imports_no_client_and_no_price_list():
    replay = (
        "import sys, gymnasium, codegym.cli; gymnasium.make('CodeGym-v1').reset();"
        "sys.exit(' '.join({'openai', 'genai_prices'} & set(sys.modules)) or 0)"
    )
    subprocess.run([sys.executable, "-c", replay], check=True)
