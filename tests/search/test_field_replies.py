"""Replies after public bug reports, played through the env."""

import json

import pytest

from codegym.env import CodeGymV1Env
from codegym.problems import load_problems
from codegym.search import Action
from tests.fakes import FakeModel
from tests.toy import identity


def stopping(text, prefills):
    """A model that writes this text up to the first stop string."""

    def reply(request, draw):
        return text[: min((text.index(stop) for stop in request.stop if stop in text), default=None)]

    return FakeModel(reply, prefills=prefills)


def score(problem, text, prefills, **settings):
    env = CodeGymV1Env([problem], model=stopping(text, prefills), **settings)
    env.reset(seed=0)
    env.step(Action(0, "expand"))
    env.close()
    return env.state.nodes[1].score


def test_each_reply_scores_as_expected(data_dir):
    cases = data_dir.parent / "cases" / "field"
    if not cases.exists():
        pytest.skip("The cases are not part of the repository.")
    rows = [json.loads(line) for line in (cases / "replies.jsonl").read_text().splitlines()]
    rows = [row for row in rows if "reply" in row]
    problems = {problem.id: problem for problem in load_problems(cases / "problems.jsonl")}
    scores = {
        row["case"]: score(problems[row["task_id"]], row["reply"], row.get("prefill", False)) for row in rows
    }
    assert rows
    assert scores == {row["case"]: row["expected_score"] for row in rows}


@pytest.mark.parametrize("between", ["# Test one number", "# Example of a helper", "assert True", "print(0)"])
def test_no_stop_string_cuts_off_a_helper(between):
    text = f"x):\n    return g(x)\n\n{between}\ndef g(x):\n    return x\n```\ndef g(x): pass"
    assert score(identity(), text, prefills=True) == 1
