"""The bounds that `expect: dynamic` learns from a metric's history."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from statistics import median

MOST_CYCLES = 60
FEWEST_CYCLES = 21


@dataclass(frozen=True)
class Bounds:
    """A value passes when `low <= value <= high`."""

    low: float
    high: float
    expected: float


def learn_bounds(history: Sequence[tuple[datetime, float]], at: datetime, *, rows: int | None = None) -> Bounds | None:
    """Bounds for the cycle `at` from earlier cycles, oldest first, or None when there are too few."""
    if len(history) < FEWEST_CYCLES:
        return None
    history = history[-MOST_CYCLES:]
    expected = median([value for time, value in history if time.weekday() == at.weekday()] or [history[-1][1]])
    margin = 4 * median(abs(value - expected) for _, value in history) + (3 / rows if rows else 0)
    return Bounds(expected - margin, expected + margin, expected)
