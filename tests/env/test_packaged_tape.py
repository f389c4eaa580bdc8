import subprocess
import sys

import gymnasium as gym
import pytest

import codegym  # noqa: F401
from codegym.judge import Judge
from codegym.study.recording import record
from tests.toy import play_randomly


@pytest.fixture
def no_sandbox(monkeypatch):
    for method in "run", "call", "outputs":
        monkeypatch.setattr(Judge, method, lambda *_: pytest.fail("the tape lacks an execution"))


def test_it_holds_every_reply_and_execution_within_its_shape(no_sandbox):
    env = gym.make("CodeGym-v0")
    assert env.setup.models[0].name == "local:HuggingFaceTB/SmolLM2-360M-Instruct (int8)"
    assert env.setup.settings.parsed_shape.operators == set(env.operators)
    assert all(map(env.setup.sources.is_complete, env.setup.problems.values()))
    assert len(list(record(env.setup))) == 76


def test_v1s_holds_three_sizes_and_repairs_by_the_largest(no_sandbox):
    env = gym.make("CodeGym-v1")
    assert env.models == tuple(f"SmolLM2-{size}-Instruct" for size in ("135M", "360M", "1.7B"))
    assert env.settings.shape == "expand=4/repair@SmolLM2-1.7B-Instruct~SmolLM2-1.7B-Instruct=1"
    assert all(map(env.is_complete, env.problem_ids))
    assert len(list(record(env.setup))) == 76


@pytest.mark.parametrize("env_id", ["CodeGym-v0", "CodeGym-v1"])
@pytest.mark.parametrize(
    "settings", [{}, {"visible": 0.5}, {"visible": 0.2, "budget": 50}, {"split": "test"}]
)
def test_random_agents_never_miss_on_it(no_sandbox, settings, env_id):
    env = gym.make(env_id, **settings)
    scores = [play_randomly(env, seed)[-1][3]["score"] for seed in range(150)]
    assert 0 < sum(scores) < len(scores)


def test_bench_says_whose_replay_it_is_and_imports_no_model_library():
    script = (
        "import sys; from codegym.cli import main; main(['bench', '--limit', '12']);"
        "assert not {'torch', 'httpx2', 'ctranslate2', 'transformers'} & set(sys.modules)"
    )
    out = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stdout
    assert out.startswith("A replay of local:HuggingFaceTB/SmolLM2-360M-Instruct")
    for agent in "best-of-n", "mcts-append", "mcts-modify", "tot", "wps", "rex", "ab-mcts", "random":
        assert out.count(f"\n| {agent} ") == 3


WITHOUT_LANDLOCK = """
import errno, sys, pyseccomp
from codegym.cli import main

kernel = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
kernel.add_rule(pyseccomp.ERRNO(errno.ENOSYS), "landlock_create_ruleset")
kernel.load()
commands = "bench", "train --steps 1", "bench --rejudge", "bench --rejudge --no-sandbox"
print(*[main([*command.split(), "--limit", "2"]) for command in commands])
"""


def test_without_landlock_it_replays_and_trains_and_runs_programs_only_if_told_to(tmp_path):
    run = subprocess.run(
        [sys.executable, "-c", WITHOUT_LANDLOCK], cwd=tmp_path, capture_output=True, text=True
    )
    assert run.stdout.endswith("\n0 0 1 0\n"), run.stderr
    assert "--no-sandbox" in run.stderr
    assert (tmp_path / "runs/train/policy.npz").exists()
