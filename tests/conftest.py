import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def judge():
    from codegym.judge import Judge

    with Judge() as judge:
        yield judge


@pytest.fixture(scope="session")
def data_dir():
    folder = Path(os.environ.get("CODEGYM_DATA") or Path(__file__).parents[2] / "shared" / "data")
    if not folder.is_dir():
        pytest.skip("the benchmark files are absent: set CODEGYM_DATA to their folder")
    return folder
