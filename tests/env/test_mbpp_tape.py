from pathlib import Path

import pytest

from codegym.env import CodeGymV1Env
from tests.toy import play_randomly

TAPE = Path(__file__).parents[2] / "recordings" / "mbpp.jsonl.gz"


@pytest.fixture
def env(data_dir, monkeypatch):
    monkeypatch.setenv("CODEGYM_DATA", str(data_dir))
    with CodeGymV1Env("mbpp", tape=TAPE) as env:
        yield env


def test_it_is_complete_and_random_agents_never_miss_on_it(env):
    assert sum(map(env.setup.sources.is_complete, env.setup.problems.values())) == 427
    scores = [play_randomly(env, seed)[-1][3]["score"] for seed in range(20)]
    assert 0 < sum(scores) < len(scores)
