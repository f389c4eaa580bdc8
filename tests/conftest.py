import os
from pathlib import Path

import pytest
from hypothesis import Phase, settings

# Shrinking a failure through the real sandbox can take minutes.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    phases=[Phase.explicit, Phase.generate],
)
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


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("CODEGYM_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="session")
def mixed_tape(tmp_path_factory):
    """Arguments for a complete tape of two prompted models and one imported, with probes and prices."""
    from tests.toy import record_mixed_tape

    return record_mixed_tape(tmp_path_factory.mktemp("mixed") / "mixed.tape")
