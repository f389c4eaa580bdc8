"""Draws curves, as SVG and PDF."""

import io
import re
import textwrap
import warnings
from statistics import fmean
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator, PercentFormatter

from codegym.report.curves import Curves, Line, Point
from codegym.report.cutting import SCALES, spend_name
from codegym.report.labels import Track, placed
from codegym.study.comparison import figure
from codegym.study.tables import one_line
from codegym.text import shortened

# Okabe and Ito's colours, which colour-blind readers can tell apart, with a purple for their faint yellow.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#000000", "#5d3a9b")
GREY = "#666666"
DASHES = ("-", "--", ":", "-.")
FRONT = "front of the single models"
STYLE: dict[str, Any] = {
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans"],  # the SVG repeats this list for each text
    "axes.spines.top": False,
    "axes.spines.right": False,
    "text.parse_math": False,  # names hold dollar signs
    "svg.fonttype": "none",
    "svg.hashsalt": "codegym",  # the same run gives the same file
    "pdf.fonttype": 42,  # publishers refuse Type 3
}
# In points. A fixed layout is drawn in a third of the time of one that is fitted.
LEFT, BOTTOM, TOP, PLOT_WIDTH, PLOT_HEIGHT = 50, 40, 10, 420, 270
LEGEND_CHARACTERS, CHARACTER_WIDTH, LEGEND_LINE = 36, 5.4, 15
LOG_FROM_RATIO = 30
BACKDROP_FROM = 3


class Spot(NamedTuple):
    """Where a point is in the SVG, and what it says."""

    x: float
    y: float
    text: str
    line: int


class Chart(NamedTuple):
    curves: Curves
    title: str
    svg: str
    pdf: bytes
    spots: list[Spot]


def draw(curves: Curves) -> Chart:
    backdrop = _backdrop(curves)
    lines = [line for line in curves.lines if line not in backdrop]
    if backdrop:  # in so full a picture, the highest line comes first, and it alone has a band
        lines.sort(key=lambda line: -fmean(point.score.mean for point in line.points))
    labels = [_wrapped(line.label) for line in lines]
    if backdrop:
        labels[0] = _wrapped(f"{lines[0].label}, with its 95% interval")
        labels.append(_wrapped(f"{backdrop[0].label.partition('@')[0]} on one model"))
    labels += [FRONT] * bool(curves.front)
    legend = "\n".join(labels).split("\n")
    width = LEFT + PLOT_WIDTH + 45 + CHARACTER_WIDTH * max(map(len, legend))
    height = max(BOTTOM + PLOT_HEIGHT + TOP, LEGEND_LINE * len(legend) + 2 * TOP)
    title = f"{_measure(curves).capitalize()} against {curves.unit_name}"
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # in the SVG, the reader's fonts draw it
        picture = Figure((width / 72, height / 72), dpi=72)
        axes = picture.add_axes(
            (LEFT / width, BOTTOM / height, PLOT_WIDTH / width, 1 - (BOTTOM + TOP) / height)
        )
        _set_axes(axes, curves, margin=3 if backdrop else 1.5)
        for place, line in enumerate(banded := lines[:1] if backdrop else lines):
            _draw_band(axes, curves, line, COLOURS[place % len(COLOURS)], len(banded))
        handles = [_draw_line(axes, curves, line, place) for place, line in enumerate(lines)]
        front = [_draw_front(axes, curves)] if curves.front else []
        if backdrop:
            handles.append(_draw_backdrop(axes, curves, backdrop))
        axes.legend(handles + front, labels, loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)
        svg, pdf = io.StringIO(), io.BytesIO()
        picture.savefig(svg, format="svg", metadata={"Title": title, "Date": None, "Creator": None})
        picture.savefig(pdf, format="pdf", metadata={"Title": title, "CreationDate": None})

    spots = [
        Spot(round(x, 1), round(height - y, 1), _described(curves, point), place)
        for place, line in enumerate(curves.lines)
        for point, (x, y) in zip(line.points, _track(axes, curves, line).tolist(), strict=True)
    ]
    return Chart(curves, title, _compact(svg.getvalue()), pdf.getvalue(), spots)


def _backdrop(curves: Curves) -> list[Line]:
    """The lines of one agent that is pinned to many models in turn, if others are compared with them."""
    pinned: dict[str, list[Line]] = {}
    for line in curves.lines:
        agent, _, model = line.label.partition("@")
        if model and line.is_single_model:
            pinned.setdefault(agent, []).append(line)
    most = max(pinned.values(), key=len, default=[])
    return most if BACKDROP_FROM <= len(most) < len(curves.lines) else []


def _set_axes(axes: Axes, curves: Curves, margin: float) -> None:
    """On a log axis, `margin` is the factor that is left free on the right, for names."""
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
        axes.set_xlim(least / 1.5, margin * most)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if most < 1000 * least else (1,)))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: figure(abs(value))))
    if curves.measure == "solved":
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    scores = [point.score for line in curves.lines for point in line.points]
    axes.set_ylim(
        max(min(s.low for s in scores) - 0.02, -0.01), min(max(s.high for s in scores) + 0.02, 1.01)
    )
    axes.set(xlabel=spend_name(curves.unit_name) + " (log axis)" * is_log, ylabel=_measure(curves))
    axes.grid(color="#e8e8e8", linewidth=0.6)
    axes.set_axisbelow(True)


def _draw_band(axes: Axes, curves: Curves, line: Line, colour: str, count: int) -> None:
    spent = [_x(curves, point) for point in line.points]
    _, low, high = zip(*(point.score for point in line.points), strict=True)
    # Many bands would hide the lines.
    axes.fill_between(spent, low, high, color=colour, alpha=min(0.11, 0.55 / count), linewidth=0)
    if spent[0] == spent[-1]:
        axes.vlines(spent, low, high, color=colour, alpha=0.35, linewidth=3)


def _draw_line(axes: Axes, curves: Curves, line: Line, place: int) -> Artist:
    colour, dashes = COLOURS[place % len(COLOURS)], DASHES[place // len(COLOURS) % len(DASHES)]
    return _plot(axes, curves, line, color=colour, linestyle=dashes, markersize=4.5, zorder=3 - place / 1000)


def _draw_backdrop(axes: Axes, curves: Curves, lines: list[Line]) -> Artist:
    """Grey, and each named in place, since ten more colours and bands could not be told apart."""
    drawn = [_plot(axes, curves, line, color=GREY, linewidth=0.8, markersize=3) for line in lines]
    names = [shortened(one_line(line.label.partition("@")[2]), LEGEND_CHARACTERS) for line in lines]
    texts = [axes.text(0, 0, name, color=GREY, fontsize=7, va="center", zorder=4) for name in names]
    boxes = placed(
        [
            (_track(axes, curves, line), *text.get_window_extent().size)
            for line, text in zip(lines, texts, strict=True)
        ],
        [axes.transData.transform(each.get_path().vertices) for each in axes.get_lines()],
        axes.transData.transform(
            [
                (_x(curves, each), each.score.mean)
                for line in curves.lines
                for each in line.points
                if each.cap is None
            ]
        ),
        axes.bbox,
    )
    for text, box in zip(texts, boxes, strict=True):
        text.set_position(axes.transData.inverted().transform((box.x0, box.y0 + box.height / 2)).tolist())
    return drawn[0]


def _plot(axes: Axes, curves: Curves, line: Line, **style: Any) -> Artist:
    spent, scores = zip(*((_x(curves, point), point.score.mean) for point in line.points), strict=True)
    ends = [at for at, point in enumerate(line.points) if point.cap is None]
    [drawn] = axes.plot(spent, scores, marker="o", markevery=ends, **style)
    return drawn


def _track(axes: Axes, curves: Curves, line: Line) -> Track:
    return axes.transData.transform([(_x(curves, point), point.score.mean) for point in line.points])


def _draw_front(axes: Axes, curves: Curves) -> Artist:
    """As stairs: the best that one model alone reaches for this much or less."""
    spent = [*(_x(curves, point) for point in curves.front), axes.get_xlim()[1]]
    scores = [point.score.mean for point in (*curves.front, curves.front[-1])]
    [drawn] = axes.step(spent, scores, where="post", color="#d0d0d0", linewidth=4, zorder=1.5)
    return drawn


def _described(curves: Curves, point: Point) -> str:
    cap = "whole budget" if point.cap is None else f"cap of {figure(point.cap)} {curves.unit_name} an episode"
    score = f"{point.score:{'.1%' if curves.measure == 'solved' else '.3f'}}"
    spent = f"{figure(_x(curves, point))} {spend_name(curves.unit_name)}"
    return "\n".join([one_line(point.agent), f"{_measure(curves)} {score}", spent, cap])


def _x(curves: Curves, point: Point) -> float:
    return SCALES[curves.unit] * point.spent


def _measure(curves: Curves) -> str:
    return "share solved" if curves.measure == "solved" else curves.measure


def _wrapped(label: str) -> str:
    return textwrap.fill(one_line(label), LEGEND_CHARACTERS, max_lines=3, placeholder="...")


def _compact(svg: str) -> str:
    """Paths to a hundredth of a point, and not a millionth."""
    return re.sub(r'<path d="[^"]*"', lambda path: re.sub(r"(\.\d\d)\d+|\n", r"\1", path[0]), svg)
