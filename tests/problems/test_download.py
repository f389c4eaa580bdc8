"""Named sets, from a loopback server."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from codegym.problems import ProblemError, catalog, load_problems
from codegym.problems.download import Download

FILES = {
    "/train.jsonl": b'{"id": "a", "split": "train", "tests": ["assert f(1) == 1"]}',
    "/test.jsonl": b'{"id": "b", "split": "test", "tests": ["assert f(2) == 2"]}',
}


class Publisher(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        if self.path not in self.server.files:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(FILES[self.path])))
        self.end_headers()
        self.wfile.write(self.server.files[self.path])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    with HTTPServer(("127.0.0.1", 0), Publisher) as server:
        server.files, server.asked = dict(FILES), []
        downloads = tuple(
            Download(f"http://127.0.0.1:{server.server_port}{path}", hashlib.sha256(data).hexdigest())
            for path, data in FILES.items()
        )
        monkeypatch.setitem(catalog.NAMED_SETS, "tiny", catalog.NamedSet("", ("tiny.jsonl",), downloads))
        monkeypatch.setenv("CODEGYM_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("CODEGYM_DATA", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def ids(split=None):
    return [problem.id for problem in load_problems("tiny", split)]


def test_a_set_downloads_once_and_only_the_split_asked_for(server):
    assert ids("test") == ["b"]
    assert ids() == ids() == ["a", "b"]
    assert server.asked == ["/test.jsonl", "/train.jsonl"]


def test_a_damaged_copy_is_downloaded_again(server, tmp_path):
    ids("test")
    [cached] = tmp_path.rglob("test.jsonl")
    cached.write_text("{")
    assert ids("test") == ["b"]


def test_a_local_copy_wins(server, tmp_path):
    (tmp_path / "tiny.jsonl").write_bytes(FILES["/test.jsonl"])
    assert (ids(), server.asked) == (["b"], [])


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "404"),
        ({"/train.jsonl": FILES["/train.jsonl"].upper()}, "checksum"),
        ({"/train.jsonl": FILES["/train.jsonl"][:9]}, "checksum|IncompleteRead"),
    ],
)
def test_a_failed_download_says_why_and_keeps_nothing(server, tmp_path, files, cause):
    server.files = files
    with pytest.raises(ProblemError, match=f"({cause}).*pass its path"):
        ids()
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


@pytest.mark.parametrize("name", ["humaneval", "humaneval+", "mbpp", "mbpp-full", "mbpp+", "prose"])
def test_the_checksums_are_those_of_the_real_files(data_dir, name):
    [download] = catalog.NAMED_SETS[name].downloads
    assert download.digest(data_dir / catalog.NAMED_SETS[name].local[-1]) == download.sha256
