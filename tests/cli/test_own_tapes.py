import gzip
import json
import re
import shlex
from pathlib import Path

import pytest

from codegym.study import make_env
from tests.fakes import fenced
from tests.toy import passing

OWN = "--problems", "problems.jsonl"
REPLAY = "bench", "--agents", "best-of-n", "--budget", 2


@pytest.mark.parametrize("how", ["record", "import"])
def test_a_tape_but_no_export_remembers_its_problem_file(codegym, server, how, tmp_path, monkeypatch):
    if how == "record":
        made = codegym("record", *OWN, *server.flags, "--tape", "a.tape", "--shape", "expand=2")
    else:
        rows = [{"task_id": f"p{n}", "reply": fenced(passing(n))} for n in range(4)]
        Path("samples.jsonl").write_text("\n".join(map(json.dumps, rows)))
        made = codegym("tape", "import", "samples.jsonl", "a.tape", *OWN)
    assert made.status == codegym("tape", "export", "a.tape", "a.jsonl.gz").status == 0
    assert b"problems.jsonl" not in gzip.decompress(Path("a.jsonl.gz").read_bytes())

    monkeypatch.chdir(tmp_path.parent)
    assert "4 problems" in codegym(*REPLAY, "--tape", tmp_path / "a.tape").out
    moved = (tmp_path / "problems.jsonl").rename(tmp_path / "moved.jsonl")
    assert "--problems" in codegym(*REPLAY, "--tape", tmp_path / "a.tape").err
    assert codegym(*REPLAY, "--tape", tmp_path / "a.tape", "--problems", moved).status == 0


def test_the_shared_tape_in_the_cache_remembers_no_problems(codegym, server):
    assert codegym(*REPLAY, *OWN, *server.flags).status == 0
    assert codegym(*REPLAY, *server.flags, "--limit", 1).status == 0
    assert "Return the number (p" not in str(server.bodies[-1])


@pytest.mark.parametrize("shape", [(), ("--shape", "expand=2/repair=1")])
def test_train_prints_the_command_that_completes_the_tape_and_its_most_cost(codegym, server, shape):
    Path("prices.json").write_text('{"m": 2}')
    tape = "--tape", "my own.tape"
    assert codegym(*REPLAY, *OWN, *server.flags, *tape, "--prices", "prices.json").status == 0
    train = "train", *tape, *shape, "--limit", 2, "--budget", 4, "--steps", 1
    refused, before = codegym(*train), len(server.bodies)
    assert refused.status == 1 and "2 of 2 problems" in refused.err

    [command] = re.findall(r"(?m)^  codegym (record .*)$", refused.err)
    [(replies, dollars)] = re.findall(r"at most (\d+) replies.*\$(\d+\.\d+)", refused.err)
    done = codegym(*shlex.split(command), "--base-url", server.url)
    assert done.status == 0 and f"--max-cost {float(dollars)}" in command
    assert len(server.bodies) > before and int(re.search(r"(\d+) of them new", done.out)[1]) <= int(replies)
    assert int(replies) == (8 if shape else 16)
    env = make_env(tape=tape[1], limit=2)
    assert all(map(env.is_complete, env.problem_ids))
