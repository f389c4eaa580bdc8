import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from codegym.models import ModelError, PromptTooLongError
from codegym.search import STOP, Action
from codegym.study import Caps, make_env, solve
from tests.fakes import FakeModel, fenced
from tests.server import completion, failure, serving
from tests.toy import PRICES, identity, passing

STUB, RIGHT, WRONG = (f"def add(a, b):\n    {body}\n" for body in ("pass", "return a + b", "return 3"))
TESTS = "from solution import add\n\ndef test_one():\n    assert add(1, 2) == 3\n\n"
TESTS += "def test_two():\n    assert add(2, 2) == 4\n"
WRITE = "--write", "task/solution.py"


@pytest.fixture
def task(codegym):
    (folder := Path("task")).mkdir()
    for name, text in {"README.md": "Add two numbers.", "solution.py": STUB, "test_add.py": TESTS}.items():
        (folder / name).write_text(text)
    return folder


@pytest.fixture
def two(codegym):
    """A server whose answer for each of two models is in `gives`."""
    Path("prices.json").write_text(json.dumps({"small": 1, "large": 10}))
    with serving(lambda body: server.gives[body["model"]]) as server:
        server.gives = dict.fromkeys(["small", "large"], completion(fenced(WRONG)))
        server.flags = "--models", "openai:small,openai:large", "--base-url", server.url
        server.flags += "--prices", "prices.json", "--budget", 3
        yield server


def test_a_failure_is_drawn_anew_and_a_success_is_written_and_then_free(codegym, task, two):
    def run(*more):
        before = len(two.bodies)
        return codegym("solve", "task/", *two.flags, "--max-cost", 0.05, *more), len(two.bodies) - before

    for _ in range(2):
        result, requests = run(*WRITE)
        assert (result.status, requests, (task / "solution.py").read_text()) == (1, 3, STUB)
        assert "the budget is spent" in result.err and "with 3 new replies" in result.err

    two.gives = dict.fromkeys(two.gives, completion(fenced(RIGHT)))
    result, requests = run()
    assert (result.status, result.out, requests) == (0, RIGHT, 1)
    assert f"Asked {two.bodies[-1]['model']} 1 time, and stopped because the visible tests pass" in result.err

    (task / "solution.py.orig").write_text("older")
    for _ in range(2):
        result, requests = run(*WRITE)
        assert (result.status, requests, (task / "solution.py").read_text()) == (0, 0, RIGHT)
    assert [each.read_text() for each in sorted(task.glob("*.orig*"))] == ["older", STUB]


def test_a_program_that_already_passes_keeps_its_bytes(codegym, task, two):
    (task / "solution.py").write_bytes(own := RIGHT.replace("\n", "\r\n").encode("utf-8-sig"))
    assert (codegym("solve", "task", *two.flags, *WRITE).status, two.bodies) == (0, [])
    assert (task / "solution.py").read_bytes() == own and not list(task.glob("*.orig"))


def test_with_no_visible_test_nothing_is_said_to_fail(codegym, two):
    two.gives = dict.fromkeys(two.gives, completion(fenced(passing(10))))
    result = codegym("solve", "p0", "--problems", "problems.jsonl", *two.flags, "--visible", 0)
    assert result.status == 1 and "No test is visible" in result.err and "e-05 spent" not in result.err


def test_the_search_goes_on_without_a_model_that_is_out_of_quota_and_bench_stops(codegym, two):
    two.gives = {
        "small": failure(429, "You exceeded your current quota.", code="insufficient_quota"),
        "large": completion(fenced(passing(10))),
    }
    flags = "--problems", "problems.jsonl", *two.flags
    result = codegym("solve", "p0", *flags, "--agent", "cascade")
    assert result.status == 0 and "Going on without small" in result.err and "quota" in result.err
    assert codegym("bench", *flags, "--agents", "cascade").status == 1

    two.gives["small"], before = completion(fenced(passing(1))), len(two.bodies)
    assert codegym("solve", "p0", *flags, "--agent", "cascade").status == 0
    assert len(two.bodies) == before


def broken(name, error=None, after=0):
    def reply(request, draw):
        if len(model.calls) > after:
            raise error or ModelError("It is down.")
        return fenced(passing(len(model.calls)))

    return (model := FakeModel(reply, name))


@pytest.mark.parametrize("agent", ["learned", "best-of-n", "rex", "ab-mcts", "mcts-modify", "tot", "random"])
@pytest.mark.parametrize("down", ["small", "large"])
def test_each_agent_spends_the_budget_on_the_model_that_is_left(agent, down):
    models = [broken(name, after=0 if name == down else 9) for name in ("small", "large")]
    solved = solve(agent, identity(), models=models, prices=PRICES, budget=4)
    assert (solved.passed, solved.row.samples, solved.row.masked_actions) == (False, 4, 0)
    assert {model.name: model.samples for model in models}[down] <= 1


def test_a_prompt_that_is_too_long_leaves_the_model_in_play():
    def reply(request, draw):
        if "limit" in str(request.messages):
            raise PromptTooLongError("Too long.")
        return fenced(passing(10 if draw else 5))

    assert solve("rex", identity(), model=FakeModel(reply), budget=2).passed


def test_the_last_models_failure_keeps_the_best_program_or_else_is_raised():
    solved = solve("best-of-n", identity(), model=broken("m", after=2))
    assert (solved.program, solved.passed) == (passing(2), False)
    assert "m dropped out. It is down." in solved.summary
    with pytest.raises(ModelError, match="down"):
        solve("best-of-n", identity(), model=broken("m"))


@pytest.mark.parametrize("agent", ["learned", "best-of-n", "rex"])
def test_an_interrupted_search_goes_on_and_a_finished_one_does_not(tmp_path, agent):
    def run(model):
        return solve(agent, identity(), model=model, budget=5, tape=tmp_path / "a.tape")

    with pytest.raises(KeyboardInterrupt):
        run(broken("m", KeyboardInterrupt(), after=3))
    for new in 2, 5:
        assert (run(model := broken("m", after=9)).row.samples, model.samples) == (5, new)


def test_a_search_that_a_model_still_cuts_short_gives_way_to_a_new_one(tmp_path):
    def until_one_is_down():
        agent = SimpleNamespace(reset=lambda rng: None, submits=True)
        agent.act = lambda state: next(moves, STOP)
        moves = iter([Action(0, "expand@up"), Action(0, "expand@down")])
        return agent

    for _ in range(2):
        models = [broken("up", after=9), broken("down")]
        solve(until_one_is_down, identity(), models=models, tape=tmp_path / "a.tape")
        assert models[0].samples == 1


def test_the_cap_is_never_passed_and_the_cheap_model_gets_what_is_left():
    models = [broken(name, after=99) for name in ("large", "small")]
    for model in models:
        model.reply = lambda request, draw: fenced(passing(1))
    solved = solve("best-of-n", identity(), models=models, prices=PRICES, caps=Caps(max_cost=0.006))
    assert 0.004 < solved.cost <= 0.006 and all(model.samples for model in models)
    assert solved.cost == pytest.approx(solved.row.dollars)
    assert "large dropped out. The cap" in solved.summary


def test_the_cap_that_an_env_came_with_holds():
    env = make_env(
        problems=[identity()], model=FakeModel(lambda *_: fenced(passing(1)), "large"), prices=PRICES
    )
    Caps(max_cost=0.006).limit(env)
    solved = solve("best-of-n", "identity", env=env)
    assert 0 < solved.cost <= 0.006 and "The cap" in solved.summary


@pytest.mark.parametrize(
    ("tests", "words", "message"),
    [
        (None, ["task"], "has no tests"),
        ("", ["task"], "task"),
        (f"{TESTS}\nraise RuntimeError('no database')", ["task"], "no database"),
        (f"import not_a_package\n{TESTS}", ["task"], "not_a_package"),
        (TESTS, ["tsk/"], "no folder tsk/"),
        (TESTS, ["task", "--write", "nowhere/a.py"], "Cannot write nowhere/a.py"),
        (TESTS, ["task", "--write", "task"], "Cannot write task"),
        (TESTS, ["task", "--write", "task/test_add.py"], "The task's program is solution.py"),
        (TESTS, ["p0", "--problems", "problems.jsonl", "--write", "./problems.jsonl"], "one of the input"),
        (TESTS, ["task", *WRITE, "--visible", 0], "no test is visible"),
        (TESTS, ["task", "--max-cost", 1], "no price for m"),
    ],
)
def test_bad_input_is_refused_before_anything_is_paid(codegym, task, server, tests, words, message):
    (task / "test_add.py").unlink() if tests is None else (task / "test_add.py").write_text(tests)
    result = codegym("solve", *words, *server.flags)
    assert (result.status, server.bodies) == (1, [])
    assert message in " ".join(result.err.split())


def test_the_manuals_ten_lines(task, two, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs" / "solve.md").read_text()
    code = page.partition("```python\n")[2].partition("```")[0]
    two.gives = dict.fromkeys(["gpt-4o-mini", "gpt-4o"], completion(fenced(RIGHT)))
    task.rename("my_task")
    local = f"base_url={two.url!r}, prices={dict.fromkeys(two.gives, 1)}, caps="
    exec(code.replace("caps=", local), {})
    assert capsys.readouterr().out.startswith("True") and Path("my_task/solution.py").read_text() == RIGHT
