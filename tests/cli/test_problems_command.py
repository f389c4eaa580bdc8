import json

import pytest

from codegym.cli import main

SOUND = [
    {
        "id": "[red]a",
        "split": "x",
        "description": "Say\n\x1b[2J it.",
        "inputs": [""],
        "outputs": ["1"],
        "solution": "print(1)",
    },
    {"id": "b", "split": "x", "starter": "def f(n):\n    '''Curries.'''\n", "tests": ["assert f(1)(2)"]},
]
BROKEN = {"id": "c", "inputs": [""], "outputs": ["1"], "solution": "print('\\x1b[2J\\n2')"}


@pytest.fixture
def path(tmp_path):
    (tmp_path / "problems.json").write_text(json.dumps([*SOUND, BROKEN]))
    return str(tmp_path / "problems.json")


def test_list_shows_the_named_sets(capsys):
    assert main(["problems", "list"]) == 0
    assert {"starter", "mbpp+", "prose"} < {line.split()[0] for line in capsys.readouterr().out.splitlines()}


def test_list_shows_a_line_of_plain_text_per_problem(path, capsys):
    assert main(["problems", "list", path, "--split", "x"]) == 0
    assert capsys.readouterr().out.splitlines() == [
        "id      split  difficulty  tests  runs   statement",
        "[red]a  x      -           1      stdin  Say \\x1b[2J it.",
        "b       x      -           1      f()    Curries.",
    ]


def test_check_lists_broken_problems_and_fails(path, capsys):
    assert main(["problems", "check", path]) == 1
    printed = capsys.readouterr()
    assert printed.out.splitlines() == [
        "c  its solution fails 1 of 1 tests; test 1 gives \\x1b[2J\\n2",
        "1 of 3 problems pass with their own solution.",
        "1 have usable tests, but no solution to try them with.",
        "These have weaker tests, which run beside the program: b",
    ]
    assert "--skip-broken" in printed.err
    assert main(["problems", "check", path, "--split", "x"]) == 0
