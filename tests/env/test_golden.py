import gzip
import json
from pathlib import Path

import pytest

from tests.env.golden import CASES, IDS, trajectories

GOLDEN = json.loads(gzip.decompress((Path(__file__).parents[1] / "fixtures/v0-golden.json.gz").read_bytes()))


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("env_id", IDS)
def test_observations_masks_rewards_and_infos_are_those_of_the_first_release(env_id, case):
    assert trajectories(env_id, case) == GOLDEN[env_id][case]
