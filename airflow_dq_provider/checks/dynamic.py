"""The bounds that `expect: dynamic` learns from a metric's history.

A value is trend + rhythm + level + noise. A few such models replay the history; the one that predicted it best
predicts the new cycle, and its errors set the width. docs/dynamic-thresholds.md has the method and its accuracy.
"""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import compress, pairwise
from operator import sub
from statistics import fmean, median
from typing import NamedTuple

from airflow_dq_provider.checks.rhythms import WINDOW, Calendar, calendars, thinned

MOST_CYCLES = 60
FEWEST_CYCLES = 21

_SPREADS = 3.5  # from the expected value to a bound
# Steady series still have holidays: a change passes while it is under both of these.
_TOLERATED_CHANGE = 0.2
_TOLERATED_SPREADS = 30
_CONSTANT_CHANGE = 0.01  # tolerated where the history has no noise to measure
_MOST_FAULTS = 0.2  # what happens in a larger share of the cycles is normal
_NEW_LEVEL_CYCLES = 4
_OLD_LEVEL_CYCLES = 7
_GAINS = (0.1, 0.35, 1.0)  # how much of an error moves the level: from a steady series to a random walk
_STRAY_ROWS = 3  # the 95% limit on the mean of a count that was seen to be 0
_RARE = 0.05
_LARGEST = 1e280  # leaves room for the arithmetic, as does its inverse


@dataclass(frozen=True)
class Bounds:
    """A value passes when `low <= value <= high`."""

    low: float
    high: float
    expected: float


@dataclass(frozen=True)
class _Scale:
    """A scale on which noise may be even: plain (power 1), square root (0.5) or logarithm (0)."""

    power: float
    shift: float = 0.0

    def to(self, values: list[float]) -> list[float]:
        if self.power:
            return [math.pow(value + self.shift, self.power) for value in values]
        return [math.log(value + self.shift) for value in values]

    def back(self, scaled: float) -> float:
        if self.power == 1:
            return scaled
        shifted = max(scaled, 0) ** 2 if self.power else math.exp(min(scaled, math.log(_LARGEST)))
        return max(shifted - self.shift, 0.0)

    def stretch(self, value: float) -> float:
        """The derivative of `to`."""
        return (self.power or 1) * math.pow(value + self.shift, self.power - 1)


class _Model(NamedTuple):
    """A prediction for the new cycle, on its scale."""

    cost: float
    scale: _Scale
    centres: list[float]  # the prediction, then the one at the old level while a new level is young
    spread: float
    slope: float


def learn_bounds(history: Sequence[tuple[datetime, float]], at: datetime, *, rows: int | None = None) -> Bounds | None:
    """Bounds for the cycle `at` from earlier cycles, oldest first, or None when there are too few.

    With `rows`, the values are shares (0..1), and the one to be judged is a share of that many rows.
    """
    usable = [(time, float(value)) for time, value in history if abs(value) < _LARGEST][-MOST_CYCLES:]
    if len(usable) < FEWEST_CYCLES:
        return None
    placings, values = calendars(tuple(time for time, _ in usable), at), [value for _, value in usable]
    if rows is None and median(values) < 0:
        # The curved scales need positive values.
        found = _learn(placings, [-value for value in values], sampled=False)
        return Bounds(-found.high, -found.low, -found.expected)
    if rows is None:
        return _learn(placings, values, sampled=False)
    # A share is judged as a count of the rarer kind of row, whose sampling noise is known.
    rows = max(rows, 1)
    flipped = median(values) > 0.5
    counts = [max(1 - value if flipped else value, 0) * rows for value in values]
    found = _learn(placings, counts, sampled=True)
    low, high, expected = (min(count / rows, 1.0) for count in (found.low, found.high, found.expected))
    return Bounds(1 - high, 1 - low, 1 - expected) if flipped else Bounds(low, high, expected)


def _learn(placings: Sequence[Calendar], values: list[float], *, sampled: bool) -> Bounds:
    whole = sampled or all(map(float.is_integer, values))
    if not sampled and len(set(values)) == 1:
        margin = _CONSTANT_CHANGE * abs(values[0])
        return Bounds(values[0] - margin, values[0] + margin, values[0])
    idle = _idle_slots(placings[-1], values)
    if 0 in idle:
        margin = max(_CONSTANT_CHANGE * _typical(values), _STRAY_ROWS * whole)
        return Bounds(-margin if min(values) < 0 else 0.0, margin, 0.0)
    if idle:
        busy = tuple(slot not in idle for slot in placings[-1].slots)
        placings, values = [thinned(calendar, busy) for calendar in placings], list(compress(values, busy))
    scales = _scales(values, whole=whole, sampled=sampled)
    models = (model for scale in scales for model in _fit(placings, values, scale, whole=whole))
    bounds = _bounds(min(models, key=lambda model: model.cost), values, whole=whole, sampled=sampled)
    return _cover_bursts(bounds, values)


def _typical(values: list[float]) -> float:
    return max(median([abs(value) for value in values if value] or [1.0]), 1 / _LARGEST)


def _idle_slots(calendar: Calendar, values: list[float]) -> set[int]:
    """Slots that are zero by schedule, such as weekends, whose lack of noise says nothing about the others."""
    if 0 not in values:
        return set()
    idle = {slot for slot, members in calendar.by_slot.items() if fmean([values[i] == 0 for i in members]) > 0.5}
    busy = [value for value, slot in zip(values, calendar.slots, strict=True) if slot not in idle]
    scheduled = 3 <= len(busy) <= len(values) - 3 and busy.count(0) < _MOST_FAULTS * len(busy)
    return idle if scheduled else set()


def _scales(values: list[float], *, whole: bool, sampled: bool) -> list[_Scale]:
    if min(values) < 0:
        return [_Scale(1)]
    shift = 1.0 if whole else _typical(values) / 1000
    curved = [_Scale(0.5, shift * 3 / 8), _Scale(0, shift)]
    return curved if sampled else [_Scale(1), *curved]


def _fit(placings: Sequence[Calendar], values: list[float], scale: _Scale, *, whole: bool) -> Iterator[_Model]:
    """One model for each rhythm and gain, with the cost of its errors over the history."""
    scaled, typical = scale.to(values), _typical(values)
    least = max(0.3 * whole, 1e-12 * typical) * scale.stretch(typical)  # rounding
    # The cost is the negative log likelihood, in which every fault counts the same whatever its size.
    stretches = list(map(math.log, map(scale.stretch, values))) if scale.power != 1 else [0.0] * len(values)
    fault = 8 - math.log(scale.stretch(typical))
    for calendar in placings:
        slope = calendar.slope(scaled)
        flat = [value - slope * time for value, time in zip(scaled, calendar.times, strict=True)] if slope else scaled
        *rhythm, rhythm_now = calendar.rhythm(flat)
        levels = list(map(sub, flat, rhythm))
        jump = 3 * _spread(list(map(sub, levels[1:], levels)), least)
        missed = max(-calendar.times[-1] - 1, 0)
        for gain in _GAINS:
            errors, ends = _follow(levels, gain, jump)
            spread = _spread(errors, least)
            low, high = -4 * spread, 4 * spread
            costs = [
                (error / spread) ** 2.0 / 2.0 - stretch if low < error < high else fault
                for error, stretch in zip(errors, stretches, strict=True)
            ]
            cost = math.log(spread) + math.fsum(costs) / len(costs)
            yield _Model(
                cost, scale, [end + rhythm_now for end in ends], spread * math.sqrt(1 + gain**2 * missed), slope
            )


def _follow(levels: list[float], gain: float, jump: float) -> tuple[list[float], list[float]]:
    """Track the level past faults. Gives each cycle's error, and the last level, with the old one if that is recent."""
    level = old = median(levels[:WINDOW])
    old_until = 0
    errors: list[float] = []
    strays: list[float] = []
    fall = -jump
    for value in levels:
        if old_until and len(errors) < old_until and abs(value - old) < abs(value - level):
            level, old_until = old, 0
        error = value - level
        errors.append(error)
        if fall <= error <= jump:
            level += gain * error
            if strays:
                strays = []
            continue
        strays = [*strays, value] if strays and (strays[-1] > level) == (error > 0) else [value]
        if len(strays) == _NEW_LEVEL_CYCLES:
            old, old_until = level, len(errors) + _OLD_LEVEL_CYCLES - _NEW_LEVEL_CYCLES
            level, strays = median(strays[1:]), []
    return errors, [level, old] if len(levels) < old_until else [level]


def _spread(errors: list[float], least: float) -> float:
    """A standard deviation that leaves faults out."""
    sizes = sorted(map(abs, errors))
    spread = max(sizes[int(0.7 * len(sizes))] / 1.036, least)  # 70% of normal errors are within 1.036 deviations
    for _ in range(2):
        kept = sizes[: bisect_right(sizes, 3.5 * spread)]
        spread = max(math.hypot(*kept) / math.sqrt(len(kept)), least)
    return spread


def _bounds(model: _Model, values: list[float], *, whole: bool, sampled: bool) -> Bounds:
    scale, centre = model.scale, model.centres[0]
    expected = scale.back(centre)
    spread = model.spread / scale.stretch(expected)  # in the values' own unit
    reach = _SPREADS * (1 + 4 / len(values)) * model.spread  # a spread from few cycles may be too small
    tolerated = min(_TOLERATED_CHANGE * abs(expected), _TOLERATED_SPREADS * spread)
    if abs(model.slope) > reach:
        # A table that grows this steadily has missed a load when it stands still.
        tolerated = min(tolerated, abs(model.slope) / scale.stretch(expected) / 2)
    elif spread < max(1e-9 * abs(expected), 0.5 * whole):
        tolerated = max(tolerated, _CONSTANT_CHANGE * abs(expected))
    low = min(scale.back(min(model.centres) - reach), expected - tolerated)
    high = max(scale.back(max(model.centres) + reach), expected + tolerated)
    if not scale.power:
        # On a skewed series the logarithm would reach so far that nothing is too high.
        high = min(high, 5 * max(expected, _usual_peak(values)))
    if whole:
        # Rounding outwards lets a small count move by one, but must not make zero normal.
        low, high = float(math.floor(low)), float(math.ceil(high))
        if not sampled and expected > 0.5 and fmean(value <= 0 for value in values) < _RARE:
            low = max(low, min(expected, 1.0))
    if sampled or (whole and 0 <= expected < max(2 * spread * spread, 0.5)):
        # Counts of chance events vary at least as much as a Poisson count.
        margin = _SPREADS * math.sqrt(expected)
        low, high = min(low, expected - margin), max(high, expected + margin + (_STRAY_ROWS if sampled else 1))
    floor = 0.0 if min(values) >= 0 else -math.inf
    return Bounds(max(low, floor), max(high, floor), max(expected, floor))


def _cover_bursts(bounds: Bounds, values: list[float]) -> Bounds:
    """Where zeros and amounts alternate at random, as refunds do, both are normal."""
    if 0 not in values:
        return bounds
    amounts = [value for value in values if value > 0]
    switches = sum((earlier == 0) != (later == 0) for earlier, later in pairwise(values))
    if min(len(amounts), values.count(0), switches) <= _MOST_FAULTS * len(values):
        return bounds
    return Bounds(min(bounds.low, 0.0), max(bounds.high, 3 * _usual_peak(amounts)), bounds.expected)


def _usual_peak(values: list[float]) -> float:
    return sorted(values)[int((1 - _MOST_FAULTS) * (len(values) - 1))]
