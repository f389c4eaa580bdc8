"""After a change to the judge, extraction, probes or problems, run codegym.maintenance.ship_verdicts."""

import re
from functools import cache

import pytest

from codegym.env import CodeGymV1Env
from codegym.judge import Judge
from codegym.problems.probes import probes_for
from codegym.search.prompts import program_in
from codegym.search.walk import walk
from codegym.tape import Executions, Tape, adaptivellm
from codegym.tape.named import from_adaptivellm

BENCHMARKS = "humaneval", "leetcode"
pytestmark = pytest.mark.usefixtures("published_files")


@pytest.fixture
def published_files(data_dir, monkeypatch):
    monkeypatch.setenv("CODEGYM_DATA", str(data_dir))


@cache
def shipped(benchmark):
    return Tape(from_adaptivellm(benchmark).verdicts)


@cache
def some_replies(benchmark):
    """Several of every problem, with their programs and the published verdicts."""
    return [
        (
            each.problem,
            program_in(each.problem, each.reply),
            each.row["passed"],
        )
        for each in list(adaptivellm.samples(benchmark))[::4]
    ]


@pytest.mark.parametrize(("benchmark", "share"), [("humaneval", 0.985), ("leetcode", 0.96)])
def test_they_agree_with_the_published_ones_and_need_no_judge(benchmark, share, monkeypatch):
    monkeypatch.delattr(Judge, "_pool")
    executions = Executions(Tape(), Judge(), shipped(benchmark))
    same = [
        passed == (bool(program) and executions.tests(problem, program).pass_fraction(0) == 1)
        for problem, program, passed in some_replies(benchmark)
    ]
    assert sum(same) / len(same) >= share


@pytest.mark.parametrize("benchmark", BENCHMARKS)
def test_a_fresh_judging_gives_the_same(benchmark, judge):
    fresh, packaged = Executions(Tape(), judge), Executions(Tape(), judge, shipped(benchmark))
    seen = set()
    for problem, program, _ in [each for each in some_replies(benchmark) if each[1]][::97]:
        verdicts, probes = packaged.tests(problem, program).verdicts, probes_for(problem)
        if not set(verdicts) & set("ts"):  # time depends on the machine
            assert fresh.tests(problem, program).verdicts == verdicts
            assert fresh.probes(problem, program, probes) == packaged.probes(problem, program, probes)
            seen.update(verdicts)
    assert seen >= {"p", "w"}
    assert packaged.tape.count("executions") == 0


def test_the_named_tape_plays_on_humaneval_plus_with_no_judge(monkeypatch):
    monkeypatch.delattr(Judge, "_pool")
    with CodeGymV1Env("humaneval+", tape="adaptivellm-humaneval") as env:
        # The first has no public test, so its probes depend on how many tests are visible.
        # The second's starter code is not plain HumanEval's.
        for problem in map(env.setup.problem, ("HumanEval/0", "HumanEval/115")):
            for count in {problem.shown_count(visible) for visible in ("public", 0.1, 0.5, 1.0)}:
                children = [child for _, child in walk(env.setup.sources.showing(problem, count))]
                assert len(children) == 50
                assert any(child.score == 1 and any(child.attempt.probed) for child in children)


@pytest.mark.parametrize("benchmark", BENCHMARKS)
def test_they_hold_letters_and_digests_alone(benchmark):
    tests = r'\{"verdicts": "[a-z]+", "outputs": "[0-9a-zA-Z]*"\}'
    probes = r'\[(("[0-9a-f]{12}"|null)(, |\]))+'
    allowed = re.compile(f"executions [0-9a-f]{{32}} ({tests}|{probes})")
    assert all(allowed.fullmatch(" ".join(row)) for row in shipped(benchmark).rows() if row[1] != "id")
    assert shipped(benchmark).count("executions") > 10_000
