"""Replies after public bug reports, played through the env."""

import json

import pytest

from codegym.env import CodeGymV1Env
from codegym.judge import JudgeError
from codegym.problems import load_problems
from codegym.search import Action
from tests.fakes import FakeModel, fenced
from tests.toy import identity


def scores(replies, prefills):
    """Of each problem and reply, which the model writes up to the first stop string."""

    def reply(request, draw):
        return text[: min((text.index(stop) for stop in request.stop if stop in text), default=None)]

    problems = list({problem.id: problem for problem, _ in replies}.values())
    with CodeGymV1Env(problems, model=FakeModel(reply, prefills=prefills)) as env:
        for repeat, (problem, text) in enumerate(replies):  # noqa: B007 (`reply` reads it)
            env.reset(seed=0, options={"problem": problem.id, "repeat": repeat})
            env.step(Action(0, "expand"))
            yield env.state.nodes[1].score


@pytest.mark.parametrize("folder", ["field", "tasks"])
def test_each_reply_scores_as_expected(data_dir, folder):
    cases = data_dir.parent / "cases" / folder
    if not cases.exists():
        pytest.skip("The cases are not part of the repository.")
    rows = [json.loads(line) for line in (cases / "replies.jsonl").read_text().splitlines()]
    rows = [row for row in rows if "reply" in row]
    problems = {problem.id: problem for problem in load_problems(cases / "problems.jsonl")}
    found = {}
    for prefills in {row.get("prefill", False) for row in rows}:
        own = [row for row in rows if row.get("prefill", False) == prefills]
        replies = [(problems[row["task_id"]], row["reply"]) for row in own]
        found |= zip((row["case"] for row in own), scores(replies, prefills), strict=True)
    assert rows
    assert found == {row["case"]: row["expected_score"] for row in rows}


@pytest.mark.parametrize("between", ["# Test one number", "# Example of a helper", "assert True", "print(0)"])
def test_no_stop_string_cuts_off_a_helper(between):
    text = f"x):\n    return g(x)\n\n{between}\ndef g(x):\n    return x\n```\ndef g(x): pass"
    assert list(scores([(identity(), text)], prefills=True)) == [1]


def test_a_task_folder_is_shown_repaired_and_scored(tmp_path):
    files = {
        "README.md": "Count things.",
        "counter.py": "class Counter:\n    def add(self): pass",
        "conftest.py": "import pytest, counter\n@pytest.fixture\ndef fresh(): return counter.Counter()",
        "test_counter.py": "from counter import START\ndef test_one(fresh): assert fresh.add() == START + 1\n"
        "def test_held_out(fresh): assert fresh.add() < fresh.add()",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    wrong = (
        "START = 0\nclass Counter:\n    n = 0\n    def add(self):\n        self.n += 2\n        return self.n"
    )
    replies = iter([wrong, wrong.replace("2", "1")])
    model = FakeModel(lambda *_: fenced(f"{next(replies)}\nprint(Counter().add())"))
    with CodeGymV1Env(tmp_path, model=model, visible=0.5) as env:
        env.reset(seed=0)
        env.step(Action(0, "expand"))
        env.step(Action(1, "repair"))
        assert [(node.program.count("print"), node.score) for node in env.state.nodes[1:]] == [(0, 0), (0, 1)]
    first, repair = (request.messages[-1].content for request, _ in model.calls)
    assert all(part in first for part in ("Count things.", files["counter.py"], "counter.py,", "def fresh()"))
    assert "E   assert 2 == (0 + 1)" in repair
    assert "held_out" not in first + repair


def test_a_task_that_lacks_a_package_is_refused_before_a_model_is_asked(tmp_path):
    (tmp_path / "README.md").write_text("Write m.py.")
    (tmp_path / "test_m.py").write_text("import absent_package, m\ndef test_it(): assert m.f()")
    model = FakeModel(lambda *_: "I cannot.")
    with (
        pytest.raises(JudgeError, match="pip install absent_package"),
        CodeGymV1Env(tmp_path, model=model) as env,
    ):
        env.reset(seed=0)
    assert not model.calls
