"""Pass fraction against tokens, as SVG."""

import math
from html import escape
from itertools import cycle
from statistics import fmean

from codegym.study.comparison import Comparison
from codegym.text import plain

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#000000", "#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#0072b2", "#d55e00", "#999999")
WIDTH, HEIGHT = 760, 360
LEFT, RIGHT, TOP, BOTTOM = 60, 570, 20, 310
POINTS = 40


def curve(comparison: Comparison, agent: str) -> list[tuple[float, float]]:
    """Mean tokens spent and mean score, as the tokens that an episode may spend rise to no limit."""
    most = max(row.tokens for row in comparison.rows(agent))

    def point(limit: float) -> tuple[float, float]:
        tokens = comparison.values(agent, lambda row: row.spent_within(limit))
        return fmean(tokens), fmean(comparison.values(agent, lambda row: row.score_within(limit)))

    return list(dict.fromkeys(point(most * step / POINTS) for step in range(POINTS + 1)))


def curves_svg(comparison: Comparison) -> str:
    curves = {agent: curve(comparison, agent) for agent in comparison.agents}
    token_ticks = _ticks(max(tokens for points in curves.values() for tokens, _ in points) or 1)
    score_ticks = _ticks(max(score for points in curves.values() for _, score in points) or 1)

    def x(tokens: float) -> str:
        return f"{LEFT + (RIGHT - LEFT) * tokens / token_ticks[-1]:.1f}"

    def y(score: float) -> str:
        return f"{BOTTOM - (BOTTOM - TOP) * score / score_ticks[-1]:.1f}"

    height = max(HEIGHT, TOP + 22 * len(curves) + 20)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" role="img"'
        ' font-family="sans-serif" font-size="13"><title>Pass fraction against tokens</title>',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{(LEFT + RIGHT) / 2}" y="{BOTTOM + 42}" text-anchor="middle">mean tokens spent</text>',
        f'<text transform="translate(16 {(TOP + BOTTOM) / 2}) rotate(-90)" text-anchor="middle">'
        "pass fraction</text>",
        *(f'<text x="{x(at)}" y="{BOTTOM + 20}" text-anchor="middle">{at:,.0f}</text>' for at in token_ticks),
        *(f'<text x="{LEFT - 8}" y="{y(at)}" dy="4" text-anchor="end">{at:g}</text>' for at in score_ticks),
        *(f'<path d="M{LEFT} {y(at)}H{RIGHT}" stroke="#ddd"/>' for at in score_ticks),
    ]
    for place, ((agent, points), colour) in enumerate(zip(curves.items(), cycle(COLOURS))):
        line = " ".join(f"{x(tokens)},{y(score)}" for tokens, score in points)
        stroke = (
            f'fill="none" stroke="{colour}" stroke-width="2" stroke-dasharray="{place // len(COLOURS) * 4}"'
        )
        parts += [
            f'<polyline points="{line}" {stroke}/>',
            f'<circle cx="{x(points[-1][0])}" cy="{y(points[-1][1])}" r="3.5" fill="{colour}"/>',
            f'<path d="M{RIGHT + 14} {TOP + 22 * place + 6}h18" {stroke}/>',
            f'<text x="{RIGHT + 38}" y="{TOP + 22 * place + 10}">{escape(plain(agent))}</text>',
        ]
    return "\n".join([*parts, "</svg>"])


def _ticks(most: float) -> list[float]:
    """Round numbers from 0 to at least `most`."""
    unit = 10.0 ** math.floor(math.log10(most / 8))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor * 8 >= most)
    return [round(step * count, 9) for count in range(math.ceil(round(most / step, 9)) + 1)]
