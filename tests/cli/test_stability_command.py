"""`codegym stability` and the paper's script, with the real judge and tape."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest

from codegym.cli import main, run_command
from codegym.models import ModelError
from scripts.paper_stability import PaperStability
from tests.fakes import FakeModel, fenced

RIGHT, WRONG = "def f(x): return x * 2", "def f(x): return x + 9"


def write(path, rows):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))


def read(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def write_problems(count):
    tests = ["assert f(1) == 2", "assert f(2) == 4"]
    rows = [
        {"id": f"p{n}", "description": f"Task {n}.", "entry_point": "f", "tests": tests} for n in range(count)
    ]
    write("problems.jsonl", rows)


def write_samples(*samples):
    write("samples.jsonl", [{"task_id": task_id, "solution": program} for task_id, program in samples])


def stability(words):
    return main(["stability", *words.split(), "--problems", "problems.jsonl"])


def means(report, title, label):
    """The means in one row of the table that follows `title`."""
    row = next(line for line in report.split(title)[1].splitlines() if line.startswith(f"| {label}  "))
    return [cell.split(" [")[0].strip() for cell in row.split("|")[2:-1]]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CODEGYM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("codegym.study.intervals.RESAMPLES", 200)
    write_problems(2)


@pytest.fixture
def model(monkeypatch):
    """Always right at temperature 0 or with a plan, otherwise right every other time, and wordy at 2."""

    def reply(request, draw):
        if request.temperature == 2:
            return "No idea at all"
        plans = "Step 2" in request.messages[-1].content
        return fenced(RIGHT if plans or request.temperature == 0 or draw % 2 == 0 else WRONG)

    fake = FakeModel(reply)
    monkeypatch.setattr("codegym.env.roster.open_model", lambda name, **_: name and fake)
    return fake


def test_a_file_gets_a_row_per_problem_and_a_summary(capsys):
    write_samples(("p1", RIGHT), ("p0", RIGHT), ("p1", WRONG), ("p0", RIGHT), ("p1", ""))
    assert stability("samples.jsonl --out out.jsonl") == 0

    unstable, stable = read("out.jsonl")
    expected = {"task_id": "p1", "pass_mean": 1 / 3, "pass_variance": 2 / 9, "pass_max_diff": 1, "oer": 0}
    expected |= {"lcs_mean": 1 / 3, "led_worst": 6, "tree_diff_mean": 7 / 16, "answers": 3, "no_code": 1}
    assert {name: unstable[name] for name in expected} == pytest.approx(expected)
    assert (stable["task_id"], stable["oer_no_exceptions"], stable["unified_diff_worst"]) == ("p0", 1, 1)
    report = capsys.readouterr().out
    assert means(report, "5 answers to 2 problems", "Worst cases: OER 0") == ["0.50"]
    assert re.search(r"Pass rate, mean +\| 0\.67 \[0\.\d\d, 0\.\d\d\]", report)


def test_an_empty_completion_is_no_code():
    write("problems.jsonl", [read("problems.jsonl")[0] | {"starter": 'def f(x):\n    """Doubles."""\n'}])
    write("samples.jsonl", [{"task_id": "p0", "completion": text} for text in ("    return 2 * x", "")])
    assert stability("samples.jsonl --out out.jsonl") == 0
    [row] = read("out.jsonl")
    assert (row["no_code"], row["pass_mean"], row["lcs_mean"]) == (1, 0.5, 0)


def test_lcs_can_be_the_longest_run(capsys):
    write_samples(("p0", RIGHT), ("p0", "def f(y): return x * 2"))
    assert stability("samples.jsonl --out out.jsonl --contiguous-lcs") == 0
    assert read("out.jsonl")[0]["lcs_mean"] == 4 / 6
    assert "contiguous" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("", "Give a file of samples, or a --model"),
        ("samples.jsonl --out samples.jsonl", "is one of the input files"),
        ("samples.jsonl --out problems.jsonl", "is one of the input files"),
        ("samples.jsonl --temperatures 0", "--temperatures is for drawing"),
        ("lonely.jsonl --out samples.jsonl", "Problem p1 has one sample"),
        ("--model openai:fake --tape new.tape --out new.tape", "is one of the input files"),
        ("--model openai:fake --out samples.jsonl/out.jsonl", "Cannot write"),
        ("--model openai:fake --answers 1", "answers is 1; it must be from 2"),
        ("--model openai:fake --temperatures 1 3", "temperature is 3.0; it must be from 0 to 2"),
        ("--model openai:fake --styles", "styles is empty"),
        ("--model openai:fake --minutes 0", "it must be more than 0"),
        ("--tape absent.tape", "There is no tape"),
    ],
)
def test_bad_input_costs_nothing_and_changes_no_file(model, capsys, words, complaint):
    write_samples(("p0", RIGHT), ("p0", RIGHT))
    write("lonely.jsonl", [{"task_id": "p1", "solution": RIGHT}])
    before = {path: path.read_bytes() for path in Path().glob("*.jsonl")}
    assert stability(words) == 1
    assert complaint in capsys.readouterr().err
    assert {path: path.read_bytes() for path in before} == before
    assert model.calls == []


def test_one_request_and_five_share_no_reply(model, capsys):
    assert (
        stability("--model openai:fake --limit 1 --styles direct --requests separate one --out out.jsonl")
        == 0
    )
    assert Counter(n for _, n in model.calls) == {1: 5, 5: 1}
    assert len({request for request, _ in model.calls}) == 1
    assert [row["requests"] for row in read("out.jsonl")] == ["separate", "one"]
    assert "Paired difference: one request minus separate requests" in capsys.readouterr().out


def test_a_model_that_ignores_n_is_reported(model, monkeypatch, capsys):
    monkeypatch.setattr(model, "sample", lambda request, n: FakeModel.sample(model, request, 1))
    assert stability("--model openai:fake --limit 1 --styles plan --requests one --out out.jsonl") == 0
    assert capsys.readouterr().err.count("fake gave 1 of 5 answers to one request") == 1
    assert read("out.jsonl")[0]["answers"] == 5


def test_a_failed_run_resumes_and_then_replays_without_a_model(model, monkeypatch, capsys):
    def fails_after_three(request, n):
        if model.samples == 3:
            raise ModelError("The server is down.")
        return FakeModel.sample(model, request, n)

    words = "--tape run.tape --styles direct --concurrency 1"
    with monkeypatch.context() as outage:
        outage.setattr(model, "sample", fails_after_three)
        assert stability(f"--model openai:fake {words} --out live.jsonl") == 1
    assert not Path("live.jsonl").exists()
    assert stability(f"--model openai:fake {words} --out live.jsonl") == 0
    assert model.samples == 10
    assert stability(f"{words} --out replayed.jsonl") == 0
    assert read("replayed.jsonl") == read("live.jsonl")
    assert stability("--tape run.tape --styles plan") == 1
    assert re.search(r"Problem p\d: The tape .* lacks a reply", capsys.readouterr().err)


def paper(words):
    return run_command(PaperStability, f"--model openai:fake --problems problems.jsonl {words}".split())


def test_the_script_crosses_both_prompts_with_three_temperatures(model, capsys):
    assert paper("--max-tokens 300") == 0
    report, progress = capsys.readouterr()
    assert report.startswith("fake on 2 problems of problems.jsonl (seed 0)")
    assert "2 of 2 problems" in progress
    assert Counter((request.max_tokens, n) for request, n in model.calls) == {(300, 1): 60}
    assert means(report, "### Direct prompt", "Pass rate, mean") == ["1.00", "0.60", "0.00"]
    assert means(report, "### Plan prompt", "Answers with no code") == ["0 of 10", "0 of 10", "10 of 10"]
    assert means(report, "plan prompt minus direct prompt", "OER") == ["+0.00", "+1.00", "+0.00"]
    assert means(report, "temperatures, direct prompt", "Pass rate, mean") == ["-0.40", "-1.00"]


def test_when_time_is_up_the_script_reports_on_a_prefix(model, capsys):
    write_problems(30)
    assert paper("--styles plan --temperatures 1 --minutes 1e-12 --out timed.jsonl") == 0
    assert "Time is up. --limit 1 " in capsys.readouterr().err
    assert model.samples == 5
    assert paper("--styles plan --temperatures 1 --limit 3 --out longer.jsonl") == 0
    assert model.samples == 15
    assert read("longer.jsonl")[:1] == read("timed.jsonl")
