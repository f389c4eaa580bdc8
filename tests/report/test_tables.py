import csv
import io
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from codegym.report import report
from codegym.report.curves import curves_of
from codegym.report.cutting import Courses
from codegym.report.exports import episodes_csv
from codegym.report.tables import equal_spend_table
from codegym.study import Comparison
from codegym.study.comparison import marked
from codegym.study.intervals import Interval
from tests.report.runs import episode, run_of


def played(**agents):
    return [
        episode(f"p{number}", agent.replace("_", "best-of-n@"), *scores, model=agent, dollars=dollars)
        for number in range(20)
        for agent, (dollars, *scores) in agents.items()
    ]


ROWS = played(_dear=(0.01, 0.75), _cheap=(0.001, 0.1, 0.2, 0.6), mine=(0.0016, 0.3, 0.4, 0.9), idle=(0,))


def test_the_table_of_equal_spend_reads_off_the_chart():
    courses = Courses(Comparison(ROWS + played(last=(0.004, 0.5))))
    table = equal_spend_table(courses)
    assert table.caption.startswith("Within 4 dollars per 1,000 problems")
    lines = {line[0]: line for line in table.rows}
    assert (lines["mine"][3][:4], lines["mine"][4][:5], lines["mine"][5]) == ("0.40", "-0.20", "3.2")
    [chart] = (each for each in curves_of(courses) if each.name == "pass-fraction-dollars")
    for line in chart.lines:
        within = [point for point in line.points if point.spent <= 0.004 + 1e-12]
        assert lines[line.label][3][:4] == (f"{within[-1].score.mean:.2f}" if within else "")


@pytest.mark.parametrize("named", [None, "best-of-n@dear"])
def test_an_agent_whose_first_call_costs_more_has_no_figure_and_is_no_baseline(named):
    comparison = Comparison(ROWS, baseline=named)
    table = equal_spend_table(Courses(comparison))
    assert comparison.baseline == "best-of-n@dear"
    assert "The baseline is best-of-n@cheap." in table.caption
    assert table.rows[-1] == ["best-of-n@dear", "", "", "", "", "its first call costs more"]


def test_where_tokens_are_assumed_all_that_shows_dollars_says_so(tmp_path):
    run = run_of([replace(row, estimated_tokens=True) for row in ROWS])
    assert "est. $ per" in str(run) and "est. $ per" in run._repr_html_()
    assert "est" not in str(run_of(ROWS)).replace("best", "")
    report(run, out=tmp_path)
    for name in "tables.md", "tables.tex", "report.html", "curves-solved-dollars.svg":
        text = (tmp_path / name).read_text()
        assert text.count("dollars per 1,000") == text.count("estimated dollars per 1,000") > 0
    assert "token counts are assumed" in (tmp_path / "curves-solved-dollars.svg").read_text()
    with (tmp_path / "curves.csv").open(encoding="utf-8-sig") as file:
        marks = {(row["unit"], row["estimated"]) for row in csv.DictReader(file)}
    assert marks == {("samples", "False"), ("tokens", "True"), ("dollars", "True")}
    assert not list(tmp_path.glob("solutions-*"))  # these rows have no programs


@pytest.mark.parametrize(
    ("lead", "spec", "cell"),
    [
        ((0.04, 0.003, 0.07), ".0%", "+4.0% [+0.3%, +7.0%] *"),
        ((-0.04, -0.07, -0.0003), ".2f", "-0.0400 [-0.0700, -0.0003] *"),
        ((0.04, 0.01, 0.07), ".2f", "+0.04 [+0.01, +0.07] *"),
        ((0.04, -0.001, 0.07), ".2f", "+0.04 [+0.00, +0.07]"),
    ],
)
def test_a_starred_interval_does_not_print_as_reaching_zero(lead, spec, cell):
    assert marked(Interval(*lead), spec) == cell


@given(st.text(st.sampled_from('a ,"\n\té'), max_size=8))
def test_any_program_comes_back_from_the_csv(program):
    text = episodes_csv([replace(ROWS[0], solution=program, refused=["a", "b"], dollars=None)])
    [row] = csv.DictReader(io.StringIO(text.removeprefix("\ufeff"), newline=""), strict=True)
    assert (row["solution"], row["refused"], row["dollars"], row["score"]) == (program, "a b", "", "0.75")
