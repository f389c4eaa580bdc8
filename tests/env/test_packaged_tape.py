import subprocess
import sys

import gymnasium as gym
import pytest

import codegym  # noqa: F401
from codegym.judge import Judge
from codegym.search import program_in
from codegym.search.walk import walk
from codegym.study import bench
from codegym.study.recording import record
from codegym_agents import agent_factory, default_agents
from tests.toy import play_randomly


@pytest.fixture
def no_sandbox(monkeypatch):
    for method in "run", "call", "outputs":
        monkeypatch.setattr(Judge, method, lambda *_: pytest.fail("the tape lacks an execution"))


@pytest.fixture
def no_parsing(monkeypatch):
    for name in "codegym.search.prompts.extract_program", "codegym.search.bloat.operator.single_assignments":
        monkeypatch.setattr(name, lambda *_, **__: pytest.fail("the tape lacks a program"))


def test_it_offers_every_action_and_holds_every_node_and_verdict_within_its_shape(no_sandbox, no_parsing):
    """After a change of either stamp, run codegym.maintenance.ship_starter."""
    env = gym.make("CodeGym-v1")
    assert env.models == tuple(f"SmolLM2-{size}-Instruct" for size in ("135M", "360M", "1.7B"))
    assert env.operators == ("expand", "append", "modify", "repair", "refine_thought", "bloat")
    assert len(list(record(env.setup))) == 76


def test_its_programs_are_those_that_todays_extraction_gives():
    env = gym.make("CodeGym-v1", tape="starter-sizes", operators=["expand", "modify"])
    for problem in env.problems.values():
        for _, child in walk(env.setup.sources.of(problem)):
            [(request, reply)] = child.attempt.exchanges
            assert child.attempt.draft.program == program_in(problem, request.prefill + reply.text)


@pytest.mark.parametrize(
    "settings", [{}, {"visible": 0.5}, {"visible": 0.2, "budget": 50}, {"split": "test"}]
)
def test_random_agents_never_miss_on_it(no_sandbox, settings):
    env = gym.make("CodeGym-v1", **settings)
    scores = [play_randomly(env, seed)[-1][3]["score"] for seed in range(150)]
    assert 0 < sum(scores) < len(scores)


def test_bench_says_whose_replay_it_is_and_imports_no_model_library():
    script = (
        "import sys; from codegym.cli import main; main(['bench', '--limit', '12']);"
        "assert not {'torch', 'httpx2', 'ctranslate2', 'transformers'} & set(sys.modules)"
    )
    out = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stdout
    assert out.startswith("A replay of local:HuggingFaceTB/SmolLM2-135M-Instruct")
    for agent in "best-of-n", "mcts-append", "mcts-modify", "tot", "wps", "rex", "ab-mcts", "cascade":
        assert out.count(f"\n{agent} ") == 1


def test_each_search_uses_its_own_operators_and_no_other_agent_changes_its_row():
    own = {
        "best-of-n": {"expand"},
        "mcts-append": {"expand", "append"},
        "mcts-modify": {"expand", "modify"},
        "tot": {"refine_thought"},
        "wps": {"bloat", "expand"},  # on a program that reads its input, it draws fresh ones
        "rex": {"expand", "repair"},
        "ab-mcts": {"expand", "repair"},
        "cascade": {"expand"},
    }
    assert default_agents() == list(own)
    rows = bench({name: agent_factory(name) for name in [*own, "vote"]}).episodes
    for name, operators in own.items():
        steps = [step for row in rows if row["agent"] == name for step in row["steps"]]
        assert {step["operator"] for step in steps} == operators
        if name not in ("wps", "ab-mcts", "cascade"):
            assert {step["model"] for step in steps} == {"SmolLM2-1.7B-Instruct"}
    assert bench({"tot": agent_factory("tot")}).episodes == [row for row in rows if row["agent"] == "tot"]


WITHOUT_LANDLOCK = """
import errno, sys, pyseccomp
from codegym.cli import main

kernel = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
kernel.add_rule(pyseccomp.ERRNO(errno.ENOSYS), "landlock_create_ruleset")
kernel.load()
train, rejudge = "train --steps 1 --models SmolLM2-1.7B-Instruct", "bench --rejudge --agents rex"
commands = "bench", train, rejudge, f"{rejudge} --no-sandbox"
print(*[main([*command.split(), "--limit", "2"]) for command in commands])
"""


def test_without_landlock_it_replays_and_trains_and_runs_programs_only_if_told_to(tmp_path):
    run = subprocess.run(
        [sys.executable, "-c", WITHOUT_LANDLOCK], cwd=tmp_path, capture_output=True, text=True
    )
    assert run.stdout.endswith("\n0 0 1 0\n"), run.stderr
    assert "--no-sandbox" in run.stderr
    assert (tmp_path / "runs/train/policy.npz").exists()
