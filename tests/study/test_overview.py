"""The table that `bench` prints."""

from dataclasses import replace

import pytest

from codegym import CodegymError
from codegym.study import bench, load_run
from codegym_agents import BestOfN, Pinned, agent_factory
from tests.report.runs import episode, run_of


def lines_of(run):
    return {line.split()[0]: line.split()[1:] for line in str(run).splitlines() if line[0] not in " -"}


def three(**scores):
    labels = {"weak": "best-of-n", "strong": "best-of-n@large", "mine": "mine"}
    return [
        episode(f"p{number}", labels[name], score, model="large" if name == "strong" else "small")
        for number in range(20)
        for name, score in scores.items()
    ]


def test_the_baseline_is_the_best_best_of_n_unless_one_is_named():
    rows = three(weak=0.1, strong=0.8, mine=0.8)
    assert "baseline" in lines_of(run_of(rows))["best-of-n@large"]
    assert "+0.00" in (mine := lines_of(run_of(rows))["mine"]) and "*" not in mine
    assert {"+0.70", "*"} <= set(lines_of(run_of(rows, baseline="best-of-n"))["mine"])


def test_under_other_labels_it_is_the_best_that_only_drew_from_one_model():
    rows = [
        episode("p", "mixed", 0.1, 0.9, model=["small", "large"]),
        episode("p", "few", 0.1),
        episode("p", "many", 0.1, 0.5),
    ]
    assert run_of(rows).comparison.baseline == "many"


def test_a_named_baseline_is_checked_first_and_kept_with_the_run(mixed_tape, tmp_path):
    agents = {"best-of-n": BestOfN, "mine": Pinned(BestOfN(), "small")}
    with pytest.raises(CodegymError, match=r"'mien' is none of the agents\. Name one of best-of-n, mine"):
        bench(agents, tmp_path / "run", baseline="mien", **mixed_tape)
    assert not (tmp_path / "run").exists()
    bench(agents, tmp_path / "run", baseline="mine", **mixed_tape)
    bench({"added": BestOfN}, tmp_path / "run", **mixed_tape)
    assert load_run(tmp_path / "run").comparison.baseline == "mine"


@pytest.mark.parametrize("all_or_nothing", [False, True])
def test_the_return_is_shown_paired_and_stored_when_anything_is_priced(mixed_tape, all_or_nothing):
    agents = {name: agent_factory(name) for name in ("best-of-n@large", "best-of-n@small", "cascade")}
    assert "return" not in str(bench(agents, **mixed_tape))
    run = bench(agents, dollar_price=300, sample_price=0.01, all_or_nothing=all_or_nothing, **mixed_tape)
    means = dict.fromkeys(agents, 0)
    for row in run.episodes:
        worth = row["score"] == 1 if all_or_nothing else row["score"]
        assert row["return"] == pytest.approx(worth - 300 * row["dollars"] - 0.01 * row["samples"])
        means[row["agent"]] += row["return"] / 2
    baseline = max(list(agents)[:2], key=means.get)
    assert "baseline" in lines_of(run)[baseline]
    lead = means["cascade"] - means[baseline]
    assert {f"{means['cascade']:.3f}", f"{lead:+.3f}"} <= set(lines_of(run)["cascade"])


def test_a_row_shows_what_it_used():
    rows = [
        episode("p", "best-of-n", 0.5),
        episode("p", "idle"),
        episode("p", "mine", 0, 0, 1, model=list("abb")),
    ]
    rows[2] = replace(
        rows[2], steps=(*rows[2].steps[:2], replace(rows[2].steps[2], parent=1, operator="repair"))
    )
    below = [line.strip() for line in str(run_of(rows)).splitlines()[4::2]]
    assert below == ["expand, repair on b, a", "expand on small", "no model"]


@pytest.mark.parametrize("length", [1, 20, 32, 45, 300])
@pytest.mark.parametrize("price", [0, 1000])
def test_it_fits_100_columns_and_cuts_no_figure(length, price):
    rows = [
        replace(episode(f"p{n}", agent, *[score] * 12, model=agent * 3, dollars=1.2345), earned=score - 30.5)
        for n in range(30)
        for agent, score in (("best-of-n", 1.0), ("x" * length, 0.0))
    ]
    text = str(run_of(rows, dollar_price=price))
    assert max(map(len, text.splitlines())) <= 100
    assert "x" * min(length, 97) in text and text.count("14814") == 2 and "] *" in text


def test_no_difference_reads_as_minus_zero():
    assert "-0.00 " not in str(run_of(three(weak=0.5, mine=0.4999)))
