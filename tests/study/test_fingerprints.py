import sys
from importlib import import_module, invalidate_caches
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from codegym.study.fingerprints import fingerprint

FILES = {
    "mine.py": """
import functools, logging, pathlib
import helpers
from settings_of_mine import DEPTH

TRIES = 1
log = logging.getLogger(__name__)
UNUSED = 1

@functools.cache
def limit():
    return TRIES + 0

class Base:
    __slots__ = ("width",)

class Agent(Base):
    PLAN = ["expand"]

    def __init__(self, *, eager=False):
        self.width, self._models, self._seen = 2, ["small"], {("a", 1): {"x"}}
        self._file = pathlib.Path("first.json")

    @property
    def share(self):
        return 0.25

    def act(self, state):
        from kit import late
        log.debug("acting")
        return [limit() + DEPTH + helpers.bonus() + late.EXTRA for _ in self.PLAN]
""",
    "helpers.py": "import settings_of_mine\ndef bonus():\n    return settings_of_mine.BONUS * 2\n",
    "settings_of_mine.py": "DEPTH = 3\nBONUS = 4\n",
    "kit/__init__.py": "",
    "kit/late.py": "EXTRA = 5\n",
}
MODULES = "mine", "helpers", "settings_of_mine", "kit", "kit.late"


@pytest.fixture
def digest_after(tmp_path_factory, monkeypatch):
    """Of the agent, with one edit to its files, as a new process would import it."""

    def digest(before="", after=""):
        folder = tmp_path_factory.mktemp("agent")
        (folder / "kit").mkdir()
        assert not before or sum(text.count(before) for text in FILES.values()) == 1
        for name, text in FILES.items():
            Path(folder, name).write_text(text.replace(before, after) if before else text)
        monkeypatch.syspath_prepend(folder)
        invalidate_caches()
        try:
            return fingerprint(import_module("mine").Agent())
        finally:
            for name in MODULES:
                sys.modules.pop(name, None)

    return digest


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("TRIES = 1", "TRIES = 4"),
        ("TRIES + 0", "TRIES + 3"),
        ('["expand"]', '["repair"]'),
        ("= 2, [", "= 3, ["),
        ('["small"]', '["large"]'),
        ('{"x"}', '{"y"}'),
        ('("a", 1)', '("a", 2)'),
        ("first.json", "second.json"),
        ("0.25", "0.5"),
        ("eager=False", "eager=True"),
        ("DEPTH = 3", "DEPTH = 2"),
        ("BONUS * 2", "BONUS * 3"),
        ("BONUS = 4", "BONUS = 1"),
        ("EXTRA = 5", "EXTRA = 6"),
    ],
)
def test_an_edit_to_what_the_agent_uses_changes_its_digest(digest_after, before, after):
    assert digest_after(before, after) != digest_after()


def test_another_edit_to_its_file_does_not(digest_after):
    assert digest_after("UNUSED = 1", "class Another:\n    pass") == digest_after()


class Holder:
    def __init__(self, held):
        self.held = held


class Network(torch.nn.Module):
    def __init__(self, temperature):
        super().__init__()
        self.temperature = temperature


def one_hot(place, kind=torch.float32):
    return torch.nn.Parameter((torch.arange(5000) == 2500 + place).to(kind))


@pytest.mark.parametrize(
    "made",
    [
        Network,
        one_hot,
        lambda n: torch.nn.ParameterList([one_hot(n, torch.bfloat16)]),
        lambda n: SimpleNamespace(state_dict=lambda: {"param_groups": [{"lr": n}]}),  # as an optimiser's
        lambda n: np.array([["easy", [n]]], dtype=object),
    ],
)
def test_arrays_and_networks_count_by_their_values_and_arguments(made):
    first, again, other = (fingerprint(Holder(made(n))) for n in (1, 1, 2))
    assert first == again != other
