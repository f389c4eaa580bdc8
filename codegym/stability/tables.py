"""Summaries over problems, as Markdown tables."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from operator import attrgetter
from typing import NamedTuple

from codegym.stability.drawing import Condition, Drawn
from codegym.stability.measures import Measures
from codegym.study.intervals import SHARE, mean_interval, paired_difference
from codegym.study.tables import markdown_table

LEGEND = "Each cell is a mean over problems, with its 95% interval."


class Figure(NamedTuple):
    """A row of the tables."""

    label: str
    of: Callable[[Measures], float]
    bounds: tuple[float, float] | None = SHARE
    digits: int = 2

    def mean(self, results: Sequence[Measures]) -> str:
        return f"{mean_interval(list(map(self.of, results)), self.bounds):.{self.digits}f}"

    def difference(self, results: Sequence[Measures], baseline: Sequence[Measures]) -> str:
        bounds = self.bounds and (-self.bounds[1], self.bounds[1])
        interval = paired_difference(list(map(self.of, results)), list(map(self.of, baseline)), bounds)
        return f"{interval:+z.{self.digits}f}"


FIGURES = (
    Figure("Pass rate, mean", attrgetter("pass_mean")),
    Figure("Pass rate, variance", attrgetter("pass_variance"), (0.0, 0.25), digits=3),
    Figure("Pass rate, max diff", attrgetter("pass_max_diff")),
    Figure("OER", attrgetter("oer")),
    Figure("OER, no exceptions", attrgetter("oer_no_exceptions")),
    Figure("LCS, mean", attrgetter("lcs_mean")),
    Figure("LCS, worst", attrgetter("lcs_worst")),
    Figure("LED, mean", attrgetter("led_mean"), None, digits=1),
    Figure("LED, worst", attrgetter("led_worst"), None, digits=1),
    Figure("UnifiedDiff, mean", attrgetter("unified_diff_mean")),
    Figure("UnifiedDiff, worst", attrgetter("unified_diff_worst")),
    Figure("TreeDiff, mean", attrgetter("tree_diff_mean")),
    Figure("TreeDiff, worst", attrgetter("tree_diff_worst")),
    Figure("Worst cases: max diff 1", lambda result: float(result.pass_max_diff == 1)),
    Figure("Worst cases: OER 0", lambda result: float(result.oer == 0)),
    Figure("Worst cases: OER, no exc. 0", lambda result: float(result.oer_no_exceptions == 0)),
)


def summary(results: Sequence[Measures]) -> str:
    """The table for a file of samples."""
    return "\n\n".join([_markdown({"All problems": _cells(results)}), *_notes(results)])


def comparison(results: Sequence[Mapping[Condition, Drawn]]) -> str:
    """Tables with a column per temperature: each way of asking, then its differences from the baselines."""
    drawn = {condition: [result[condition] for result in results] for condition in results[0]}
    measures = {condition: [each.measures for each in column] for condition, column in drawn.items()}

    tables: dict[str, dict[str, dict[str, str]]] = {}
    for condition, column in drawn.items():
        title = f"{_style(condition)}, {_requests(condition)}"
        tables.setdefault(title, {})[_temperature(condition)] = _cells(measures[condition]) | _costs(column)
    for title, heading, condition, baseline in _contrasts(list(drawn)):
        tables.setdefault(f"Paired difference: {title}", {})[heading] = {
            figure.label: figure.difference(measures[condition], measures[baseline]) for figure in FIGURES
        }
    sections = [f"### {title[0].upper()}{title[1:]}\n\n{_markdown(table)}" for title, table in tables.items()]
    return "\n\n".join([*sections, *_notes([each for column in measures.values() for each in column])])


def _contrasts(conditions: Sequence[Condition]) -> Iterator[tuple[str, str, Condition, Condition]]:
    """Title, column heading, condition and baseline, for the pairs that differ in one thing only."""
    first = conditions[0]
    for each in conditions:
        if each.style != first.style:
            title = f"{_style(each)} minus {_style(first)}, {_requests(each)}"
            yield title, _temperature(each), each, each._replace(style=first.style)
    for each in conditions:
        if each.requests != first.requests:
            title = f"{_requests(each)} minus {_requests(first)}, {_style(each)}"
            yield title, _temperature(each), each, each._replace(requests=first.requests)
    for each in conditions:
        if each.temperature != first.temperature:
            title = f"temperatures, {_style(each)}, {_requests(each)}"
            heading = f"{each.temperature:g} minus {first.temperature:g}"
            yield title, heading, each, each._replace(temperature=first.temperature)


def _style(condition: Condition) -> str:
    return f"{condition.style} prompt"


def _temperature(condition: Condition) -> str:
    return f"Temperature {condition.temperature:g}"


def _requests(condition: Condition) -> str:
    return "one request" if condition.requests == "one" else "separate requests"


def _cells(results: Sequence[Measures]) -> dict[str, str]:
    answers = sum(result.answers for result in results)
    return {figure.label: figure.mean(results) for figure in FIGURES} | {
        "Answers with no code": f"{sum(result.no_code for result in results)} of {answers}",
        "Answers that do not parse": f"{sum(result.unparsable for result in results)} of {answers}",
    }


def _costs(column: Sequence[Drawn]) -> dict[str, str]:
    answers = sum(each.measures.answers for each in column)
    return {
        "Answers cut off": f"{sum(each.cut_off for each in column)} of {answers}",
        "Tokens per answer": f"{sum(each.completion_tokens for each in column) / answers:.0f}",
    }


def _notes(results: Sequence[Measures]) -> Iterator[str]:
    yield LEGEND
    if any(result.lcs_contiguous for result in results):
        yield "LCS is the longest contiguous run of tokens."
    if bounded := {result.task_id for result in results if not result.tree_diff_exact}:
        yield f"TreeDiff is an upper bound on {len(bounded)} of the problems, whose functions are too large."


def _markdown(columns: Mapping[str, Mapping[str, str]]) -> str:
    """Each column maps the rows' labels to its cells."""
    labels = next(iter(columns.values()))
    rows = ([label, *(cells[label] for cells in columns.values())] for label in labels)
    return markdown_table(["Measure", *columns], rows)
