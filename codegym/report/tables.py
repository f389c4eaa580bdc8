"""The report's tables of results."""

from collections import Counter

from codegym.report.cutting import SCALES, SHARES, Courses, spend_name
from codegym.report.merging import Merged
from codegym.report.summary import models_table
from codegym.study.comparison import LEGEND, MEASURES, UNPRICED, Comparison, figure, marked
from codegym.study.intervals import mean_interval, paired_difference
from codegym.study.passes import PassRates
from codegym.study.tables import Table

FAILURES = ("wrong", "error", "timeout", "no code")


def tables_of(merged: Merged, courses: Courses) -> dict[str, Table]:
    """By their places in the page."""
    rates = merged.pass_rates
    return {
        "scores": courses.comparison.scores_table(),
        "equal_spend": equal_spend_table(courses),
        "steps": steps_table(courses.comparison),
        **({"pass_rates": pass_rates_table(rates)} if rates else {}),
        "models": models_table(merged),
    }


def equal_spend_table(courses: Courses) -> Table:
    comparison, unit = courses.comparison, courses.unit
    cuts = {agent: cut for agent, cut in courses.at_equal_spend.items() if cut}
    values = {(agent, name): cut.by_problem(name).tolist() for agent, cut in cuts.items() for name in SHARES}
    first = "solved" if comparison.objective == "solved" else "pass fraction"

    def merit(agent: str) -> float:
        return round(sum(values[agent, first]), 9) if agent in cuts else -1

    baseline = comparison.baseline_among(list(cuts), merit)

    def line(agent: str) -> list[str]:
        if agent not in cuts:
            why = "its first call costs more" if agent in courses.at_equal_spend else UNPRICED
            return [agent, *[""] * 4, why]
        cells = [agent]
        for name in SHARES:
            own, spec = values[agent, name], MEASURES[name][1]
            lead = paired_difference(own, values[baseline, name]) if baseline and baseline != agent else None
            cells += f"{mean_interval(own):{spec}}", marked(lead, spec) if lead else ""
        return [*cells, figure(SCALES[unit] * cuts[agent].spent)]

    spend = spend_name(comparison.unit_name(unit))
    return Table(
        ["agent", *(cell for name in SHARES for cell in (name, "difference")), spend],
        list(map(line, sorted(comparison.agents, key=lambda agent: -merit(agent)))),
        f"Within {figure(SCALES[unit] * courses.equal_spend)} {spend}, which the median agent spends: each "
        "agent at the highest cap on an episode that keeps its mean within that. "
        + (f"The baseline is {baseline}. {LEGEND}" if baseline else "No Best-of-N is within it."),
    )


def steps_table(comparison: Comparison) -> Table:
    def line(agent: str) -> list[str]:
        results = comparison.tally(agent, "result")
        counts = *(results[failure] for failure in FAILURES), comparison.tally(agent, "cut_off")[True]
        used = comparison.tally(agent, "counted_as"), comparison.models[agent]
        return [agent, *map(_listed, used), *map(str, counts)]

    return Table(
        ["agent", "operators", "models", *FAILURES, "cut off"],
        list(map(line, comparison.ranked())),
        "Nodes by what made them, and by their first failing visible test.",
    )


def pass_rates_table(every: list[PassRates]) -> Table:
    sizes = sorted({k for each in every for k in each.at})

    def line(rates: PassRates) -> list[str]:
        cells = (f"{rates.at[k]:.3f}" if k in rates.at else "" for k in sizes)
        return [rates.model, *cells, str(rates.samples), str(rates.problems)]

    return Table(
        ["model", *(f"pass@{k}" for k in sizes), "samples of each", "problems"],
        list(map(line, every)),
        "The chance that one of k fresh programs passes all the tests, by the unbiased estimator of Chen et "
        "al. (2021). It is for an oracle that picks that program, so no agent need reach it.",
    )


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{name} {count}" for name, count in counts.most_common())
