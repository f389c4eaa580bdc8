"""Finds room for a name beside its line. All lengths are in points."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from matplotlib.transforms import Bbox
from numpy.typing import NDArray

Track = NDArray[np.float64]
"""A line's corners, as rows of x and y."""

GAP = 4


def placed(
    names: Sequence[tuple[Track, float, float]], obstacles: Sequence[Track], marks: Track, frame: Bbox
) -> list[Bbox]:
    """For each line, with its name's width and height, the box beside it that covers the least."""
    ink = np.concatenate([dots for track in obstacles for dots in _dotted(track)])
    boxes: list[Bbox] = []

    def harm(candidate: tuple[int, Bbox]) -> int:
        doubt, box = candidate
        is_outside = frame.count_contains(box.get_points()) < 2
        covered = box.padded(1.5).count_contains(ink) + 30 * box.padded(1.5).count_contains(marks)
        return 1000 * is_outside + 100 * box.count_overlaps(boxes) + covered + doubt

    for track, width, height in names:
        boxes.append(min(_candidates(track, width, height), key=harm)[1])
    return boxes


def _candidates(track: Track, width: float, height: float) -> Iterator[tuple[int, Bbox]]:
    """Each with how much doubt it leaves as to whose name it is."""
    right, left, centre = GAP, -GAP - width, -width / 2
    level, below, above = -height / 2, -GAP / 2 - height, GAP / 2
    at_the_end = [(right, level), (right, below), (right, above), (centre, above + 2), (centre, below - 2)]
    at_the_end += [(left, above), (left, below)]
    at_the_start = [(left, level), (centre, below), (left, below), (0, below), (0, above + 4), (left, above)]
    midway = track[len(track) // 2], [(left, above), (right, below)], 15
    for (x, y), offsets, least in (track[-1], at_the_end, 0), midway, (track[0], at_the_start, 20):
        for doubt, (across, up) in enumerate(offsets, start=least):
            yield doubt, Bbox.from_bounds(x + across, y + up, width, height)


def _dotted(track: Track) -> Iterator[Track]:
    yield track
    for start, end in pairwise(track):
        yield np.linspace(start, end, 2 + int(np.hypot(*(end - start)) / 2))
