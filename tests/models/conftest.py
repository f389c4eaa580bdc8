from types import SimpleNamespace

import pytest

from codegym.models import endpoint
from tests.server import KEY


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    waits = []
    monkeypatch.setattr(endpoint, "time", SimpleNamespace(sleep=waits.append))
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    return waits
