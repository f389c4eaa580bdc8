"""A chat server on loopback that commits whatever fault a test asks for."""

import json
import socket
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from codegym.models import open_model

HANG_UP = object()
KEY = "sk-made-up-for-this-test"


def completion(*contents, usage=(11, 7), finish_reason="stop", **message):
    choices = [{"message": {"content": each, **message}, "finish_reason": finish_reason} for each in contents]
    counts = usage and dict(zip(["prompt_tokens", "completion_tokens", "total_tokens"], usage, strict=False))
    return 200, {"choices": choices, "usage": counts}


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


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.bodies.append(body)
        self.server.keys.append(self.headers["Authorization"])
        self.server.heads.append((self.path, self.headers))
        answer = self.server.answer(body)
        if answer is HANG_UP:
            return
        status, content, headers = (*answer, {})[:3]
        payload = (content if isinstance(content, str) else json.dumps(content)).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in {
                "Content-Type": "application/json",
                "Content-Length": len(payload),
                **headers,
            }.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(payload)

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128


@contextmanager
def serving(answer):
    with Server(("127.0.0.1", 0), Handler) as server:
        server.answer, server.bodies, server.keys, server.heads = answer, [], [], []
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def talking_to(answer, prefill=False, **options):
    with serving(answer) as server:
        yield open_model("openai:m", server.url, prefill, **options), server
