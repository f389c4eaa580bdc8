import json
import runpy
import sys
from pathlib import Path

import pytest

from tests.fakes import fenced
from tests.server import completion, serving
from tests.toy import identity_row

SCRIPTS = Path(__file__).parents[1] / "scripts"


@pytest.fixture
def tables(capsys, monkeypatch):
    """Runs a script, and gives the rows of its tables."""

    def run(script, *flags):
        monkeypatch.setattr(sys, "argv", [script, *map(str, flags)])
        with pytest.raises(SystemExit, match=r"^0$"):
            runpy.run_path(str(SCRIPTS / script), run_name="__main__")
        lines = capsys.readouterr().out.splitlines()
        return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if line.startswith("|")]

    return run


@pytest.fixture
def run(tmp_path, tables):
    """The server is right only when it is asked for plain code."""

    def answer(body):
        prompt = body["messages"][-1]["content"]
        if "No code." in prompt:
            return completion("Square it.")
        is_plain = not any(words in prompt for words in ("no loops", "Square it."))
        return completion(fenced("def f(a):\n    return " + ("a + a" if is_plain else "a * a")))

    def run(script, *flags):
        tests = [f"assert f({n}) == {2 * n}" for n in range(1, 7)]
        (tmp_path / "p.jsonl").write_text(json.dumps(identity_row(tests=tests)))
        with serving(answer) as server:
            model = "--model", "openai:m", "--base-url", server.url
            return tables(script, "--problems", tmp_path / "p.jsonl", *model, *flags)

    return run


def scores(rows, agent):
    return [row[1][:4] for row in rows if row[0] == agent]


def test_the_tree_search_script_prints_four_tables(run):
    rows = run("paper_tree_search.py", "--budget", "2")
    assert scores(rows, "best-of-n") == ["1.00"] * 4
    assert scores(rows, "vote") == ["1.00"]
    assert scores(rows, "tot") == ["0.17", "0.17", "0.00"]


def test_the_within_prompt_script_scores_every_method_on_held_out_examples(run):
    rows = run("paper_within_prompt.py", "--iterations", "2")
    assert scores(rows, "best-of-n") == ["100%", "1.00", "1.00"]
    for method in "wps", "wps-no-comments", "wps-no-search", "line-tree":
        assert scores(rows, method)[:3] == ["0% [", "0.00", "0.00"]
    _, each_pays, paid_once, _ = (row for row in rows if row[0] == "wps")
    assert (each_pays[3], paid_once[3]) == (str(8 * (11 + 7)), str(2 * 11 + 8 * 7))
