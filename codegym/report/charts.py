"""Draws curves, as SVG and PDF."""

import io
import textwrap
import warnings
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator, PercentFormatter

from codegym.report.curves import Curves, Line, Point
from codegym.study.comparison import figure
from codegym.study.tables import one_line

# Okabe and Ito's colours, which colour-blind readers can tell apart, with a purple for their faint yellow.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#000000", "#5d3a9b")
DASHES = ("-", "--", ":", "-.")
FRONT = "front of the single models"
STYLE: dict[str, Any] = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "text.parse_math": False,  # names hold dollar signs
    "svg.fonttype": "none",
    "svg.hashsalt": "codegym",  # the same run gives the same file
    "pdf.fonttype": 42,  # publishers refuse Type 3
}
# In points. A fixed layout is drawn in a third of the time of one that is fitted.
LEFT, BOTTOM, TOP, PLOT_WIDTH, PLOT_HEIGHT = 50, 40, 10, 380, 250
LEGEND_CHARACTERS, CHARACTER_WIDTH, LEGEND_LINE = 36, 5.6, 15
LOG_FROM_RATIO = 30
UNITS = {
    "samples": (1, "mean samples per problem"),
    "tokens": (1, "mean tokens per problem"),
    "dollars": (1000, "dollars per 1,000 problems"),
}


class Spot(NamedTuple):
    """Where a point is in the SVG, and what it says."""

    x: float
    y: float
    text: str


class Chart(NamedTuple):
    curves: Curves
    title: str
    svg: str
    pdf: bytes
    spots: list[Spot]


def draw(curves: Curves) -> Chart:
    labels = [_wrapped(line.label) for line in curves.lines] + [FRONT] * bool(curves.front)
    legend = "\n".join(labels).split("\n")
    width = LEFT + PLOT_WIDTH + 50 + CHARACTER_WIDTH * max(map(len, legend))
    height = max(BOTTOM + PLOT_HEIGHT + TOP, LEGEND_LINE * len(legend) + 2 * TOP)
    title = f"{_measure(curves).capitalize()} against {curves.unit}"
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # in the SVG, the reader's fonts draw it
        picture = Figure((width / 72, height / 72), dpi=72)
        axes = picture.add_axes(
            (LEFT / width, BOTTOM / height, PLOT_WIDTH / width, 1 - (BOTTOM + TOP) / height)
        )
        _set_axes(axes, curves)
        handles = [_draw_line(axes, curves, line, place) for place, line in enumerate(curves.lines)]
        if curves.front:
            handles.append(_draw_front(axes, curves))
        axes.legend(handles, labels, loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)
        svg, pdf = io.StringIO(), io.BytesIO()
        picture.savefig(svg, format="svg", metadata={"Title": title, "Date": None, "Creator": None})
        picture.savefig(pdf, format="pdf", metadata={"Title": title, "CreationDate": None})

    def spot(point: Point) -> Spot:
        x, y = axes.transData.transform((_x(curves, point), point.score.mean)).tolist()
        return Spot(round(x, 1), round(height - y, 1), _described(curves, point))

    spots = [spot(point) for line in curves.lines for point in line.points]
    return Chart(curves, title, svg.getvalue(), pdf.getvalue(), spots)


def _set_axes(axes: Axes, curves: Curves) -> None:
    spent = [_x(curves, point) for line in curves.lines for point in line.points]
    least, most = min(filter(None, spent), default=0), max(spent)
    is_log = most > 0 and (curves.unit == "dollars" or most >= LOG_FROM_RATIO * least)
    if not is_log:
        axes.set_xlim(0, 1.04 * most or 1)
    elif 0 in spent:  # a free model, or an agent that gave up
        axes.set_xscale("symlog", linthresh=least, linscale=0.3)
        axes.set_xlim(-0.1 * least, 1.5 * most)
    else:
        axes.set_xscale("log")
        axes.set_xlim(least / 1.5, 1.5 * most)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if most < 300 * least else (1,)))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: figure(abs(value))))
    if curves.measure == "solved":
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    scores = [point.score for line in curves.lines for point in line.points]
    axes.set_ylim(
        max(min(s.low for s in scores) - 0.02, -0.01), min(max(s.high for s in scores) + 0.02, 1.01)
    )
    axes.set(xlabel=UNITS[curves.unit][1] + " (log axis)" * is_log, ylabel=_measure(curves))
    axes.grid(color="#e8e8e8", linewidth=0.6)
    axes.set_axisbelow(True)


def _draw_line(axes: Axes, curves: Curves, line: Line, place: int) -> Artist:
    spent = [_x(curves, point) for point in line.points]
    mean, low, high = zip(*(point.score for point in line.points), strict=True)
    colour, dashes = COLOURS[place % len(COLOURS)], DASHES[place // len(COLOURS) % len(DASHES)]
    # Many bands would hide the lines.
    axes.fill_between(spent, low, high, color=colour, alpha=min(0.14, 0.55 / len(curves.lines)), linewidth=0)
    if spent[0] == spent[-1]:
        axes.vlines(spent, low, high, color=colour, alpha=0.35, linewidth=3)
    ends = [at for at, point in enumerate(line.points) if point.cap is None]
    [drawn] = axes.plot(
        spent, mean, color=colour, linestyle=dashes, marker="o", markersize=4.5, markevery=ends
    )
    return drawn


def _draw_front(axes: Axes, curves: Curves) -> Artist:
    """As stairs: the best that one model alone reaches for this much or less."""
    spent = [*(_x(curves, point) for point in curves.front), axes.get_xlim()[1]]
    scores = [point.score.mean for point in (*curves.front, curves.front[-1])]
    [drawn] = axes.step(spent, scores, where="post", color="#9a9a9a", alpha=0.6, linewidth=5, zorder=1.5)
    return drawn


def _described(curves: Curves, point: Point) -> str:
    cap = "whole budget" if point.cap is None else f"cap of {figure(point.cap)} {curves.unit} an episode"
    score = f"{point.score:{'.1%' if curves.measure == 'solved' else '.3f'}}"
    spent = f"{figure(_x(curves, point))} {UNITS[curves.unit][1]}"
    return "\n".join([one_line(point.agent), f"{_measure(curves)} {score}", spent, cap])


def _x(curves: Curves, point: Point) -> float:
    return UNITS[curves.unit][0] * point.spent


def _measure(curves: Curves) -> str:
    return "share solved" if curves.measure == "solved" else curves.measure


def _wrapped(label: str) -> str:
    return textwrap.fill(one_line(label), LEGEND_CHARACTERS, max_lines=3, placeholder="...")
