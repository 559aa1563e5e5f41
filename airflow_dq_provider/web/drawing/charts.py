"""Line charts: a rule's history, and a health trend."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache
from itertools import groupby

from airflow_dq_provider.model.values import parse_number
from airflow_dq_provider.rules.conditions import Condition, Term
from airflow_dq_provider.web.visit import Data

_LEFT, _RIGHT, _TOP, _BOTTOM = 52, 14, 10, 24
_SIGNS = {"rise": (1,), "drop": (-1,), "change": (1, -1)}
_LARGEST = 1e300  # beyond it, the span of an axis could overflow
Series = Sequence[float | None]


@dataclass
class Chart:
    width: int
    height: int
    left: int = _LEFT
    y_ticks: list[tuple[float, str]] = field(default_factory=list)
    x_ticks: list[tuple[float, str]] = field(default_factory=list)
    lines: list[tuple[str, str]] = field(default_factory=list)  # a role and a path
    marks: list[tuple[float, float, Data]] = field(default_factory=list)

    @property
    def roles(self) -> list[str]:
        return list(dict.fromkeys(role for role, _ in reversed(self.lines)))


def rule_chart(points: Sequence[Data]) -> Chart:
    """Thresholds are drawn as each result had them, so they follow its baseline and any edit of the rule."""
    values = [_number(point["value"]) for point in points]
    limits: dict[tuple[str, int], list[float | None]] = defaultdict(lambda: [None] * len(points))
    for at, point in enumerate(points):
        for level, text in point["conditions"].items():
            for index, limit in enumerate(_thresholds(text, point)):
                limits[level, index][at] = _number(limit)
    baselines = [_number(point["baseline"]) for point in points]
    lows, highs = ([_number(point["bounds"][end]) if point["bounds"] else None for point in points] for end in (0, 1))

    chart = Chart(560, 170)
    plot = _Plot(chart, [point["at"] for point in points], [values, baselines, lows, highs, *limits.values()])
    plot.add_band(lows, highs)
    for (level, _), series in limits.items():
        plot.add_line(level, series)
    plot.add_line("baseline", baselines)
    plot.add_line("value", values)
    plot.add_marks(values, points)
    return chart


def trend_chart(trend: Sequence[Data], width: int = 560, height: int = 170) -> Chart:
    scores = [entry["score"] for entry in trend]
    known = [score for score in scores if score is not None]
    # With some room around them, a wobble of a tenth of a point does not look like a fall.
    room = [max(min(known) - 5, 0), min(max(known) + 5, 100)] if known else []
    chart = Chart(width, height, left=34)
    plot = _Plot(chart, [datetime.combine(date.fromisoformat(entry["day"]), time(), UTC) for entry in trend], [room])
    plot.add_line("value", scores)
    plot.add_marks(scores, trend)
    return chart


class _Plot:
    def __init__(self, chart: Chart, times: Sequence[datetime], all_series: Sequence[Series]) -> None:
        self.chart = chart
        ticks = _ticks([value for series in all_series for value in series if value is not None])
        self.low, self.high = ticks[0], ticks[-1]
        chart.y_ticks = [(self.y(tick), label) for tick, label in zip(ticks, _labels(ticks), strict=True)]
        span, start, length = max(times) - min(times), chart.left + 12, chart.width - chart.left - _RIGHT - 24
        self.xs = [round(start + length * ((at - min(times)) / span if span else 0.5), 1) for at in times]
        pattern = "%b %d %H:%M" if timedelta() < span < timedelta(days=4) else "%b %d"
        for x, at in zip(self.xs, times, strict=True):
            if not chart.x_ticks or x - chart.x_ticks[-1][0] > 95:
                chart.x_ticks.append((x, at.strftime(pattern)))

    def y(self, value: float | None) -> float:
        """A result with no number sits on the axis."""
        share = 0 if value is None else (value - self.low) / (self.high - self.low)
        return round(self.chart.height - _BOTTOM - share * (self.chart.height - _TOP - _BOTTOM), 1)

    def add_line(self, role: str, series: Series) -> None:
        if path := "".join("M" + "L".join(run) for run in self._runs(series)):
            self.chart.lines.append((role, path))

    def add_band(self, lows: Series, highs: Series) -> None:
        whole = [None not in ends for ends in zip(lows, highs, strict=True)]
        below, above = (
            [value if both else None for value, both in zip(ends, whole, strict=True)] for ends in (lows, highs)
        )
        runs = zip(self._runs(below), self._runs(above), strict=True)
        if path := "".join("M" + "L".join([*low, *reversed(high)]) + "Z" for low, high in runs):
            self.chart.lines.append(("band", path))

    def add_marks(self, series: Series, points: Sequence[Data]) -> None:
        self.chart.marks = [(x, self.y(value), point) for x, value, point in zip(self.xs, series, points, strict=True)]

    def _runs(self, series: Series) -> Iterator[list[str]]:
        """The stretches between gaps. One of a single point is widened, so that it shows."""
        for is_gap, group in groupby(zip(self.xs, series, strict=True), key=lambda pair: pair[1] is None):
            if not is_gap:
                run = [(x, self.y(value)) for x, value in group]
                ends = run if len(run) > 1 else [(run[0][0] + shift, run[0][1]) for shift in (-8, 8)]
                yield [f"{x:g},{y:g}" for x, y in ends]


def _number(value: object) -> float | None:
    """Values too long for a JSON number are stored as text, and so are dates."""
    number = parse_number(value) if isinstance(value, str) else value
    return float(number) if isinstance(number, int | float | Decimal) and -_LARGEST < number < _LARGEST else None


@lru_cache(maxsize=1024)
def _terms(text: str) -> Sequence[Term]:
    try:
        return Condition.parse(text).terms
    except ValueError:
        return ()  # written by a release with another grammar


def _thresholds(text: str, point: Data) -> Iterator[float | None]:
    """The value at which each number of the condition is reached."""
    baseline, rows = _number(point["baseline"]), point["rows"]
    for term in _terms(text):
        for number in map(float, term.numbers):
            if term.subject == "value":
                yield number if not term.is_percent else None if rows is None else number * rows
                continue
            for sign in _SIGNS[term.subject]:
                yield None if baseline is None else baseline + sign * number * (abs(baseline) if term.is_percent else 1)


def _ticks(values: Sequence[float]) -> list[float]:
    """Three to six round numbers that enclose the values."""
    low, high = min(values, default=0), max(values, default=1)
    if high - low <= max(abs(high) * 1e-9, 1e-300):
        low, high = (min(low, 0), max(high, 0)) if abs(high) > 1e-290 else (0, 1)
    rough = (high - low) / 4
    unit = 10.0 ** math.floor(math.log10(rough))
    step = next(unit * factor for factor in (1, 2, 5, 10, 20) if unit * factor >= rough)
    if all(value.is_integer() for value in map(float, values)):
        step = max(step, 1)
    return [count * step for count in range(math.floor(low / step), math.ceil(high / step) + 1)]


def _labels(ticks: Sequence[float]) -> list[str]:
    """As short as they can be while they still differ."""
    largest = max(map(abs, ticks))
    power = int(math.log10(largest) // 3) if 10_000 <= largest < 1e15 else 0
    for digits in range(4, 18):
        labels = [f"{tick / 1000**power:,.{digits}g}{' kMGT'[power].strip()}" if tick else "0" for tick in ticks]
        if len(set(labels)) == len(labels):
            break
    return labels
