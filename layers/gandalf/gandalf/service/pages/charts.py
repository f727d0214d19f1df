"""The geometry of the charts. The templates draw them."""

import math
from itertools import count, pairwise
from typing import NamedTuple

from gandalf.report.report import Verdict
from gandalf.service.memory.iq import Axis
from gandalf.service.statistics import Day

# From the bottom up.
STACKED = (Verdict.APPROVED, Verdict.SKIP, Verdict.INCOMPLETE, Verdict.NEEDS_FIX, Verdict.BLOCKING)
_MOST_STEPS = 4
_MOST_DAY_LABELS = 7

Point = tuple[float, float]


class AreaChart(NamedTuple):
    """Drawn in a square of 100, where each day has a column of its own. A band is an SVG path."""

    bands: dict[Verdict, str]
    ticks: list[int]
    labelled: list[Day]


class Radar(NamedTuple):
    """Drawn around (0, 0), with a radius of 100."""

    rings: list[str]
    shape: str
    ends: list[Point]


def stack_verdicts(days: list[Day]) -> AreaChart:
    ticks = _ticks(max(sum(day.verdicts.values()) for day in days))
    bands, below = {}, [0] * len(days)
    for verdict in STACKED:
        above = [height + day.verdicts[verdict] for height, day in zip(below, days, strict=True)]
        if above != below:
            bands[verdict] = f"M{_curve(_edge(above, ticks[0]))} L{_curve(_edge(below, ticks[0])[::-1])} Z"
        below = above
    return AreaChart(bands, ticks, days[:: -math.ceil(len(days) / _MOST_DAY_LABELS)])


def draw_radar(axes: list[Axis]) -> Radar:
    def around(radii: list[float]) -> list[Point]:
        angles = (2 * math.pi * at / len(radii) for at in count())
        return [(r * math.sin(angle), -r * math.cos(angle)) for r, angle in zip(radii, angles, strict=False)]

    rings = [_points(around([radius] * len(axes))) for radius in (25, 50, 75, 100)]
    shape = _points(around([100 * axis.points / axis.maximum for axis in axes]))
    return Radar(rings, shape, around([100] * len(axes)))


def _ticks(highest: int) -> list[int]:
    """Round whole numbers, from the top down to zero."""
    steps = (digit * 10**power for power in count() for digit in (1, 2, 5))
    step = next(step for step in steps if step * _MOST_STEPS >= highest)
    return list(range(step * max(1, math.ceil(highest / step)), -1, -step))


def _edge(heights: list[int], top: int) -> list[Point]:
    """Through the middle of each column, and level from there to the two sides."""
    middles = [(100 * (at + 0.5) / len(heights), 100 - 100 * height / top) for at, height in enumerate(heights)]
    return [(0, middles[0][1]), *middles, (100, middles[-1][1])]


def _curve(points: list[Point]) -> str:
    """Level at each point, so that it overshoots no value and two bands never cross."""
    bends = ([((x0 + x1) / 2, y0), ((x0 + x1) / 2, y1), (x1, y1)] for (x0, y0), (x1, y1) in pairwise(points))
    return f"{_points(points[:1])} C{' '.join(map(_points, bends))}"


def _points(points: list[Point]) -> str:
    return " ".join(f"{x:.2f},{y:.2f}" for x, y in points)
