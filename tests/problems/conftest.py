from contextlib import closing
from types import SimpleNamespace

import pytest

from codegym.problems.suites import completing


@pytest.fixture(scope="module")
def one_collector():
    """Keeps the sandbox that lists tests from one load to the next: starting it takes most of the time."""
    with closing(completing.Collector(confined=True)) as real, pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            completing, "Collector", lambda _: SimpleNamespace(items=real.items, close=lambda: None)
        )
        yield
