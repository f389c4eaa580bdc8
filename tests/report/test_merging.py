import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from codegym import CodegymError
from codegym.report import report
from codegym.report.merging import merge
from codegym.report.summary import models_table, summary
from codegym.study import bench, load_run
from codegym_agents import BestOfN, Pinned
from tests.report.runs import episode, run_of

FIXTURES = Path(__file__).parents[1] / "fixtures"
OURS, THEIRS = [episode("p", "ours", 0.5)], [episode("p", "theirs", 0.5, 1.0)]


@pytest.mark.parametrize(
    ("ours", "theirs", "message"),
    [
        ({}, {"visible": "public"}, 'visible is 1.0 in the first and "public" in the second'),
        ({}, {"repeats": 3}, "repeats is 1 in the first and 3"),
        ({"seed": 0}, {"seed": 1}, "seed is 0"),
        ({"stamps": {"judge": 1}}, {"stamps": {"judge": 2}}, "stamps is"),
        ({}, {"temperature": 0.2}, "both use small, but temperature is 0.8"),
        ({}, {"models": {"small": {"fields": {"top_k": 4}}}}, "for small, fields is {}"),
        ({}, {"models": {"small": {"price": [3, 4]}}}, "for small, price is"),
        ({"visible": 0}, {"visible": 0, "env": "CodeGym-v0"}, "CodeGym-v0 still showed a test"),
        (
            {"problems": "1 a", "problem_ids": ["p"]},
            {"problems": "2 b", "problem_ids": ["p", "q"]},
            "only one has q",
        ),
        ({"problems": "1 a", "problem_ids": ["p"]}, {"problems": "1 b", "problem_ids": ["p"]}, "other tests"),
        ({"problems": "1 a"}, {"problems": "1 b"}, 'problems is "1 a"'),
    ],
)
def test_runs_that_cannot_be_paired_are_refused_by_name(ours, theirs, message, tmp_path):
    runs = [
        replace(run_of(rows, **settings), folder=tmp_path / name)
        for rows, settings, name in ((OURS, ours, "one"), (THEIRS, theirs, "two"))
    ]
    with pytest.raises(CodegymError, match=f"^one and two cannot be paired: .*{message}"):
        report(runs)
    assert not any(tmp_path.iterdir())


def test_other_replies_under_the_same_settings_are_noticed():
    with pytest.raises(CodegymError, match="other draws of small, as on p"):
        merge([run_of(OURS), run_of([episode("p", "theirs", 0.5, tokens=7)])])


def test_another_model_may_have_other_settings_and_another_budget_is_pointed_out():
    other = run_of([episode("p", "theirs", 1.0, model="large", tokens=7)], temperature=0.2, budget=4)
    merged = merge([run_of(OURS, budget=8), other])
    assert merged.run.comparison.agents == ["ours", "theirs"]
    assert "They differ in budget: 8 in run 1, 4 in run 2." in summary(merged)
    assert [line[3] for line in models_table(merged).rows] == ["temperature 0.8", "temperature 0.2"]


def test_a_shared_baseline_counts_once_and_other_agents_of_one_label_get_their_runs_name(tmp_path):
    first = [*OURS, episode("p", "learned $1", 0.5, 0.6), episode("p", "learned $9", 0.5)]
    second = [*OURS, episode("p", "learned $1", 0.5, 0.7)]
    merged = merge(
        [replace(run_of(first), folder=tmp_path / "a"), replace(run_of(second), folder=tmp_path / "b")]
    )
    scores = {row.agent: row.score for row in merged.run.rows}
    assert scores == {"ours": 0.5, "a: learned $1": 0.6, "a: learned $9": 0.5, "b: learned $1": 0.7}
    assert "carry their run's name: learned $" in summary(merged)


def test_runs_on_one_tape_merge_and_so_do_older_ones_with_a_reply_in_common(mixed_tape, tmp_path):
    stored = bench({"best-of-n": BestOfN}, tmp_path, **mixed_tape)
    new = bench({"best-of-n": BestOfN, "small": Pinned(BestOfN(), "small")}, **mixed_tape)
    assert merge([load_run(stored.folder), new]).run.comparison.agents == ["best-of-n", "small"]
    old = load_run(FIXTURES / "v2" / "run")
    halves = [
        replace(old, rows=[row for row in old.rows if row.agent == each]) for each in ("rex", "best-of-n")
    ]
    assert merge(halves).run.comparison.agents == ["best-of-n", "rex"]


def test_the_summary_says_what_was_planned(tmp_path):
    folder = shutil.copytree(FIXTURES / "v2" / "run", tmp_path / "run")
    assert summary(merge([load_run(folder)])).startswith("3 problems, 2 repeats.")
    (folder / "episodes.jsonl").write_text((folder / "episodes.jsonl").read_text().splitlines(True)[0])
    notes = summary(merge([load_run(folder)]))
    assert notes.startswith("1 of 3 planned problems, 1 of 2 planned repeats.")
    assert "with no episode yet: rex." in notes
    assert summary(merge([run_of(OURS, problems="20 with the digest d")])).startswith(
        "1 of 20 planned problems"
    )


def test_each_model_is_shown_with_what_it_was_really_sent():
    models = {
        "small": {"fields": {"top_p": None, "reasoning_effort": "low"}, "price": [0.15, 0.6]},
        "large": {"fields": {}, "price": None},
        "theirs": {"prompted": False, "imported": 4},
        "unused": {},
    }
    rows = [
        episode("p", "a", 0.5),
        episode("p", "b", 0.5, model="large", refused=("temperature",)),
        episode("p", "c", 0.5, model="theirs"),
    ]
    assert models_table(merge([run_of(rows, models=models, top_p=1.0)])).rows == [
        ["small", "0.15", "0.6", 'temperature 0.8, reasoning_effort "low"', ""],
        ["large", "unpriced", "unpriced", "top_p 1.0", "temperature"],
        ["theirs", "unpriced", "unpriced", "nothing: its samples were imported", ""],
    ]


@pytest.mark.parametrize(("runs", "message"), [([], "Give a run"), ([run_of(OURS)], "Give `out`")])
def test_what_is_missing_is_named(runs, message):
    with pytest.raises(CodegymError, match=message):
        report(*runs)


def test_runs_need_one_tape_or_a_reply_in_common():
    thinking = [
        replace(row, steps=(replace(row.steps[0], operator="refine_thought"),), submitted=1) for row in THEIRS
    ]

    def merged(ours, theirs):
        origins = ({"small": {"tape": tape}} for tape in (ours, theirs))
        return merge(
            [run_of(rows, origins=each) for rows, each in zip((OURS, thinking), origins, strict=True)]
        )

    assert merged("same", "same").run.comparison.agents == ["ours", "theirs"]
    with pytest.raises(CodegymError, match="other draws of small, on different tapes"):
        merged("one", "another")
    with pytest.raises(CodegymError, match="nothing shows that they met the same draws of small"):
        merged(None, None)


def test_returns_are_compared_only_at_one_price():
    def merged(price):
        return merge([run_of(OURS, dollar_price=10), run_of(THEIRS, dollar_price=price)])

    assert "return" in merged(10).run.comparison.scores_table().header
    assert "return" not in merged(30).run.comparison.scores_table().header
    assert "They differ in dollar_price: 10 in run 1, 30 in run 2." in summary(merged(30))


def test_a_report_may_name_another_baseline():
    runs = [run_of(OURS, baseline="ours"), run_of(THEIRS)]
    assert [merge(runs, named).run.comparison.baseline for named in (None, "theirs")] == ["ours", "theirs"]
    with pytest.raises(CodegymError, match="Name one of ours, theirs"):
        merge(runs, "neither")
