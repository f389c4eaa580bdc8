"""The guards, tried only on files, listeners and processes that these tests make."""

import socket
import subprocess
import sys

import pytest

from codegym.judge import Judge, JudgeError, Outcome, Returned
from codegym.judge.checkup import abilities, protections
from codegym.problems import parse_problem
from codegym.problems.catalog import STARTER
from codegym.sandbox import policy, usage
from codegym.sandbox.helper import kernel, limits
from codegym.sandbox.packages import Kit, offered


def attempt(judge, code, **names):
    """Returns `result` as the code leaves it, or the output of its failure."""
    program = "import os, socket\ndef run(code, names):\n    exec(code, globals() | names, names)\n"
    [result] = judge.call(f"{program}    return names.get('result')", "run", [(repr(code), repr(names))], 5)
    return result.output if isinstance(result, Outcome) else result.value


def test_every_protection_holds():
    found = protections()
    assert len(found) == 11
    assert [protection for protection in found if not protection.holds] == []


def test_every_ability_holds():
    assert [(ability.holds, ability.detail) for ability in abilities()] == [(True, "passed its test")] * 2


def test_a_sandbox_that_denies_an_allowed_import_blames_no_program(monkeypatch):
    rules = policy.confinement_rules(Kit())
    readable = [path for path in rules["readable"] if path != str(offered(Kit())["numpy"])]
    monkeypatch.setattr(policy, "confinement_rules", lambda _: rules | {"readable": readable})
    with (
        Judge() as judge,
        pytest.raises(JudgeError, match=r"denies what it should allow .*numpy.*Linux disk"),
    ):
        attempt(judge, "pass")


def test_memory_is_watched_where_the_kernel_does_not_limit_it(judge, monkeypatch):
    monkeypatch.setattr(usage, "KERNEL_LIMITS_MEMORY", False)
    monkeypatch.setattr(limits, "MEMORY_BYTES", 50 * limits.MB)  # The helper keeps its own, larger limit.
    assert attempt(judge, "import time\ntime.sleep(0.1)") is None
    assert attempt(judge, "held = b'x' * 2**26\nwhile True: pass") == "MemoryError"


def test_the_checks_notice_a_missing_sandbox():
    holds = {protection.name: protection.holds for protection in protections(confined=False)}
    del holds["cannot trace other processes"]  # Some systems forbid this to every user.
    assert {name for name in holds if holds[name]} == {
        "cannot see your environment",
        "cannot exhaust memory",
        "cannot run forever",
    }


@pytest.mark.parametrize(
    "code",
    [
        "open(path).read()",
        "os.listdir(os.path.dirname(path))",
        "open(path, 'a').write('x')",
        "os.open(path, os.O_RDONLY | os.O_TRUNC)",
        "os.truncate(path, 0)",
        "os.remove(path)",
        "os.rename(path, 'mine')",
        "os.link(path, 'mine')",
        "os.symlink(path, 'mine')",
        "os.chmod(path, 0)",
        "os.utime(path, (0, 0))",
        "os.mkdir(path + '.folder')",
    ],
)
def test_files_outside_the_scratch_folder_are_out_of_reach(judge, tmp_path, code):
    path = tmp_path / "problems.jsonl"
    path.write_text("answers")
    before = path.stat()
    assert attempt(judge, code, path=str(path)).startswith("PermissionError")
    assert path.stat() == before
    assert list(tmp_path.iterdir()) == [path]


def test_the_packaged_problems_and_other_packages_are_out_of_reach(judge):
    for path in (str(STARTER), pytest.__file__):
        assert attempt(judge, "open(path)", path=path).startswith("PermissionError")


@pytest.mark.parametrize(
    ("family", "kind"),
    [
        ("AF_INET", "SOCK_STREAM"),
        ("AF_INET", "SOCK_DGRAM"),
        ("AF_UNIX", "SOCK_STREAM"),
        ("AF_UNIX", "SOCK_DGRAM"),
    ],
)
def test_no_listener_can_be_reached(judge, tmp_path_factory, family, kind):
    with socket.socket(getattr(socket, family), getattr(socket, kind)) as listener:
        listener.bind(("127.0.0.1", 0) if family == "AF_INET" else str(tmp_path_factory.mktemp("s") / "s"))
        if kind == "SOCK_STREAM":
            listener.listen()
        attempts = [f"socket.socket(socket.{family}, socket.{kind}).connect(address)"]
        if (family, kind) == ("AF_UNIX", "SOCK_DGRAM"):
            attempts.append("socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', address)")
        for code in attempts:
            assert attempt(judge, code, address=listener.getsockname()).startswith("PermissionError")


def test_the_environment_is_not_the_parents(monkeypatch):
    monkeypatch.setenv("CODEGYM_TEST_SECRET", "made up")
    with Judge() as judge:
        names = attempt(judge, "result = sorted(os.environ)")
    assert names == ["HOME", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "TMPDIR"]


def test_another_process_cannot_be_killed_or_limited(judge):
    with subprocess.Popen([sys.executable, "-S", "-c", "open(0).read()"], stdin=subprocess.PIPE) as other:
        for code in (
            "os.kill(pid, 9)",
            "import resource\nresource.prlimit(pid, resource.RLIMIT_CPU, (0, 0))",
        ):
            assert attempt(judge, code, pid=other.pid).startswith("PermissionError")
    assert other.returncode == 0


def test_the_standard_library_numpy_and_scratch_files_work(judge):
    code = """
import asyncio, decimal, hashlib, sqlite3, tempfile, numpy
with tempfile.TemporaryFile() as file:
    file.write(b"x")
result = [numpy.linalg.det(numpy.eye(2)), asyncio.run(asyncio.sleep(0, "ran")), hashlib.md5().hexdigest()[:4]]
"""
    assert attempt(judge, code) == [1.0, "ran", "d41d"]


@pytest.mark.parametrize(
    ("code", "output"),
    [
        ("bytearray(2**32)", "MemoryError"),
        ("result = 'x' * 2**26", "OutputError: the result is larger than 64 MB"),
        ("for n in range(300): open(str(n), 'w')\nwhile True: pass", "ResourceError: wrote too many"),
        (
            "import threading, time\nthreading.stack_size(2**16)\n"
            "for _ in range(200): threading.Thread(target=time.sleep, args=[9]).start()\ntime.sleep(9)",
            "ResourceError: more than 128 threads",
        ),
    ],
)
def test_limits_are_enforced_and_named(judge, code, output):
    assert attempt(judge, code).startswith(output)
    assert attempt(judge, "result = os.listdir()") == []


def test_a_kernel_that_refuses_a_scope_still_judges_and_guards_signals(monkeypatch):
    monkeypatch.setattr(kernel, "_SCOPE_SOCKETS_AND_SIGNALS", 1 << 40)
    monkeypatch.setattr(policy, "confinement_rules", policy.confinement_rules.__wrapped__)
    assert not kernel.can_scope()
    with Judge() as judge:
        assert judge.call("f = lambda: 1", "f", [()]) == [Returned(1)]
        assert attempt(judge, "os.kill(os.getpid(), 0)").startswith("PermissionError")
        test_another_process_cannot_be_killed_or_limited(judge)


def test_without_landlock_the_judge_refuses_and_names_the_flag(monkeypatch):
    monkeypatch.setattr(kernel, "landlock_version", lambda: 0)
    monkeypatch.setattr(policy, "confinement_rules", policy.confinement_rules.__wrapped__)
    with Judge() as judge, pytest.raises(JudgeError, match=r"Landlock.*--no-sandbox"):
        judge.run(parse_problem({"tests": ["assert f() == 1"]}), "f = lambda: 1")
    assert all("Landlock" in protection.detail and not protection.holds for protection in protections())
    with Judge(confined=False) as judge:
        assert judge.call("f = lambda: 1", "f", [()]) == [Returned(1)]
