"""A chat server on loopback that commits whatever fault a test asks for."""

import json
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from codegym.models import open_model

HANG_UP = object()
KEY = "sk-made-up-for-this-test"
SSE = {"Content-Type": "text/event-stream"}


def completion(*contents, usage=(11, 7), finish_reason="stop", **message):
    choices = [{"message": {"content": each, **message}, "finish_reason": finish_reason} for each in contents]
    counts = usage and dict(zip(["prompt_tokens", "completion_tokens", "total_tokens"], usage, strict=False))
    return 200, {"choices": choices, "usage": counts}


def billed(answer, **usage):
    status, content = answer
    return status, content | {"usage": content["usage"] | usage}


def failure(status, message, headers=None, **fields):
    return status, {"error": {"message": message, **fields}}, headers or {}


def in_turn(*answers):
    """Gives each answer once, and then the last for ever."""
    remaining = list(answers)
    return lambda body: remaining.pop(0) if len(remaining) > 1 else remaining[0]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def events(*chunks, done=True):
    """A stream of these very chunks."""
    lines = [f"data: {json.dumps(chunk)}\n\n" for chunk in chunks] + ["data: [DONE]\n\n"] * done
    return 200, "".join(lines), SSE


def delta(content=None, finish_reason=None, index=0, **more):
    return {
        "choices": [{"index": index, "delta": {"content": content, **more}, "finish_reason": finish_reason}]
    }


def as_stream(answer, body):
    """As OpenAI would send it: each text in pieces, and the usage last, if it was asked for."""
    chunks = []
    for index, choice in enumerate(answer["choices"]):
        for name, text in reversed(choice["message"].items()):
            pieces = [text[: len(text) // 2], text[len(text) // 2 :]] if isinstance(text, str) else [text]
            chunks += [delta(index=index, **{name: piece}) for piece in pieces]
        chunks.append(delta(None, choice["finish_reason"], index))
    if body.get("stream_options", {}).get("include_usage"):
        chunks.append(answer | {"choices": []})
    return events(*chunks)


def is_completion(content):
    choices = isinstance(content, dict) and content.get("choices")
    return choices and all(each and each.keys() == {"message", "finish_reason"} for each in choices)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.bodies.append(body)
        self.server.keys.append(self.headers["Authorization"])
        self.server.heads.append((self.path, self.headers))
        answer = self.server.answer(body)
        if answer is HANG_UP:
            return
        if self.server.streams and body.get("stream") and is_completion(answer[1]):
            answer = as_stream(answer[1], body)
        status, content, headers = (*answer, {})[:3]
        if not isinstance(content, Iterator):  # which is sent as it comes
            text = content if isinstance(content, str) else json.dumps(content)
            content, headers = [text], {"Content-Length": len(text.encode()), **headers}
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"Content-Type": "application/json", **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            for piece in content:
                self.wfile.write(piece.encode())

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128


@contextmanager
def serving(answer, streams=True):
    with Server(("127.0.0.1", 0), Handler) as server:
        server.answer, server.bodies, server.keys, server.heads = answer, [], [], []
        server.streams = streams
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def talking_to(answer, prefill=False, streams=True, **options):
    with serving(answer, streams) as server:
        yield open_model("openai:m", server.url, prefill, **options), server
