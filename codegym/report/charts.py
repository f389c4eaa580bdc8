"""Draws curves, as SVG and PDF."""

import io
import re
import textwrap
import warnings
from itertools import cycle, product
from statistics import fmean
from typing import Any, NamedTuple

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from codegym.report.curves import Curves, Line, Point
from codegym.report.cutting import SCALES, spend_name
from codegym.study.comparison import figure
from codegym.study.tables import one_line

# Okabe and Ito's colours, which colour-blind readers can tell apart, with a purple for their faint yellow.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#000000", "#5d3a9b")
GREY, PALE = "#666666", "#d0d0d0"
DASHES = ("-", "--", ":", "-.")
FRONT, WITH_BAND = "front of the single models", ", with its 95% interval"
STYLE: dict[str, Any] = {
    "font.size": 9,
    "lines.markersize": 4.5,
    "font.sans-serif": ["DejaVu Sans"],  # the SVG repeats this list for each text
    "axes.spines.top": False,
    "axes.spines.right": False,
    "text.parse_math": False,  # names hold dollar signs
    "svg.fonttype": "none",
    "svg.hashsalt": "codegym",  # the same run gives the same file
    "pdf.fonttype": 42,  # publishers refuse Type 3
}
PAPER_FONTS = ["STIXGeneral", "DejaVu Sans"]
"""For the PDF. The first is like Times, and is embedded in a quarter of the time."""
# In points. A fixed layout is drawn in a third of the time of one that is fitted.
LEFT, BOTTOM, TOP, PLOT_WIDTH, PLOT_HEIGHT = 50, 40, 10, 420, 300
TO_NAME, KEY_WIDTH, CHARACTER_WIDTH, LINE_HEIGHT = 38, 16, 5.4, 12
NAME_CHARACTERS = 36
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


class Name(NamedTuple):
    """What stands in the margin for a line."""

    text: str
    end: Point
    colour: str
    dashes: str = "-"


def draw(curves: Curves) -> Chart:
    backdrop = _backdrop(curves)
    lines = [line for line in curves.lines if line not in backdrop]
    if backdrop:  # in so full a picture, the highest line alone has a band
        lines.sort(key=lambda line: -fmean(point.score.mean for point in line.points))
    banded = lines[:1] if backdrop else lines
    names = [
        Name(_wrapped(line.label + WITH_BAND * ([line] == banded)), _end(line), colour, dashes)
        for line, (dashes, colour) in zip(lines, cycle(product(DASHES, COLOURS)))
    ]
    names += (Name(_wrapped(line.label), _end(line), GREY) for line in backdrop)
    names += (Name(FRONT, point, PALE) for point in curves.front[-1:])
    margin = "\n".join(name.text for name in names).split("\n")
    width = LEFT + PLOT_WIDTH + TO_NAME + CHARACTER_WIDTH * max(map(len, margin)) + TOP
    height = BOTTOM + max(PLOT_HEIGHT, LINE_HEIGHT * len(margin)) + TOP
    title = f"{_measure(curves).capitalize()} against {curves.unit_name}"
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # in the SVG, the reader's fonts draw it
        picture = Figure((width / 72, height / 72), dpi=72)
        axes = picture.add_axes(
            (LEFT / width, BOTTOM / height, PLOT_WIDTH / width, 1 - (BOTTOM + TOP) / height)
        )
        _set_axes(axes, curves, banded)
        for line, name in zip(banded, names, strict=False):
            _draw_band(axes, curves, line, name.colour, len(banded))
        for place, (line, name) in enumerate(zip(lines, names, strict=False)):
            _draw_line(axes, curves, line, color=name.colour, linestyle=name.dashes, zorder=3 - place / 1000)
        for line in backdrop:
            _draw_line(axes, curves, line, color=GREY, linewidth=0.8, markersize=3)
        if curves.front:
            _draw_front(axes, curves)
        _draw_names(axes, curves, names)
        svg, pdf = io.StringIO(), io.BytesIO()
        picture.savefig(svg, format="svg", metadata={"Title": title, "Date": None, "Creator": None})
        for text in picture.findobj(Text):
            text.set_fontfamily(PAPER_FONTS)
        picture.savefig(pdf, format="pdf", metadata={"Title": title, "CreationDate": None})

    spots = [
        Spot(round(x, 1), round(height - y, 1), _described(curves, point), place)
        for place, line in enumerate(curves.lines)
        for point, (x, y) in zip(line.points, _places(axes, curves, line.points), strict=True)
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


def _set_axes(axes: Axes, curves: Curves, banded: list[Line]) -> None:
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
        axes.set_xlim(least / 1.3, 1.3 * most)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if most < 1000 * least else (1,)))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: figure(abs(value))))
    if curves.measure == "solved":
        axes.yaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:z.4g}%"))
    scores = [point.score.mean for line in curves.lines for point in line.points]
    scores += (bound for line in banded for point in line.points for bound in point.score)
    axes.set_ylim(max(min(scores) - 0.02, -0.01), min(max(scores) + 0.02, 1.01))
    notes = ["token counts are assumed"] * curves.is_estimated + ["log axis"] * is_log
    axes.set_xlabel(spend_name(curves.unit_name) + f" ({'; '.join(notes)})" * bool(notes))
    axes.set_ylabel(_measure(curves))
    axes.grid(color="#e8e8e8", linewidth=0.6)
    axes.set_axisbelow(True)


def _draw_band(axes: Axes, curves: Curves, line: Line, colour: str, count: int) -> None:
    spent = [_x(curves, point) for point in line.points]
    _, low, high = zip(*(point.score for point in line.points), strict=True)
    # Many bands would hide the lines.
    axes.fill_between(spent, low, high, color=colour, alpha=min(0.11, 0.55 / count), linewidth=0)
    if spent[0] == spent[-1]:
        axes.vlines(spent, low, high, color=colour, alpha=0.35, linewidth=3)


def _draw_line(axes: Axes, curves: Curves, line: Line, **style: Any) -> None:
    spent, scores = zip(*((_x(curves, point), point.score.mean) for point in line.points), strict=True)
    ends = [at for at, point in enumerate(line.points) if point.cap is None]
    axes.plot(spent, scores, marker="o", markevery=ends, **style)


def _draw_front(axes: Axes, curves: Curves) -> None:
    """As stairs: the best that one model alone reaches for this much or less."""
    spent = [*(_x(curves, point) for point in curves.front), axes.get_xlim()[1]]
    scores = [point.score.mean for point in (*curves.front, curves.front[-1])]
    axes.step(spent, scores, where="post", color=PALE, linewidth=4, zorder=1.5)


def _draw_names(axes: Axes, curves: Curves, names: list[Name]) -> None:
    """In the margin, where they cover nothing. A dotted line leads to each from the end of its own."""
    names = sorted(names, key=lambda name: -name.end.score.mean)[::-1]
    ends, edge = _places(axes, curves, [name.end for name in names]), axes.bbox.x1
    heights = [LINE_HEIGHT * len(name.text.split("\n")) for name in names]
    levels = _spread([y for _, y in ends], heights, axes.bbox.y0, axes.bbox.y1)
    key, to_axes = edge + TO_NAME - KEY_WIDTH - 4, axes.transAxes.inverted().transform
    leaders = [to_axes([(x, y), (edge, y), (key, level)]) for (x, y), level in zip(ends, levels, strict=True)]
    keys = [to_axes([(key, level), (key + KEY_WIDTH, level)]) for level in levels]
    style: dict[str, Any] = {"transform": axes.transAxes, "clip_on": False}
    colours, dashes = [name.colour for name in names], [name.dashes for name in names]
    widths = [{GREY: 0.8, PALE: 4}.get(colour, 1.5) for colour in colours]
    for collection in (
        LineCollection(
            leaders, colors=colours, linestyles=[(0, (1, 3))], linewidths=0.8, zorder=1.6, **style
        ),
        LineCollection(keys, colors=colours, linestyles=dashes, linewidths=widths, **style),
    ):
        axes.add_collection(collection, autolim=False)
    for name, level in zip(names, levels, strict=True):
        x, y = to_axes((edge + TO_NAME, level))
        axes.text(x, y, name.text, va="center", color=GREY if name.colour in (GREY, PALE) else "k", **style)


def _spread(wanted: list[float], heights: list[int], low: float, high: float) -> list[float]:
    """The centres of boxes that do not overlap, each near where it is wanted. Those are in rising order."""
    tops = np.cumsum(heights)
    stacked = tops - np.divide(heights, 2)
    lifts = wanted - stacked  # they must not fall from one box to the next
    even = (np.maximum.accumulate(lifts) + np.minimum.accumulate(lifts[::-1])[::-1]) / 2
    return list(stacked + np.clip(even, low, high - tops[-1]))


def _end(line: Line) -> Point:
    return max(reversed(line.points), key=lambda point: point.spent)


def _places(axes: Axes, curves: Curves, points: list[Point]) -> list[tuple[float, float]]:
    """In the picture's points."""
    return [
        *map(
            tuple, axes.transData.transform([(_x(curves, each), each.score.mean) for each in points]).tolist()
        )
    ]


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
    return textwrap.fill(one_line(label), NAME_CHARACTERS, max_lines=3, placeholder="...")


def _compact(svg: str) -> str:
    """Paths to a hundredth of a point, and not a millionth."""
    return re.sub(r'<path d="[^"]*"', lambda path: re.sub(r"(\.\d\d)\d+|\n", r"\1", path[0]), svg)
