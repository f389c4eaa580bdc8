"""A tape's word that it is complete must not outlive what it was given for."""

from contextlib import suppress
from dataclasses import replace

import pytest

from codegym.env import CodeGymV1Env
from codegym.problems import CallTest
from codegym.study import record
from codegym.tape import Tape, TapeMissError
from codegym.tape.merging import merge
from tests.fakes import FakeModel, fenced
from tests.toy import identity, passing

SHAPE = "expand=1/repair=1"


def recorded(path, tests, shape=SHAPE):
    model = FakeModel(lambda request, draw: fenced(passing(tests)))
    record(problems=[identity()], model=model, tape=path, shape=shape)
    return path


def is_complete(path, problem):
    with suppress(TapeMissError), CodeGymV1Env([problem], tape=path, shape=SHAPE) as env:
        return env.is_complete(problem.id)
    return False


@pytest.mark.parametrize(("own_reply", "stays"), [(3, True), (4, False)])
def test_an_import_brings_its_mark_unless_the_root_replies_conflict(tmp_path, own_reply, stays):
    ours, theirs = recorded(tmp_path / "a.tape", own_reply, "expand=1"), recorded(tmp_path / "b.tape", 3)
    with Tape(ours) as tape, Tape(theirs) as source:
        merge(tape, source)
    assert is_complete(ours, identity()) == stays


@pytest.mark.parametrize(("edited", "stays"), [(1, False), (9, True)])
def test_an_edited_test_ends_it_if_it_changes_a_prompt(tmp_path, edited, stays):
    tests = list(identity().tests)
    tests[edited] = CallTest(("50",), "50")
    assert is_complete(recorded(tmp_path / "a.tape", 3), replace(identity(), tests=tuple(tests))) == stays
