"""`codegym tape import` of samples, and the function under it."""

import gzip
import json
from pathlib import Path

import pytest

from codegym import CodegymError
from codegym.env import CodeGymV1Env
from codegym.problems import load_problems
from codegym.search import ROOT, Action
from codegym.study import bench, import_samples
from codegym.tape import Tape
from codegym_agents import BestOfN
from tests.fakes import fenced
from tests.toy import identity, passing

IMPORT = "tape", "import", "samples.jsonl", "a.tape", "--problems", "problems.jsonl"


def write(rows, name="samples.jsonl"):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))


def sample(task="p0", tests=5, **fields):
    return {"task_id": task, "solution": passing(tests)} | fields


def drawn(env, problem, model):
    """The nodes of a model's whole pool, in the order of the file."""
    env.reset(options={"problem": problem, "repeat": 0})
    while env.state.allows(ROOT, f"expand@{model}"):
        env.step(Action(ROOT, f"expand@{model}"))
    return env.state.nodes[1:]


def opened(**arguments):
    return CodeGymV1Env("problems.jsonl", tape="a.tape", visible=0.5, **arguments)


def test_each_kind_of_row_becomes_a_priced_child_of_the_root(codegym):
    tokens = {"prompt_tokens": 100, "completion_tokens": 10}
    write(
        [
            {"task_id": "p0", "model": "org/large", "reply": f"Here:\n{fenced(passing(1))}\nDone.", **tokens},
            {"task_id": "p0", "model": "org/large", "reply": "", **tokens},
            sample(tests=2),
            {"task_id": "p0", "completion": passing(3)},
        ]
    )
    write([{"org/large": {"prompt": 2, "completion": 30}, "small": 1}], "prices.json")
    result = codegym(*IMPORT, "--model", "small", "--prices", "prices.json")
    assert (
        "small: 2 samples for 1 problems, at the shape expand=2. The tokens of 2 are estimated." in result.out
    )
    with opened() as env:
        large, small = drawn(env, "p0", "large"), drawn(env, "p0", "small")
    assert [node.program for node in large + small] == [passing(1), "", passing(2), passing(3)]
    assert [node.attempt.dollars for node in large] == [0.0005] * 2
    assert [node.attempt.exchanges[0].reply.estimated for node in large + small] == [False, False, True, True]


def test_a_problem_with_too_few_is_left_out(codegym):
    write(sample(f"p{n}", tests) for n, size in enumerate([2, 2, 4, 1]) for tests in range(size))
    assert "9 samples for 4 problems, at the shape expand=1." in codegym(*IMPORT).out
    with opened(shape="expand=2") as env:
        assert env.problem_ids == ("p0", "p1", "p2")
        assert [node.score for node in drawn(env, "p2", "samples")] == [0, 0.2]


def test_the_same_samples_again_add_nothing_and_more_problems_and_models_may_follow(codegym):
    write([sample(model="a")])
    codegym(*IMPORT)
    assert "Added 0 samples" in codegym(*IMPORT).out
    write(
        [sample("p0", model="a"), sample("p1", model="A"), sample("p0", model="b"), sample("p1", model="B")]
    )
    assert "Added 3 samples" in codegym(*IMPORT).out
    with opened() as env:
        assert (env.problem_ids, env.models) == (("p0", "p1"), ("a", "b"))


def test_prices_that_come_later_reach_the_earlier_models(codegym):
    import_samples([sample()], "a.tape", "problems.jsonl", model="a")
    import_samples([sample()], "a.tape", "problems.jsonl", model="b", prices={"a": 1, "b": 2})
    with opened(dollar_price=1) as env:
        assert [card.price for card in env.setup.models] == [(1, 1), (2, 2)]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (sample("p9"), "no problem has the id 'p9'"),
        (sample(model="unpriced"), "'unpriced' has no price"),
        (sample(tests=6), "holds another sample 1 of samples for p0, from samples.jsonl, line 1"),
        (sample(prompt_tokens=-1), '"prompt_tokens" must be from 0'),
        (sample(completion_tokens="many"), '"completion_tokens" must be a whole number'),
        (sample(model=["a"]), '"model" must be text'),
        (sample(model="\ud800"), "model's name"),
        ({"task_id": "p0", "reply": ["a"]}, '"reply" must be text'),
        ({"task_id": "p0", "text": "a"}, "needs text in"),
        ({"solution": "a"}, '"task_id" is missing'),
    ],
)
def test_a_bad_row_is_named_and_changes_nothing(codegym, row, cause):
    write([sample()])
    write([{"samples": 1, "\ud800": 1}], "prices.json")
    codegym(*IMPORT, "--prices", "prices.json")
    before = Path("a.tape").read_bytes()
    write([sample("p1"), row])
    result = codegym(*IMPORT, "--prices", "prices.json")
    assert result.status == 1 and "samples.jsonl, line 2: " in result.err and cause in result.err
    assert Path("a.tape").read_bytes() == before


@pytest.mark.parametrize(
    ("rows", "tape", "prices", "cause"),
    [
        ([sample(), sample("p9")], "a.tape", None, "row 2: no problem"),
        ([sample()], "a.tape", {"other": 1}, "row 1: the model 'imported' has no price"),
        ([sample()], "a.tape", {"imported": "free"}, "The price of imported"),
        ([], "a.tape", None, "no samples"),
        ([sample()], "a.jsonl.gz", None, "is an export"),
    ],
)
def test_a_failed_import_makes_no_tape(tmp_path, rows, tape, prices, cause):
    with pytest.raises(CodegymError, match=cause):
        import_samples(rows, tmp_path / tape, [identity("p0")], prices=prices)
    assert not list(tmp_path.iterdir())


def test_a_missing_file_of_samples_is_not_taken_for_a_tape_nor_a_tape_for_samples(codegym):
    assert "log.csv: cannot read the file" in codegym("tape", "import", "log.csv", "a.tape").err
    assert "starter is a tape" in codegym("tape", "import", "starter", "a.tape", "--problems", "starter").err


def test_models_of_one_short_name_stay_apart(tmp_path):
    names = ["ours/coder", "theirs/coder", "coder", "my model", "my-model", "it's; a=b"]
    rows = [sample(tests=tests, model=name) for tests, name in enumerate(names)]
    for _ in range(2):
        done = import_samples(
            rows, tmp_path / "a.tape", [identity("p0")], prices=dict(zip(names, range(6), strict=True))
        )
    assert [(each.card.name, each.card.price.prompt) for each in done] == list(
        zip(names, range(6), strict=True)
    )
    with CodeGymV1Env([identity("p0")], tape=tmp_path / "a.tape") as env:
        assert [drawn(env, "p0", model)[0].score for model in env.models] == [n / 10 for n in range(6)]


@pytest.mark.parametrize(
    ("name", "encode"),
    [
        ("m.jsonl", lambda rows: "\r\n\r\n".join(map(json.dumps, rows)).encode("utf-8-sig")),
        ("m.JSON", lambda rows: json.dumps(rows, indent=2, ensure_ascii=False).encode("utf-16")),
        ("m.jsonl.gz", lambda rows: gzip.compress("\n".join(map(json.dumps, rows)).encode())),
    ],
)
def test_files_are_read_as_people_save_them(tmp_path, name, encode):
    program = f"{passing(4)}  # é"
    row = {"Task ID": 7.0, "solution": program.replace("\n", "\r\n"), "promptTokens": "12", "model": ""}
    (tmp_path / name).write_bytes(encode([row]))
    import_samples(tmp_path / name, tmp_path / "a.tape", [identity("7")])
    with CodeGymV1Env([identity("7")], tape=tmp_path / "a.tape") as env:
        [node] = drawn(env, "7", "m")
    assert (node.program, node.attempt.prompt_tokens) == (program, 12)


@pytest.mark.parametrize(("problems", "prefix"), [("humaneval", ""), ("mbpp+", "Mbpp/")])
def test_the_files_of_human_eval_and_evalplus(data_dir, tmp_path, monkeypatch, problems, prefix):
    monkeypatch.setenv("CODEGYM_DATA", str(data_dir))
    chosen = load_problems(problems)[:2]
    rows = [
        {"task_id": prefix + problem.id.removeprefix(prefix)}
        | (
            {"completion": problem.solution.removeprefix(problem.starter), "passed": True}
            if problems == "humaneval"
            else {"solution": problem.solution}
        )
        for problem in chosen
    ]
    write(rows, tmp_path / "samples.jsonl")
    import_samples(tmp_path / "samples.jsonl", tmp_path / "a.tape", problems)
    run = bench({"n": BestOfN}, tape=tmp_path / "a.tape")  # the tape remembers the set
    assert [(row.problem, row.score) for row in run.rows] == [(problem.id, 1) for problem in chosen]


def test_codets_samples(data_dir, tmp_path, monkeypatch):
    monkeypatch.setenv("CODEGYM_DATA", str(data_dir))
    file = data_dir / "codet" / "humaneval_codegen16b_100_samples.jsonl.gz"
    [done] = import_samples(file, tmp_path / "a.tape", "humaneval", model="codegen")
    assert (done.problems, done.card.shape, done.added, done.estimated) == (164, "expand=100", 16400, 16400)
    with Tape(tmp_path / "a.tape") as tape:
        assert str(data_dir) not in repr(tape.rows())
    with CodeGymV1Env(tape=tmp_path / "a.tape", budget=3) as env:
        assert drawn(env, "HumanEval/53", "codegen")[-1].score == 1
