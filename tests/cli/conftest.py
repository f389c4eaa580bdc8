import json
from typing import NamedTuple

import pytest

from codegym.cli import main
from tests.server import completion, serving
from tests.toy import erratic_reply, identity_row


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def codegym(capsys, tmp_path, monkeypatch):
    """Runs a command in a folder that holds problems.jsonl."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "problems.jsonl").write_text(
        "".join(json.dumps(identity_row(f"p{n}")) + "\n" for n in range(4))
    )

    def run(*words):
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        return Result(status, *capsys.readouterr())

    return run


@pytest.fixture
def server():
    """Its n-th answer to a prompt is always the same."""

    def answer(body):
        draw = [earlier["messages"] for earlier in server.bodies].count(body["messages"])
        asks_for_a_plan = "No code." in body["messages"][-1]["content"]
        return completion(f"Plan {draw}." if asks_for_a_plan else erratic_reply(body["messages"], draw))

    with serving(answer) as server:
        server.flags = "--model", "openai:m", "--base-url", server.url
        yield server
