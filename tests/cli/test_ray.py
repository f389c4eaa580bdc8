"""A cluster of two nodes on loopback, which cannot see the tests' folders."""

import os
import re
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from codegym.tape import Tape
from tests.cluster import kill_with_children, running
from tests.server import failure, free_port

BENCH = "bench", "--problems", "problems.jsonl", "--budget", 6, "--visible", 0.5
AGENTS = "--agents", "mine:Rex,mine:Plain,mine:Tot,mine:Wps,learned"
# Agents that the nodes have no copy of. On a node, they leave that node's id in the cluster's own folder.
# They are most of the first episodes, so each node gets one in whatever order those begin.
MINE = """
import os, pathlib
import codegym_agents as ours

class Marking:
    def act(self, state):
        if node := os.environ.get("NODE"):
            pathlib.Path.home().joinpath(f"played-{node}").touch()
        return super().act(state)

class Rex(Marking, ours.REx): pass
class Plain(Marking, ours.BestOfN): pass
class Tot(Marking, ours.TreeOfThought): pass
class Wps(Marking, ours.WithinPromptSearch): pass
"""
WITHOUT_A_SANDBOX = """
import sys, codegym.cli, codegym.judge.judge
codegym.judge.judge.Sandbox = None
sys.exit(codegym.cli.main())
"""
# A running cluster refuses `num_cpus` with the error that it gives when its fork for a client dies.
REFUSED_AT_FIRST = """
import ray
init, extras = ray.init, [{"num_cpus": 1}]
ray.init = lambda *address, **options: init(*address, **options, **(extras.pop() if extras else {}))
"""
WHERE_PLAYERS_ARE = """
import sys, ray
from codegym.study.cluster.cluster import connect, player_on

nodes = connect(sys.argv[1])
players = [player_on(node) for node in nodes * 3]
where = [each.__ray_call__.remote(lambda _: ray.get_runtime_context().get_node_id()) for each in players]
print(*map(nodes.index, ray.get(where)))
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with running(hidden=tmp_path_factory.getbasetemp()) as cluster:
        yield cluster


def run_on(cluster, *words, address=None, prelude=""):
    """Runs a command that fails if it judges anything itself."""
    script = prelude + WITHOUT_A_SANDBOX
    command = sys.executable, "-c", script, *map(str, words), "--ray", address or cluster.address
    environment = cluster.environment | {"CODEGYM_CACHE": os.environ["CODEGYM_CACHE"]}
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=240)


def test_each_player_is_on_the_node_of_its_cpu(cluster):
    command = sys.executable, "-c", WHERE_PLAYERS_ARE, cluster.address
    result = subprocess.run(command, env=cluster.environment, capture_output=True, text=True, timeout=240)
    assert result.stdout.split() == ["0", "1"] * 3, result.stderr


def test_results_are_those_of_a_local_run_though_a_node_is_killed(codegym, server, cluster):
    Path("mine.py").write_text(MINE)
    assert codegym(*BENCH, *AGENTS, *server.flags, "--tape", "local.tape", "--out", "local").status == 0
    paid = len(server.bodies)
    server.bodies.clear()
    healthy, doomed, one_at_a_time = server.answer, [cluster.second_node], threading.Lock()

    def answer(body):
        with one_at_a_time:
            if len(server.bodies) >= paid // 2 and doomed:
                deadline = time.monotonic() + 60  # its player may be slow to start
                while not (cluster.home / "played-second").exists() and time.monotonic() < deadline:
                    time.sleep(0.1)
                kill_with_children(doomed.pop())
        return healthy(body)

    server.answer = answer
    result = run_on(cluster, *BENCH, *AGENTS, *server.flags, "--tape", "ray.tape", "--out", "ray")
    assert result.returncode == 0, result.stderr
    assert not doomed
    assert {path.name for path in cluster.home.glob("played-*")} == {"played-head", "played-second"}
    assert Path("ray/episodes.jsonl").read_text() == Path("local/episodes.jsonl").read_text()
    assert len(server.bodies) == paid


def test_several_models_and_probes_give_the_results_of_a_local_run(codegym, server, cluster):
    Path("prices.json").write_text('{"a": 1, "b": 2}')
    models = "--models", "openai:a,openai:b", "--base-url", server.url, "--prices", "prices.json"
    flags = "--problems problems.jsonl --limit 1 --budget 4 --visible 0.5 --agents cascade,vote --tape a.tape"
    result = run_on(cluster, "bench", *models, *flags.split(), "--out", "ray")
    assert result.returncode == 0, result.stderr
    assert codegym("bench", *models, *flags.split(), "--out", "local", "--rejudge").status == 0
    assert Path("ray/episodes.jsonl").read_text() == Path("local/episodes.jsonl").read_text()
    assert {body["model"] for body in server.bodies} == {"a", "b"}


def test_a_recording_is_that_of_a_local_run(codegym, server, cluster):
    record = "record", "--problems", "problems.jsonl", *server.flags, "--shape", "expand=2,bloat=1/repair=1"
    codegym(*record, "--tape", "local.tape", "--export", "replies.jsonl.gz", "--replies-only")
    codegym("tape", "import", "replies.jsonl.gz", "ray.tape")
    result = run_on(cluster, *record, "--tape", "ray.tape")
    assert "complete for 4 of 4" in result.stdout, result.stderr
    local, remote = (
        sorted(str(row) for row in Tape(name).rows() if row[0] == "executions")
        for name in ("local.tape", "ray.tape")
    )
    assert local
    assert remote == local


def test_a_client_joins_again_if_refused_and_faults_read_as_they_do_locally(codegym, server, cluster):
    healthy = server.answer
    server.answer = lambda body: (
        failure(400, "Past the context length") if "(p0)" in str(body) else healthy(body)
    )
    Path("broken.py").write_text("class Broken:\n def reset(s, rng): pass\n def act(s, state): 1 / 0\n")
    result = run_on(
        cluster,
        *BENCH,
        *server.flags,
        "--agents",
        "best-of-n,broken:Broken",
        "--concurrency",
        1,
        address=cluster.from_afar,
        prelude=REFUSED_AT_FIRST,
    )
    assert result.returncode == 1
    assert "Problem p0: " in result.stderr
    assert "ZeroDivisionError" in result.stderr


def test_rllib_trains(cluster):
    example = Path(__file__).parents[2] / "examples" / "rllib_ppo.py"
    environment = cluster.environment | {"RAY_ADDRESS": cluster.address}
    result = subprocess.run([sys.executable, example], env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    scores = [float(score) for score in re.findall(r"scores (\S+)", result.stdout)]
    assert len(scores) == 3
    assert all(0 < score <= 1 for score in scores)


@pytest.mark.parametrize(
    ("address", "message"),
    [
        (f"127.0.0.1:{free_port()}", "No Ray cluster answers"),
        ("local", "no Ray address"),
        ("a:b", "no Ray address"),
    ],
    ids=["closed", "no port", "bad port"],
)
def test_a_wrong_address_is_explained(codegym, address, message):
    assert message in codegym("bench", "--ray", address).err
