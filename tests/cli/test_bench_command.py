import json
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from codegym.tape import Tape
from tests.namespaces import with_empty_disk
from tests.server import HANG_UP, failure, free_port
from tests.toy import identity_row

BENCH = "bench", "--problems", "problems.jsonl", "--budget", 5, "--agents", "best-of-n,mcts-modify,tot,rex"
EPISODES = Path("run/episodes.jsonl")


def rows(path=EPISODES):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def test_the_same_command_replays_with_identical_results_and_no_request(
    codegym, server, monkeypatch, tmp_path
):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-made-up")
    monkeypatch.setenv("CODEGYM_CACHE", str(tmp_path / "cache"))
    live = codegym(*BENCH, *server.flags, "--visible", 0.5, "--out", "run")
    paid = len(server.bodies)
    replay = codegym(*BENCH, *server.flags, "--visible", 0.5, "--out", "again", "--concurrency", 1)

    assert f"openai:m gave {paid} new replies" in live.out
    assert "A replay of openai:m" in replay.out
    assert "Scores are on held-out tests." in replay.out
    assert len(server.bodies) == paid < sum(row["samples"] for row in rows())
    assert len(rows()) == 4 * 4
    assert rows() == rows("again/episodes.jsonl")
    assert not any(b"sk-made-up" in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())


def test_results_do_not_depend_on_concurrency(codegym, server):
    for concurrency in 1, 16:
        server.bodies.clear()
        codegym(
            *BENCH,
            *server.flags,
            "--concurrency",
            concurrency,
            "--tape",
            f"{concurrency}.tape",
            "--out",
            concurrency,
        )
    assert rows("1/episodes.jsonl") == rows("16/episodes.jsonl")


def test_the_tape_in_the_cache_passes_on_no_setting(codegym, server):
    codegym(*BENCH, *server.flags, "--temperature", 0.1)
    assert "temperature 0.8" in codegym(*BENCH, *server.flags).out


def stop_after(server, count, stop):
    """After `count` requests, the server calls `stop` for its answers. Returns the function that mends it."""
    healthy, served = server.answer, iter(range(count))

    def answer(body):
        if next(served, None) is not None:
            return healthy(body)
        server.bodies.remove(body)
        return stop()

    server.answer = answer
    return lambda: setattr(server, "answer", healthy)


def check_resumes(codegym, server, *flags):
    """The run ends as one that was never stopped, and pays for no reply twice."""
    assert 0 < len(rows()) < 16
    with EPISODES.open("a") as file:
        file.write('{"problem": "p3", "ag')
    assert codegym(*BENCH, *server.flags, "--out", "run", *flags).status == 0
    paid = len(server.bodies)
    server.bodies.clear()
    codegym(*BENCH, *server.flags, "--tape", "unbroken.tape", "--out", "unbroken")
    assert rows() == rows("unbroken/episodes.jsonl")
    assert paid == len(server.bodies)


def test_a_spent_quota_stops_the_run_resumably(codegym, server):
    mend = stop_after(server, 30, lambda: failure(429, "Out", code="insufficient_quota"))
    stopped = codegym(*BENCH, *server.flags, "--out", "run", "--concurrency", 2)
    assert stopped.status == 1
    assert "same command to resume" in stopped.err
    mend()
    check_resumes(codegym, server)


def test_an_outage_stops_the_run_resumably(codegym, server, monkeypatch):
    monkeypatch.setattr("codegym.models.endpoint.FIRST_WAIT_SECONDS", 0)
    mend = stop_after(server, 30, lambda: HANG_UP)
    stopped = codegym(*BENCH, *server.flags, "--out", "run", "--concurrency", 2)
    assert "same command later to resume" in stopped.err
    mend()
    check_resumes(codegym, server)


@pytest.mark.parametrize(
    ("tape", "out", "size"),
    [("disk/a.tape", "run", "240k"), ("a.tape", "disk/run", "28k")],
    ids=["tape", "run"],
)
def test_a_full_disk_stops_the_run_resumably(codegym, server, tape, out, size):
    Path("disk").mkdir()
    if tape.startswith("disk"):  # short replies would all fit in the room that a tape makes first
        healthy = server.answer
        server.answer = lambda body: (
            200,
            json.dumps(healthy(body)[1]).replace('"content": "', '"content": "' + "So. " * 1000 + r"\n"),
        )
    flags = *server.flags, "--concurrency", 1, "--tape", tape, "--out", out
    script = f"""! "$@" 2> stopped.txt && cp {out}/episodes.jsonl before.jsonl &&
        mount -o remount,size=9m disk && "$@" && cp -r disk/* ."""
    command = with_empty_disk("disk", script, sys.executable, "-m", "codegym", *BENCH, *flags, size=size)
    subprocess.run(command, check=True)

    [message] = Path("stopped.txt").read_text().splitlines()
    assert "free space" in message
    before = Path("before.jsonl").read_text().split("\n")[:-1]
    assert 0 < len(before) < len(rows()) == 16
    assert all(json.loads(line) in rows() for line in before)
    assert len(server.bodies) - Tape("a.tape").count("replies") <= 1
    codegym(*BENCH, "--tape", "a.tape", "--out", "replay")
    assert rows() == rows("replay/episodes.jsonl")


@pytest.mark.parametrize(
    "cap",
    [
        ["--max-total-tokens", 50 * 18],
        ["--max-cost", 40 * 25, "--prompt-price", 1e6, "--completion-price", 2e6],
    ],
)
def test_a_cap_stops_the_run_resumably(codegym, server, cap):
    stopped = codegym(*BENCH, *server.flags, "--out", "run", "--concurrency", 1, *cap)
    assert f"reached {cap[0]}" in stopped.err
    assert 15 < len(server.bodies) <= 40  # the rest was set aside for a prompt, at a token a byte
    check_resumes(codegym, server)


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_an_interrupted_or_killed_run_resumes(codegym, server, sent, status):
    is_stuck, is_over = threading.Event(), threading.Event()

    def hang():
        is_stuck.set()
        is_over.wait(60)
        return failure(500, "Too late")

    mend = stop_after(server, 30, hang)
    command = [
        sys.executable,
        "-m",
        "codegym",
        *map(str, BENCH),
        *server.flags,
        "--out",
        "run",
        "--concurrency",
        "1",
    ]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        assert is_stuck.wait(60)
        assert "Another run is writing" in codegym(*BENCH, *server.flags, "--out", "run").err
        run.send_signal(sent)
        assert "Traceback" not in run.communicate(timeout=30)[1]
    is_over.set()
    assert run.returncode == status
    mend()
    check_resumes(codegym, server)


@pytest.mark.parametrize(
    ("flags", "named"), [(["--budget", 6], "budget = 5, not 6"), (["--limit", 2], "problems = ")]
)
def test_a_changed_setting_is_refused_by_name(codegym, server, flags, named):
    codegym(*BENCH, *server.flags, "--out", "run")
    before = EPISODES.read_bytes()
    assert named in codegym(*BENCH, *server.flags, "--out", "run", *flags).err
    assert EPISODES.read_bytes() == before


def test_a_folder_with_someone_elses_files_is_left_alone(codegym, server):
    Path("run").mkdir()
    for name in "episodes.jsonl", "settings.json":
        Path("run", name).write_text('{"mine": 1}')
        assert codegym(*BENCH, *server.flags, "--out", "run").status == 1
        assert Path("run", name).read_text() == '{"mine": 1}'
        Path("run", name).unlink()


def test_a_prompt_that_is_too_long_costs_its_problem_only(codegym, server):
    healthy = server.answer
    server.answer = lambda body: (
        failure(400, "Past the context length") if "(p2)" in str(body) else healthy(body)
    )
    result = codegym(*BENCH, *server.flags)
    assert "Problem p2: " in result.err
    assert "3 problems, budget 5" in result.out
    assert "1 problems are left out" in result.out
    recorded = codegym("record", *BENCH[1:3], *server.flags, "--shape", "expand=1")
    assert "complete for 3 of 4 problems" in recorded.out


def test_broken_problems_can_be_left_out(codegym, server):
    with Path("problems.jsonl").open("a") as file:
        file.write(json.dumps(identity_row("bad", solution="def f(x): return 0")))
    result = codegym(*BENCH, *server.flags, "--skip-broken")
    assert "broken problems: bad." in result.err
    assert "4 problems, budget 5" in result.out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--budgt", 3], "--budget"),
        (["--budget", 0], "budget is 0"),
        (["--concurrency", 0], "concurrency is 0"),
        (["--max-cost", 5, "--completion-price", 1], "needs --prompt-price"),
        (["--agents", "mcts"], "Unknown agent 'mcts'"),
        (["--model", "gpt"], "openai:NAME"),
        (["--base-url", "localhost"], "not a web address"),
        (["--base-url", f"http://127.0.0.1:{free_port()}/v1"], "Cannot reach"),
        (["--problems", "absent.jsonl"], "absent.jsonl"),
        (["--tape", "problems.jsonl"], "not a tape"),
        (["--out", "problems.jsonl"], "problems.jsonl"),
    ],
)
def test_bad_input_is_one_message_and_costs_no_reply(codegym, server, flags, message):
    result = codegym(*BENCH, *server.flags, *flags)
    assert result.status in (1, 2)
    assert message in result.err
    assert result.err.count("Error") <= 1
    assert not server.bodies


def test_a_bad_key_claims_neither_the_tape_nor_the_folder(codegym, server):
    mend = stop_after(server, 0, lambda: failure(401, "Bad key"))
    result = codegym(*BENCH, *server.flags, "--model", "openai:typo", "--tape", "a.tape", "--out", "run")
    assert (result.status, len(result.err.splitlines())) == (1, 1)
    mend()
    assert codegym(*BENCH, *server.flags, "--tape", "a.tape", "--out", "run").status == 0


def test_an_agent_may_name_nodes_by_numpy_integers(codegym, server):
    Path("numeric.py").write_text(
        "import numpy as np, codegym_agents\n"
        "class Agent(codegym_agents.BestOfN):\n"
        "    def act(self, state): return np.argmax([0, 1][: len(state.nodes)]), 'expand'\n"
    )
    assert codegym(*BENCH, *server.flags, "--agents", "numeric:Agent", "--out", "run").status == 0
    assert [step["parent"] for step in rows()[0]["steps"]][:2] == [0, 1]


def test_an_agents_own_bug_is_raised_once(codegym, server):
    Path("buggy.py").write_text("class Agent:\n def reset(s, rng): pass\n def act(s, state): 1 / 0\n")
    with pytest.raises(ZeroDivisionError) as caught:
        codegym(*BENCH, *server.flags, "--agents", "buggy:Agent", "--repeats", 50)
    assert len(caught.traceback) < 40


def test_agents_that_wait_for_one_reply_share_its_failure(codegym, server):
    server.answer = lambda body: time.sleep(0.5) or failure(401, "Bad key")
    flags = "--limit", 1, "--agents", "best-of-n,mcts-modify,mcts-append,rex"
    assert "Bad key" in codegym(*BENCH, *server.flags, *flags).err
    assert len(server.bodies) == 1


def test_it_prints_one_table_against_the_baseline_that_is_named(codegym):
    out = codegym("bench", "--limit", 3, "--agents", "best-of-n,cascade", "--baseline", "cascade").out
    [table] = [part.splitlines() for part in out.split("\n\n") if "solved" in part]
    assert max(map(len, table)) <= 100
    assert [line.split()[0] for line in table if "baseline" in line] == ["cascade"]
    assert "    expand on SmolLM2-1.7B-Instruct" in table


def test_an_edited_agent_is_refused_by_name(codegym):
    def bench(tries):
        Path("edited.py").write_text(
            f"from codegym.search import ROOT, STOP\nTRIES = {tries}\ndef limit(): return TRIES\n"
            "class A:\n submits = True\n def reset(self, rng): pass\n"
            " def act(self, state): return (ROOT, 'expand') if state.visits(ROOT) < limit() else STOP\n"
        )
        sys.modules.pop("edited", None)
        return codegym("bench", "--limit", 2, "--agents", "edited:A", "--out", "run")

    assert "from before" not in bench(1).out
    assert "2 of the 2 episodes are from before" in bench(1).out
    assert "episodes of edited:A, whose code, arguments or weights have changed" in bench(10).err
